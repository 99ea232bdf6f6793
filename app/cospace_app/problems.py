"""Every error leaves as `application/problem+json`, with a stable code and no echo of the input."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import redis
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cospace_app.submission.inline import complaints
from cospace_core.errors import InputError
from cospace_worker.store.errors import OUTAGES, StoreError, as_refusal

MEDIA_TYPE = "application/problem+json"

_STATUSES = {
    "outside_roots": 403,
    "too_large": 413,
    "output_exists": 409,
    "job_unfinished": 409,
    "job_failed": 409,
    "job_canceled": 409,
    "precondition_failed": 412,
    "queue_full": 429,
    "write_interrupted": 503,
    "storage_unavailable": 503,
    "store_full": 507,
    "disk_full": 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and the remedy, for people.")


class Problem(Exception):
    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail

    def about(self, name: str) -> "Problem":
        return Problem(self.status, self.code, f"{name}: {self.detail}")

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        title = HTTPStatus(self.status).phrase
        detail = self.detail.encode(errors="replace").decode()
        body = ProblemDetails(title=title, status=self.status, code=self.code, detail=detail)
        headers = {**_HEADERS.get(self.status, {}), **(headers or {})}
        return Response(body.model_dump_json(), self.status, headers, MEDIA_TYPE)


def invalid(errors: Sequence[Mapping[str, Any]]) -> Problem:
    return Problem(422, "invalid_request", complaints(errors))


def install_handlers(app: FastAPI) -> None:
    known = (Problem, InputError, StoreError, HTTPException, RequestValidationError)
    # Starlette logs an error that only the handler for `Exception` takes, and no other.
    for kind in (*known, *OUTAGES, redis.OutOfMemoryError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    return translate(error).response(error.headers if isinstance(error, HTTPException) else None)


def translate(error: Exception) -> Problem:
    error = as_refusal(error) or error
    match error:
        case Problem():
            return error
        case StoreError() if error.code.endswith("_not_found"):
            return Problem(404, error.code, error.detail)
        case InputError() | StoreError():
            return Problem(_STATUSES.get(error.code, 422), error.code, error.detail)
        case RequestValidationError():
            return invalid([{**fault, "loc": fault["loc"][1:]} for fault in error.errors()])
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return Problem(error.status_code, code, f"{error.detail}. /docs lists the routes.")
        case ClientDisconnect():
            return Problem(400, "upload_abandoned", "The connection closed before the body ended.")
        case redis.RedisError() if isinstance(error, OUTAGES):
            return Problem(503, "redis_unavailable", "Redis is not available. Try again shortly.")
    return Problem(500, "internal_error", "The service met a fault of its own. Its log has more.")
