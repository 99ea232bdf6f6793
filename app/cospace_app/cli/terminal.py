"""Text, progress and exit codes."""

import re
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import IntEnum

import typer

from cospace.progress import is_watched, progress_line
from cospace_client import CospaceError, JobError, Progress, ServiceError, UnreachableError
from cospace_client.result import OnProgress
from cospace_core.errors import InputError

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class ExitCode(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    AMBIGUOUS = 3
    UNRELIABLE = 4


def say(text: str, colour: str | None = None, error: bool = False) -> None:
    """Names come from users' files, so control characters in them must not reach the terminal."""
    typer.secho(_CONTROLS.sub("?", text), fg=colour, bold=bool(colour) or None, err=error)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with a message and an exit code. Being told to stop cleans up as Ctrl-C does."""
    # Windows has no SIGHUP.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    except BrokenPipeError:
        raise
    except (CospaceError, InputError, OSError, MemoryError) as error:
        say(f"Error: {_cause(error)}", error=True)
        raise typer.Exit(_exit_code(error)) from None


def progress_bar(quiet: bool) -> AbstractContextManager[OnProgress]:
    """A bar on a terminal; in a log, a line for each stage."""
    seen = set()

    def log(progress: Progress) -> None:
        if not quiet and progress.stage not in seen:
            seen.add(progress.stage)
            say(f"{progress.fraction:4.0%} {progress.stage}", error=True)

    return progress_line() if is_watched() and not quiet else nullcontext(log)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return "The machine ran out of memory." if isinstance(error, MemoryError) else str(error)


def _exit_code(error: Exception) -> ExitCode:
    if isinstance(error, ServiceError):
        blames_input = error.status in (400, 404, 413, 422) and error.code != "http_error"
    elif isinstance(error, OSError):
        blames_input = isinstance(error, FileNotFoundError | FileExistsError | IsADirectoryError)
    else:
        blames_input = not isinstance(error, JobError | UnreachableError | MemoryError)
    return ExitCode.BAD_INPUT if blames_input else ExitCode.FAILED
