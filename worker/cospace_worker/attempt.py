"""One try at a run, inside the process that was forked for it."""

import mmap
import os
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TypeVar

import structlog
from redis import RedisError

from cospace_core.errors import InputError
from cospace_worker.meter import Meter
from cospace_worker.resources import cores
from cospace_worker.store import Store
from cospace_worker.store.errors import OUTAGES, as_refusal, cannot_save
from cospace_worker.store.jobs import Usage
from cospace_worker.store.runs import Claim

log = structlog.get_logger()

Outcome = TypeVar("Outcome")

_PROGRESS_PAUSE = 0.1
_RETRY_PAUSE = 0.25


class Attempt:
    _meter: Meter

    def __init__(self, store: Store, claim: Claim, storage_patience: float) -> None:
        self.store = store
        self.claim = claim
        self._storage_patience = storage_patience
        # Shared across the fork: the worker writes it, and the solver reads it.
        self._cores = mmap.mmap(-1, 1)
        self.share_host(claim.neighbors)
        self._reported = time.monotonic()

    def share_host(self, neighbors: list[int]) -> None:
        here, around = neighbors
        self._cores[0] = min(255, max(1, min(cores() // here, (os.cpu_count() or 1) // around)))

    def cores(self) -> int:
        return self._cores[0]

    def run(self, work: Callable[["Attempt"], None]) -> None:
        """Any error fails the run for good: the same input would raise it again."""
        # A fork's CPU time starts from nothing.
        self._meter = Meter()
        try:
            work(self)
        except Exception as error:
            code, detail = _explain(error)
            if self.persist(lambda: self.store.runs.fail(self.claim.ticket, code, detail)):
                log.warning("job failed", code=code, exc_info=code == "solver_error")

    def progress(self, stage: str, fraction: float) -> None:
        """A new stage is always reported, since it may then be silent for long."""
        if stage != self._meter.stage or time.monotonic() - self._reported >= _PROGRESS_PAUSE:
            self._meter.enter(stage)
            with suppress(RedisError):
                shown = round(min(max(float(fraction), 0.0), 1.0), 4)
                self.store.runs.report_progress(self.claim.ticket, stage, shown)
            self._reported = time.monotonic()

    def usage(self) -> Usage:
        return Usage(**self._meter.usage())

    def persist(self, action: Callable[[], Outcome]) -> Outcome:
        """Repeat a call for as long as Redis is away, and for a while if storage is full."""
        give_up = time.monotonic() + self._storage_patience
        while True:
            try:
                return action()
            except OUTAGES:
                pass
            except Exception as error:
                refused = as_refusal(error)
                if refused is None:
                    raise
                waiting = refused.passing and time.monotonic() < give_up
                if not (waiting or cannot_save(error) or refused.code == "write_interrupted"):
                    raise
            time.sleep(_RETRY_PAUSE)


def _explain(error: Exception) -> tuple[str, str]:
    if known := error if isinstance(error, InputError) else as_refusal(error):
        return known.code, known.detail
    if isinstance(error, MemoryError):
        return "out_of_memory", "The worker's machine ran out of memory. Send fewer rows."
    return "solver_error", (
        f"The solver stopped on a fault of its own ({type(error).__name__}). "
        "The service's log has the details, under this job's id."
    )


current_attempt: ContextVar[Attempt] = ContextVar("attempt")
