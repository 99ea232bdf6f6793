"""Puts the HTTP application together."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from redis import RedisError

from cospace_app import openapi, web
from cospace_app.context import Service
from cospace_app.guard import Guard
from cospace_app.prefix import Prefixed
from cospace_app.problems import install_handlers
from cospace_app.routes import (
    annotated,
    datasets,
    downloads,
    health,
    jobs,
    matches,
    models,
    reruns,
    submissions,
    transforms,
)
from cospace_worker.settings import Settings, SetupError
from cospace_worker.store.errors import StoreError
from cospace_worker.store.link import redis_url

ROUTERS = [
    submissions.router,
    transforms.router,
    jobs.router,
    downloads.router,
    reruns.router,
    matches.router,
    annotated.router,
    datasets.router,
    models.router,
    health.router,
    web.router,
]


def create_app(settings: Settings, stopping: threading.Event) -> FastAPI:
    """Requests that wait for a job answer early once `stopping` is set."""
    app = FastAPIOffline(
        title="cospace",
        summary="Puts data from different spaces into one, and says whether it worked.",
        version=version("cospace"),
        redoc_url=None,
        # The default would send the address of this service to a validator on the internet.
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=partial(_lifespan, settings, stopping),
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        app.include_router(router)
    install_handlers(app)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Prefixed, settings=settings)
    describe, needs_key = app.openapi, settings.api_key is not None
    app.openapi = cache(lambda: openapi.complete(describe(), needs_key))  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(
    settings: Settings, stopping: threading.Event, app: FastAPI
) -> AsyncIterator[None]:
    service = app.state.service = Service(settings, stopping)
    chores = [
        service.changes.listen(redis_url(settings)),
        _repeat(service, _sweep),
        _repeat(service, _tidy),
    ]
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=1)
        service.spool.close()


async def _repeat(service: Service, chore: Callable[[Service], None]) -> None:
    while True:
        with suppress(RedisError, StoreError, SetupError, OSError):
            await service.offload(partial(chore, service))
        await asyncio.sleep(service.settings.lease_seconds / 10)


def _sweep(service: Service) -> None:
    """Pools sweep too, but there may be none."""
    if service.drafts:
        service.store.blobs.renew(service.drafts.copy())
    service.store.upkeep.sweep()


def _tidy(service: Service) -> None:
    """Apart from the sweep, which must not wait for a slow bucket."""
    service.store.transforms.tidy()
    service.store.shelf.tidy()
