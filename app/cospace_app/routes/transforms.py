"""The job that maps a store of shards, too large for one request."""

from functools import partial

import structlog
from fastapi import APIRouter, Request, Response

from cospace_app.bodies import json_body, read_json
from cospace_app.context import Context, Service
from cospace_app.replies import Prefer, accepted
from cospace_app.routes.models.cache import ModelCache, models_of
from cospace_app.routes.submissions import ANSWERS, IdempotencyKey
from cospace_core.errors import InputError
from cospace_core.model.file import pack_model, without_rows
from cospace_worker.store.jobs import JobRecord, NewRun, Submission
from cospace_worker.transforms.plan import TransformRequest, plan_transform
from cospace_worker.transforms.shards import Route

log = structlog.get_logger()
router = APIRouter(tags=["jobs"])


@router.post("/v1/transforms", responses=ANSWERS, openapi_extra=json_body(TransformRequest))
async def transform_shards(
    request: Request,
    context: Context,
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Map every Parquet or `.npy` shard under `input` into a shard of that name under `output`."""
    body = await read_json(request, TransformRequest)
    submission = Submission.of("transform", ["transform", body], idempotency_key)
    job = await context.offload(partial(context.store.jobs.earlier, submission))
    if job is None:
        start = partial(_start, context, models_of(request), body, submission)
        job = await context.offload(start, heavy=True)
    log.info("job submitted", job=job.id, run=job.run, kind=job.kind)
    return await accepted(context, job, prefer)


def _start(
    service: Service, models: ModelCache, body: TransformRequest, submission: Submission
) -> JobRecord:
    """The job takes its own copy of the maps, so that every shard meets the same model."""
    model, blobs = without_rows(models.get(body.model)), service.store.blobs
    Route(model, body.view, body.to).widths()
    try:
        plan = plan_transform(body, service.settings)
    except OSError as error:
        raise InputError("unreadable_file", f"A folder cannot be read: {error.strerror}.") from None
    drafts = [blobs.write(*pack_model(model))]
    try:
        drafts.append(blobs.write(plan.model_copy(update={"model": drafts[0]}), {}))
        result = plan.model_dump_json(include={"input", "output", "skipped", "ignored"})
        fan_out = {"shards": len(plan.shards), "output": plan.output, "result": result}
        run = NewRun(drafts[1], [], [], drafts[:1], "long", result_bytes=0, fan_out=fan_out)
        return service.store.jobs.start(submission, run)
    finally:
        blobs.discard(drafts)
