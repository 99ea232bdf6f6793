"""Request bodies, read within the limits and parsed away from the event loop."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, Literal, TypeVar, cast

from blake3 import blake3
from fastapi import Request
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from cospace_app.context import LIGHT_BYTES, Service, service_of
from cospace_app.isolation import isolated
from cospace_app.nesting import json_depth
from cospace_app.problems import Problem, invalid
from cospace_worker.settings import readable_size
from cospace_worker.store.disks import check_room

Body = TypeVar("Body", bound=BaseModel)

BINARY: dict[str, Any] = {"schema": {"type": "string", "format": "binary"}}
_WRITE_BYTES = 1 << 21
# Parsing holds the GIL, for about 15 ms at this size.
_THREAD_JSON_BYTES = 1 << 20


@dataclass(frozen=True)
class Upload:
    path: Path
    size: int
    digest: str


def json_body(model: type[BaseModel], others: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The `openapi_extra` of a route that calls `read_json`, with any other media types."""
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    content: dict[str, Any] = {"schema": schema}
    if "examples" in schema:
        content["example"] = schema["examples"][0]
    media = {"application/json": content, **(others or {})}
    return {"requestBody": {"required": True, "content": media}}


async def read_json(request: Request, model: type[Body]) -> Body:
    """The content type is not asked for, since `curl -d` sends a wrong one."""
    service = service_of(request)
    text = b"".join([chunk async for chunk in _limited(request, "max_json_bytes")])
    parse = partial(_parse, text, model, service.settings.max_json_depth)
    if len(text) < LIGHT_BYTES // 16:
        return parse()
    if len(text) < _THREAD_JSON_BYTES:
        return await service.offload(parse)
    return await service.offload(partial(isolated, parse, service.settings), heavy=True)


def validate(fields: object, model: type[Body]) -> Body:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False)) from None


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


class _FormParser(MultiPartParser):
    """Keeps large files in the spool. Starlette would use the system's temporary folder."""

    folder: str

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if part := self._current_part.file:
            part.file.close()
            spooled = SpooledTemporaryFile(self.spool_max_size, dir=self.folder)  # noqa: SIM115
            part.file = cast(BinaryIO, spooled)
            self._files_to_close_on_error.append(spooled)


@asynccontextmanager
async def read_form(request: Request) -> AsyncIterator[FormData]:
    service = service_of(request)
    # Each view may bring a file of node features, and one of anchors.
    files, stream = 3 * service.settings.max_views, _for_the_disk(request)
    parser = _FormParser(request.headers, stream, max_files=files, max_fields=256 + 4 * files)
    parser.folder = str(service.spool.folder)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        if error.message.startswith(("Too many", "Part exceeded")):
            limit = (
                "COSPACE_MAX_VIEWS sets it." if "many" in error.message else "Send JSON instead."
            )
            raise Problem(413, "too_large", f"{error.message} {limit}") from None
        raise Problem(400, "bad_form", f"The form cannot be read. {error.message}") from None
    try:
        yield form
    finally:
        await form.close()


@asynccontextmanager
async def stream_body(request: Request) -> AsyncIterator[AsyncIterator[bytes]]:
    """The body as it arrives. After a fault the rest is read, or a client might miss the reply."""
    chunks = _limited(request, "max_body_bytes")
    try:
        yield chunks
    except Exception:
        async for _ in chunks:
            pass
        raise


@asynccontextmanager
async def spool_body(request: Request) -> AsyncIterator[Upload]:
    async with spool_chunks(service_of(request), _for_the_disk(request)) as upload:
        yield upload


@asynccontextmanager
async def spool_part(service: Service, part: UploadFile) -> AsyncIterator[Upload]:
    """The form's own file has no name, which a reader needs."""

    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await part.read(_WRITE_BYTES):
            yield chunk
        await part.close()

    async with spool_chunks(service, chunks()) as upload:
        yield upload


@asynccontextmanager
async def spool_chunks(service: Service, chunks: AsyncIterator[bytes]) -> AsyncIterator[Upload]:
    """A file of the chunks, which is removed afterwards."""
    path, digest, pending = service.spool.new_path(), blake3(), bytearray()

    def write() -> None:
        check_room(path.parent, len(pending), service.settings)
        digest.update(pending)
        file.write(pending)
        pending.clear()

    try:
        with path.open("wb") as file:
            async for chunk in chunks:
                pending += chunk
                if len(pending) >= _WRITE_BYTES:
                    await service.offload(write)
            write()
            size = file.tell()
        yield Upload(path, size, digest.hexdigest())
    finally:
        # Freeing a large file's pages takes a while, and a canceled request must not skip it.
        asyncio.get_running_loop().run_in_executor(None, partial(path.unlink, missing_ok=True))


async def _for_the_disk(request: Request) -> AsyncGenerator[bytes, None]:
    """The body, for as long as the spool's disk has room for what is still to come."""
    service, to_come = service_of(request), int(request.headers.get("content-length", 0))
    async for chunk in _limited(request, "max_body_bytes"):
        check_room(service.spool.folder, max(to_come, len(chunk)), service.settings)
        to_come -= len(chunk)
        yield chunk


async def _limited(
    request: Request, setting: Literal["max_body_bytes", "max_json_bytes"]
) -> AsyncGenerator[bytes, None]:
    settings = service_of(request).settings
    setting = min(setting, "max_body_bytes", key=partial(getattr, settings))
    limit, received, chunks = getattr(settings, setting), 0, request.stream()
    declared = int(request.headers.get("content-length", 0))
    while max(declared, received) <= limit:
        try:
            async with asyncio.timeout(settings.upload_idle_seconds):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Problem(
                408, "upload_stalled", "The body stopped arriving. Send it again."
            ) from None
        if chunk is None:
            return
        received += len(chunk)
        yield chunk
    remedy = "Upload the data to /v1/datasets" if "json" in setting else "Send fewer rows"
    raise Problem(
        413,
        "too_large",
        f"The body is larger than {readable_size(limit)}. {remedy}, "
        f"or raise COSPACE_{setting.upper()}.",
    )


def _parse(text: bytes, model: type[Body], max_depth: int) -> Body:
    try:
        fields = from_json(text.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        if "recursion limit" not in str(error):
            raise Problem(400, "bad_json", f"The body is not JSON: {error}.") from None
        fields = depth = None
    else:
        depth = json_depth(text)
    if depth is None or depth > max_depth:
        raise Problem(
            422, "too_deep", f"The JSON nests more than {max_depth} deep (COSPACE_MAX_JSON_DEPTH)."
        )
    return validate(fields, model)
