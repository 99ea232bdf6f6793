"""Shows how far a job has come, on one line that a terminal or a notebook redraws."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cospace_client.result import OnProgress, Progress

# Work that ends within this many seconds needs no bar.
_PATIENCE = 1.0
_PAUSE = 0.1
_WIDTH = 30


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_line() -> Iterator[OnProgress]:
    """The line is wiped at the end."""
    started, drawn = time.monotonic(), ""
    due = started + _PATIENCE

    def show(progress: Progress) -> None:
        nonlocal due, drawn
        if (now := time.monotonic()) >= due:
            bar = ("#" * round(progress.fraction * _WIDTH)).ljust(_WIDTH, "-")
            drawn = f"{progress.stage:<12} [{bar}] {progress.fraction:4.0%} {now - started:4.0f} s"
            print(f"\r{drawn}", end="", file=sys.stderr, flush=True)
            due = now + _PAUSE

    try:
        yield show
    finally:
        if drawn:
            print(f"\r{' ' * len(drawn)}\r", end="", file=sys.stderr, flush=True)
