"""Looking at jobs, and ending them."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Annotated

import structlog
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from cospace_app.context import Context, Service
from cospace_app.replies import (
    Job,
    JobSummary,
    Prefer,
    follow,
    job_json,
    job_response,
    wait_as_preferred,
)
from cospace_worker.store.errors import OUTAGES, StoreError
from cospace_worker.store.jobs import JobRecord, Status

log = structlog.get_logger()
router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_EVENTS = "text/event-stream"
# Proxies close a stream that stays silent.
_PING_SECONDS = 15


class JobPage(BaseModel):
    items: list[JobSummary]
    next: str | None = Field(description="The cursor of the next page, if there is one.")


@router.get("")
def list_jobs(
    context: Context,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,15}$")] = None,
    status: Status | None = None,
) -> JobPage:
    """Jobs without their results, newest first."""
    jobs, following = context.store.jobs.page(limit, cursor, status)
    return JobPage(items=[JobSummary.of(job) for job in jobs], next=following)


@router.get("/{id}", response_model=Job)
async def get_job(id: str, context: Context, prefer: Prefer = None) -> Response:
    job = await context.offload(partial(context.store.jobs.get, id))
    return await job_response(context, await wait_as_preferred(context, job, prefer))


@router.get(
    "/{id}/events", response_class=StreamingResponse, responses={200: {"content": {_EVENTS: {}}}}
)
def job_events(id: str, context: Context) -> Response:
    """A `progress` event at each change, then one named after the final status. Data is the job."""
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    events = _events(context, context.store.jobs.get(id))
    return StreamingResponse(events, headers=headers, media_type=_EVENTS)


@router.post("/{id}/cancel", response_model=Job)
async def cancel_job(id: str, context: Context) -> Response:
    """A job that has ended stays as it is. A run goes on for as long as another job wants it."""
    job = await context.offload(partial(context.store.jobs.cancel, id))
    log.info("job cancel requested", job=id, status=job.status)
    return await job_response(context, job)


@router.delete("/{id}", status_code=204)
def delete_job(id: str, context: Context) -> None:
    """Stop the job if need be, and free all that no other job or kept model uses."""
    context.store.jobs.delete(id)
    log.info("job deleted", job=id)


async def _events(service: Service, first: JobRecord) -> AsyncIterator[bytes]:
    last, sent_at = None, time.monotonic()
    # A job that is deleted meanwhile has no final state, so its stream just ends.
    with suppress(StoreError, *OUTAGES):
        async with aclosing(follow(service, first, progress=True)) as states:
            async for job in states:
                if job != last:
                    name = job.status if job.ended else "progress"
                    data = await service.offload(partial(job_json, service, job))
                    yield b"event: %s\ndata: %s\n\n" % (name.encode(), data)
                elif time.monotonic() - sent_at > _PING_SECONDS:
                    yield b": ping\n\n"
                else:
                    continue
                last, sent_at = job, time.monotonic()
