"""Asking models, and keeping them. These routes answer in the same request, with no queue."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import APIRouter, FastAPI
from redis import RedisError

from cospace_app.context import Service
from cospace_app.routes.models import keeping, questions, transforming
from cospace_app.routes.models.cache import ModelCache
from cospace_core.numerics.neighbors import load_kernels

_SWEEP_SECONDS = 2


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    cache = app.state.models = ModelCache(service.store, service.settings.max_job_bytes // 4)
    chores = asyncio.create_task(_look_after(service, cache))
    try:
        yield
    finally:
        chores.cancel()


async def _look_after(service: Service, cache: ModelCache) -> None:
    # Loads the compiled search, so that no query has to.
    await service.offload(load_kernels)
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        with suppress(RedisError):
            await service.offload(cache.sweep)


router = APIRouter(tags=["models"], lifespan=_lifespan)
for _part in (transforming, questions, keeping):
    router.include_router(_part.router, prefix="/v1/models")
