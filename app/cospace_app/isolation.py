"""Parsing in a child process: there it cannot stall other requests, crash the API or run away."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

import psutil
from redis import RedisError

from cospace_app.problems import Problem, translate
from cospace_app.readers.dispatch import READER_MODULES
from cospace_core.errors import InputError
from cospace_worker.settings import Settings, readable_size
from cospace_worker.store.errors import StoreError, as_refusal

Outcome = TypeVar("Outcome")

# The API has threads, so children fork from a clean process that has loaded these modules.
# Missing ones are passed over. pyarrow would import pandas, where that is installed.
_SLOW_TO_IMPORT = ["pandas", "trimesh", "ml_dtypes"]
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    ["cospace_app.cli.main", "cospace_app.api", *READER_MODULES, *_SLOW_TO_IMPORT]
)


def isolated(work: Callable[[], Outcome], settings: Settings) -> Outcome:
    """Block until `work`, a partial of a module's function, has run within the limits."""
    replies, child_end = _forks.Pipe(duplex=False)
    child = _forks.Process(target=_run, args=(work, child_end), daemon=True)
    with replies:
        with child_end:
            child.start()
        try:
            _wait(replies, cast(int, child.pid), settings)
            outcome = replies.recv()
        except EOFError:
            raise Problem(
                422, "unreadable", "Reading this crashed its reader. It is probably damaged."
            ) from None
        finally:
            child.kill()
            child.join()
    if isinstance(outcome, Problem):
        raise outcome
    return cast(Outcome, outcome)


def _wait(replies: "Connection[Any, Any]", pid: int, settings: Settings) -> None:
    deadline = time.monotonic() + settings.max_read_seconds
    # A file whose header lies about its size is stopped only here.
    memory, setting = min(
        (int(settings.max_job_bytes), "COSPACE_MAX_JOB_BYTES"),
        (2 * settings.max_decompressed_bytes + (1 << 30), "COSPACE_MAX_DECOMPRESSED_BYTES"),
    )
    while not replies.poll(0.05):
        if time.monotonic() > deadline:
            raise _runaway(f"{settings.max_read_seconds:g} s (COSPACE_MAX_READ_SECONDS)")
        with suppress(psutil.NoSuchProcess):
            child = psutil.Process(pid)
            inherited = psutil.Process(child.ppid()).memory_info().rss
            if child.memory_info().rss - inherited > memory:
                raise _runaway(f"{readable_size(memory)} of memory ({setting})")


def _runaway(limit: str) -> Problem:
    return Problem(413, "too_large", f"Reading this took more than {limit}. Send it as .npy.")


def _run(work: Callable[[], object], replies: "Connection[Any, Any]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_api, daemon=True).start()
    try:
        replies.send(work())
    except (Problem, InputError, StoreError, RedisError) as error:
        replies.send(translate(error))
    except OSError as error:
        if as_refusal(error) is None:
            raise
        replies.send(translate(error))
    except MemoryError:
        replies.send(_runaway("the machine's memory"))


def _end_with_the_api() -> None:
    if api := multiprocessing.parent_process():
        api.join()
    os._exit(1)
