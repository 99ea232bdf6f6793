"""A job request as a form: a file for each view, and the options as text."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import PurePosixPath
from typing import Any

from fastapi import Request
from pydantic_core import from_json
from starlette.datastructures import FormData, UploadFile

from cospace_app.bodies import read_form, spool_part, validate
from cospace_app.context import service_of
from cospace_app.inputs import UploadedFile
from cospace_app.problems import Problem
from cospace_app.readers import ReadOptions
from cospace_app.submission.requests import JobRequest
from cospace_core.jobs import ANCHORS, FEATURES

_SIDES = ("source", "target")


def form_schema(files: dict[str, Any]) -> dict[str, Any]:
    options = {"type": "string", "description": "The options of the JSON form, as a JSON object."}
    schema = {"type": "object", "properties": files | {"options": options}, "required": list(files)}
    return {"multipart/form-data": {"schema": schema}}


@asynccontextmanager
async def read_job_form(request: Request, model: type[JobRequest]) -> AsyncIterator[JobRequest]:
    """The request that the form stands for. Its files last as long as the block."""
    async with read_form(request) as form, AsyncExitStack() as stack:
        fields = _Fields(form)
        views = {}
        for name, data in fields.data.items():
            views[name] = fields.of_view[name] | {"data": data}
            if isinstance(data, UploadFile):
                options = validate(fields.reading[""] | fields.reading[name], ReadOptions)
                upload = await stack.enter_async_context(spool_part(service_of(request), data))
                views[name]["data"] = UploadedFile(upload, data.filename, options)
        yield validate(fields.options | model.nest(views), model)


class _Fields:
    """A form's fields, sorted by what they describe. `reading[""]` is for all files."""

    def __init__(self, form: FormData) -> None:
        self.data: dict[str, UploadFile | str] = {}
        self.options: dict[str, Any] = {}
        self.of_view: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.reading: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name, value in form.multi_items():
            if isinstance(value, UploadFile) or (value.startswith("ds_") and _takes_data(name)):
                self._add_data(name, value)
            elif value:
                self._add_text(name, value)
        for name in (self.of_view | self.reading).keys() - self.data.keys() - {""}:
            raise _bad(f"There are fields for {name[:100]!r}, but there is no file of that name.")

    def _add_data(self, name: str, value: UploadFile | str) -> None:
        if name == "views":
            filename = value.filename if isinstance(value, UploadFile) else None
            stem = PurePosixPath(filename or "").name.partition(".")[0]
            name = re.sub(r"[^A-Za-z0-9_]+", "_", stem)[:56] or "view"
            name = f"{name}_{len(self.data) + 1}" if name in self.data else name
        if name in self.data:
            raise _bad(f"There are two files in the field {name[:100]!r}. Give each its own.")
        self.data[name] = value

    def _add_text(self, name: str, text: str) -> None:
        view, _, field = name.rpartition(".")
        if name in (*_SIDES, "views"):
            raise _bad(f"{name} must be a file or a dataset's id. With curl: -F {name}=@FILE.")
        if name == "options":
            if not isinstance(options := _value(text), dict):
                raise _bad('options must be a JSON object, such as {"dimension": 2}.')
            self.options |= options
        elif field in ReadOptions.model_fields:
            self.reading[view][field] = text
        elif view:
            self.of_view[view][field] = _value(text)
        else:
            self.options[name] = _value(text)


def _takes_data(field: str) -> bool:
    return "." not in field or field.endswith((f".{FEATURES}", f".{ANCHORS}"))


def _value(text: str) -> Any:
    """JSON where it is JSON, so that `rigid` needs no quotes."""
    try:
        return from_json(text)
    except ValueError:
        return text


def _bad(detail: str) -> Problem:
    return Problem(422, "invalid_request", detail)
