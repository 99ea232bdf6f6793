"""Spreads blocks of work over cores.

BLAS stays on one thread and whole blocks run side by side instead. That survives a fork, never
oversubscribes, and gives the same answer on any number of cores.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Threads start from the default, so work that is already spread is not spread again.
_cores: ContextVar[Callable[[], int]] = ContextVar("cores", default=lambda: 1)


@contextmanager
def use_cores(count: Callable[[], int]) -> Iterator[None]:
    """Let `parallel_map` use `count()` cores. It is asked at every call, so keep it cheap."""
    token = _cores.set(count)
    try:
        yield
    finally:
        _cores.reset(token)


def parallel_map(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`work` on every item, in order. It gains only where `work` releases the GIL."""
    pending = list(items)
    threads = min(len(pending), _cores.get()()) if len(pending) > 1 else 1
    if threads <= 1:
        return [work(item) for item in pending]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pending))


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
