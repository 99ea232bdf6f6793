"""Gives the solvers this machine's cores for the length of a call, as a worker does."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

from cospace_core.numerics.parallel import use_cores
from cospace_worker.resources import cores


class _Calls:
    """The calls in progress, on any thread. BLAS has one thread from the first to the last."""

    def __init__(self) -> None:
        self.count = 0
        self._lock = Lock()
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self.count == 0:
                self._limit = _blas().limit(limits=1)
            self.count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.count -= 1
            if self.count == 0:
                self._limit.restore_original_limits()


_calls = _Calls()


@contextmanager
def own_threads() -> Iterator[None]:
    """Calls that run side by side share the cores. `OMP_NUM_THREADS`, which joblib and cluster
    schedulers set, lowers their number."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    most = min(cores(), int(asked)) if asked.isdecimal() else cores()
    with _calls, use_cores(lambda: max(1, most // _calls.count)):
        yield


@cache
def _blas() -> Any:
    # scipy brings a BLAS of its own, and only one that is loaded can be found.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")
