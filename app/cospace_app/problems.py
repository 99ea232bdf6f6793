"""Every error leaves as `application/problem+json`, with a stable code and no echo of the input."""

import errno
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import redis
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cospace_core.errors import InputError
from cospace_worker.store.errors import OUTAGES, StoreError

MEDIA_TYPE = "application/problem+json"

_STATUSES = {
    "too_large": 413,
    "job_unfinished": 409,
    "job_failed": 409,
    "job_canceled": 409,
    "precondition_failed": 412,
    "queue_full": 429,
    "write_interrupted": 503,
    "store_full": 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "2"},
}
# pydantic adds the name of each member of a union to the place of an error.
_UNION_MEMBER = re.compile(r"(int|str|float|constrained-\w+|[\w-]+\[.*\])")
_PLAINER = {
    "extra_forbidden": "There is no such field; see /docs",
    "model_type": 'It must be a JSON object. Rows go in a view\'s field "data"',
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
    """Name the first few of pydantic's complaints, one for each place."""
    complaints: dict[str, str] = {}
    for error in errors[:5]:
        message = _PLAINER.get(error["type"], error["msg"])
        complaints.setdefault(_place(error["loc"]), message.removeprefix("Value error, "))
    detail = " ".join(f"{place}: {message.rstrip('.')}." for place, message in complaints.items())
    return Problem(422, "invalid_request", detail)


def install_handlers(app: FastAPI) -> None:
    known = (Problem, InputError, StoreError, HTTPException, RequestValidationError)
    # Starlette logs an error that only the handler for `Exception` takes, and no other.
    for kind in (*known, *OUTAGES, redis.OutOfMemoryError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    return translate(error).response(error.headers if isinstance(error, HTTPException) else None)


def translate(error: Exception) -> Problem:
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
        case redis.OutOfMemoryError():
            return Problem(507, "store_full", "Redis is full. Delete datasets, jobs or models.")
        case redis.RedisError() if isinstance(error, OUTAGES) or "MISCONF" in str(error):
            return Problem(503, "redis_unavailable", "Redis is not available. Try again shortly.")
        case OSError(errno=errno.ENOSPC):
            return Problem(507, "disk_full", "The service's disk is full. Tell its operator.")
    return Problem(500, "internal_error", "The service met a fault of its own. Its log has more.")


def _place(location: Sequence[int | str]) -> str:
    parts = [
        f"[{part}]" if isinstance(part, int) else f".{part[:100]}"
        for index, part in enumerate(location)
        if index == 0 or not _UNION_MEMBER.fullmatch(str(part))
    ]
    return "".join(parts).removeprefix(".") or "The request"
