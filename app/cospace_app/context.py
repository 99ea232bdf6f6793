"""What every route can reach."""

import threading
from collections.abc import Callable
from typing import Annotated, TypeVar

import anyio
from fastapi import Depends, Request

from cospace_app.changes import Changes
from cospace_app.spool import Spool
from cospace_core.numerics.parallel import use_cores
from cospace_worker.resources import cores
from cospace_worker.settings import Settings
from cospace_worker.store import Store

Outcome = TypeVar("Outcome")

# Work on less data than this takes milliseconds, and should not wait behind anything.
LIGHT_BYTES = 1 << 18


class Service:
    """`drafts` holds the blobs of submissions in progress, which must not expire meanwhile."""

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self.settings = settings
        self.stopping = stopping
        self.store = Store(settings)
        self.spool = Spool(settings.data_dir)
        self.changes = Changes()
        self.drafts: set[str] = set()
        # Heavy work has slots of its own, so that it never takes the threads that answer polls.
        self._slots = anyio.CapacityLimiter(max(4, cores()))

    async def offload(self, work: Callable[[], Outcome], heavy: bool = False) -> Outcome:
        """Run blocking work on a thread. Heavy work waits for a slot, and may use idle cores."""
        if not heavy:
            return await anyio.to_thread.run_sync(work)

        def on_idle_cores() -> Outcome:
            with use_cores(lambda: max(1, cores() // max(1, self._slots.borrowed_tokens))):
                return work()

        return await anyio.to_thread.run_sync(on_idle_cores, limiter=self._slots)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _service(request: Request) -> Service:
    """Async, since FastAPI would send a plain function to a thread."""
    return service_of(request)


Context = Annotated[Service, Depends(_service)]
