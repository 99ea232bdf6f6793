"""The two routes that make jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response

from cospace_app.bodies import BINARY, is_form, json_body, read_json
from cospace_app.context import service_of
from cospace_app.replies import Job, Prefer, accepted
from cospace_app.submission.forms import form_schema, read_job_form
from cospace_app.submission.intake import submit
from cospace_app.submission.requests import AlignmentRequest, EmbeddingRequest, JobRequest

router = APIRouter(tags=["jobs"])

IdempotencyKey = Annotated[
    str | None, Header(description="The same key and request give the same job, while it lasts.")
]

_FILE = BINARY["schema"]
ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"model": Job, "description": "The job was cached, or ended within the wait."},
    202: {"model": Job, "description": "The job has been accepted. Poll its `Location`."},
}


@router.post(
    "/v1/alignments",
    responses=ANSWERS,
    openapi_extra=json_body(AlignmentRequest, form_schema({"source": _FILE, "target": _FILE})),
)
async def align(
    request: Request, prefer: Prefer = None, idempotency_key: IdempotencyKey = None
) -> Response:
    """Put two unpaired sets into one space."""
    return await _accept(request, AlignmentRequest, prefer, idempotency_key)


@router.post(
    "/v1/embeddings",
    responses=ANSWERS,
    openapi_extra=json_body(
        EmbeddingRequest, form_schema({"views": {"type": "array", "items": _FILE, "minItems": 2}})
    ),
)
async def embed(
    request: Request, prefer: Prefer = None, idempotency_key: IdempotencyKey = None
) -> Response:
    """Put two or more views of the same objects into one space."""
    return await _accept(request, EmbeddingRequest, prefer, idempotency_key)


async def _accept(
    request: Request, model: type[JobRequest], prefer: list[str] | None, key: str | None
) -> Response:
    service = service_of(request)
    if is_form(request):
        async with read_job_form(request, model) as body:
            job = await submit(service, body, key)
    else:
        job = await submit(service, await read_json(request, model), key)
    return await accepted(service, job, prefer)
