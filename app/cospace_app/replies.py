"""A job as clients see it, and the ways to wait for one."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated

import numpy as np
import orjson
from fastapi import Header, Response
from pydantic import BaseModel, Field

from cospace_app.context import Service
from cospace_app.prefix import public_path
from cospace_core.alignment.report import AlignmentReport
from cospace_core.fusion.report import EmbeddingReport
from cospace_core.schema import Verdict
from cospace_worker.store.errors import OUTAGES
from cospace_worker.store.jobs import JobError, JobRecord, Kind, Status, Usage, ViewInfo
from cospace_worker.transforms.plan import TransformResult

Prefer = Annotated[
    list[str] | None,
    Header(description="`wait=SECONDS` holds the reply until the job ends, up to 60 s."),
]

_LONGEST_WAIT = 60
_LOOK_AGAIN = 1.0
_WAIT = re.compile(r'(?:^|[,;\s])wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)


class Progress(BaseModel):
    stage: str
    fraction: float


class JobView(ViewInfo):
    filename: str | None


class JobSummary(BaseModel):
    id: str
    kind: Kind
    status: Status
    cached: bool = Field(description="Whether the result was there before the job was submitted.")
    attempts: int
    progress: Progress
    error: JobError | None
    verdict: Verdict | None
    views: list[JobView]
    usage: Usage | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None = Field(description="Null until the job ends.")

    @classmethod
    def of(cls, job: JobRecord) -> "JobSummary":
        views = [vars(view) | {"filename": job.filenames.get(view.name)} for view in job.views]
        progress = Progress(stage=job.stage, fraction=job.fraction)
        return cls.model_validate(vars(job) | {"views": views, "progress": progress})


class ArrayLink(BaseModel):
    shape: list[int]
    dtype: str
    url: str


class _Links(BaseModel):
    model: str = Field(description="What /v1/models/{model} takes.")
    arrays: dict[str, ArrayLink]


class AlignmentResult(_Links, AlignmentReport):
    pass


class EmbeddingResult(_Links, EmbeddingReport):
    pass


class Job(JobSummary):
    result: AlignmentResult | EmbeddingResult | TransformResult | None


def job_json(service: Service, job: JobRecord) -> bytes:
    """A `Job`. The stored report can be large, so it is passed on without being parsed."""
    result = b"null"
    if job.status == "succeeded" and job.kind == "transform":
        result = service.store.jobs.report(job)
    elif job.status == "succeeded":
        arrays = {
            name: {
                "shape": array.shape,
                "dtype": np.dtype(array.dtype).name,
                "url": public_path(f"/v1/jobs/{job.id}/arrays/{name}"),
            }
            for name, array in job.arrays.items()
        }
        links = orjson.dumps({"model": job.id, "arrays": arrays})
        result = service.store.jobs.report(job)[:-1] + b"," + links[1:]
    return JobSummary.of(job).model_dump_json().encode()[:-1] + b',"result":' + result + b"}"


async def job_response(service: Service, job: JobRecord) -> Response:
    render = partial(job_json, service, job)
    body = await service.offload(render) if job.status == "succeeded" else render()
    headers = {"Cache-Control": "no-store"} | ({} if job.ended else {"Retry-After": "1"})
    return Response(body, headers=headers, media_type="application/json")


async def wait_as_preferred(
    service: Service, job: JobRecord, prefer: list[str] | None
) -> JobRecord:
    asked = _WAIT.search(",".join(prefer or ()))
    if asked is None or job.ended:
        return job
    deadline = time.monotonic() + min(float(asked[1]), _LONGEST_WAIT)
    states = [state async for state in follow(service, job, deadline)]
    return states[-1]


async def follow(
    service: Service, job: JobRecord, deadline: float = float("inf"), progress: bool = False
) -> AsyncGenerator[JobRecord, None]:
    """The job at each change and each second, until it ends. An outage of Redis is waited out."""
    topics = [job.id, job.run, *([f"{job.run}:progress"] if progress else [])]
    with service.changes.watch(topics) as changed:
        while True:
            changed.clear()
            with suppress(*OUTAGES):
                job = await service.offload(partial(service.store.jobs.get, job.id))
            yield job
            left = deadline - time.monotonic()
            if job.ended or left <= 0 or service.stopping.is_set():
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, _LOOK_AGAIN)):
                    await changed.wait()


async def accepted(service: Service, job: JobRecord, prefer: list[str] | None) -> Response:
    """The reply to a submission."""
    job = await wait_as_preferred(service, job, prefer)
    response = await job_response(service, job)
    response.status_code = 200 if job.ended else 202
    response.headers["Location"] = public_path(f"/v1/jobs/{job.id}")
    return response
