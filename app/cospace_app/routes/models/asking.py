"""What every question to a model shares: its conditions, its tag, and an end if the client goes."""

import asyncio
import threading
from collections.abc import Callable

from fastapi import Request, Response
from starlette.requests import ClientDisconnect

from cospace_app.context import service_of
from cospace_app.problems import Problem
from cospace_app.routes.models.cache import models_of
from cospace_core.model.fitted import Model
from cospace_core.numerics.parallel import Stopped, stop_when
from cospace_worker.store.models import Condition, ModelRecord


def condition_of(request: Request) -> Condition:
    """A proxy that compresses makes a tag weak, and the model behind it is still the same."""

    def tags(header: str) -> list[str] | None:
        listed = ",".join(request.headers.getlist(header)).split(",")
        return [tag.strip().removeprefix("W/").strip('"') for tag in listed if tag.strip()] or None

    return Condition(tags("if-match"), tags("if-none-match"))


def find_model(request: Request, name: str) -> ModelRecord:
    """The model of this name, if it is the one that the request's conditions mean. This blocks."""
    record, condition = service_of(request).store.models.find(name), condition_of(request)
    if condition.match is not None and not _names(condition.match, record):
        detail = f"The name {name} has been given to another model since If-Match's tag was read."
        raise Problem(412, "precondition_failed", detail)
    if request.method != "GET" and _names(condition.none_match, record):
        raise Problem(412, "precondition_failed", f"If-None-Match rules out the model {name}.")
    return record


def not_modified(request: Request, record: ModelRecord) -> Response | None:
    known = request.method == "GET" and _names(condition_of(request).none_match, record)
    return tagged(Response(status_code=304), record) if known else None


def tagged(response: Response, record: ModelRecord) -> Response:
    response.headers["ETag"] = f'"{record.etag}"'
    return response


async def ask_model(
    request: Request, name: str, answer: Callable[[Model], Response], heavy: bool
) -> Response:
    """Run `answer` on a thread, for as long as the client waits. Read the body first."""
    gone = threading.Event()

    def work() -> Response:
        with stop_when(gone):
            record = find_model(request, name)
            unchanged = not_modified(request, record)
            return unchanged or tagged(answer(models_of(request).load(record)), record)

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        gone.set()

    watching = asyncio.create_task(watch())
    try:
        return await service_of(request).offload(work, heavy)
    except Stopped:
        raise ClientDisconnect from None
    finally:
        watching.cancel()


def _names(tags: list[str] | None, record: ModelRecord) -> bool:
    return tags is not None and ("*" in tags or record.etag in tags)
