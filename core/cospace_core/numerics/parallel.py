"""Spreads blocks of work over cores.

BLAS stays on one thread and whole blocks run side by side instead. That survives a fork, never
oversubscribes, and gives the same answer on any number of cores.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 256


@dataclass(frozen=True)
class _Cores:
    count: Callable[[], int]
    helpers: ThreadPoolExecutor


# Threads start from the default, so work that is already spread is not spread again.
_cores: ContextVar[_Cores | None] = ContextVar("cores", default=None)
_stop: ContextVar[Event | None] = ContextVar("stop", default=None)


class Stopped(Exception):
    """Nobody waits for this work any more."""


@contextmanager
def stop_when(event: Event) -> Iterator[None]:
    """Once the event is set, `parallel_map` raises `Stopped` in place of starting an item."""
    if event.is_set():
        raise Stopped
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


@contextmanager
def use_cores(count: Callable[[], int]) -> Iterator[None]:
    """Let `parallel_map` use `count()` cores. It is asked at every call, so keep it cheap."""
    # The threads stay for the whole block: starting one takes as long as a Sinkhorn sweep.
    with ThreadPoolExecutor(_MOST_THREADS) as helpers, _using(_Cores(count, helpers)):
        yield


@contextmanager
def _using(cores: _Cores | None) -> Iterator[None]:
    token = _cores.set(cores)
    try:
        yield
    finally:
        _cores.reset(token)


def parallel_map(work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`work` on every item, in order. It gains only where `work` releases the GIL."""
    listed, cores, stop = list(items), _cores.get(), _stop.get()

    def start(item: Item) -> Outcome:
        if stop is not None and stop.is_set():
            raise Stopped
        return work(item)

    threads = min(len(listed), cores.count()) if cores and len(listed) > 1 else 1
    if cores is None or threads <= 1:
        return [start(item) for item in listed]
    # Taking the next of a range is atomic, so every item goes to one thread.
    pending, done = iter(range(len(listed))), dict[int, Outcome]()

    def drain() -> None:
        try:
            for index in pending:
                done[index] = start(listed[index])
        finally:
            deque(pending, 0)  # After a failure, the other threads take nothing new.

    helping = [cores.helpers.submit(drain) for _ in range(threads - 1)]
    try:
        with _using(None):
            drain()
    finally:
        wait(helping)
    for helper in helping:
        helper.result()
    return [done[index] for index in range(len(done))]


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
