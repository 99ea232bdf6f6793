"""Naming a model to keep it, and taking it away as a file."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi import Path as InPath
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from cospace_app.bodies import BINARY, json_body, read_json, spool_body
from cospace_app.context import Context, Service
from cospace_app.problems import Problem
from cospace_app.routes.models.answers import answer_file, file_answer
from cospace_app.routes.models.asking import (
    ask_model,
    condition_of,
    find_model,
    not_modified,
    tagged,
)
from cospace_app.routes.models.cache import models_of
from cospace_core.model.file import pack_model, read_model, without_rows, write_model
from cospace_core.model.fitted import Model
from cospace_core.model.onnx import to_onnx
from cospace_core.schema import Options, Verdict
from cospace_worker.store.models import NAME_PATTERN, Condition, ModelRecord

router = APIRouter()

_Name = Annotated[str, InPath(pattern=NAME_PATTERN, examples=["my-model"])]
_NPZ = "application/octet-stream"
_NOT_MODIFIED: dict[int | str, dict[str, Any]] = {304: {"description": "If-None-Match names it."}}


class KeepRequest(Options):
    job: str = Field(max_length=200, description="The id of a job that has succeeded.")


class ModelReply(BaseModel):
    name: str
    kind: Literal["alignment", "embedding"]
    views: list[str]
    dimension: int
    verdict: Verdict | None = Field(
        description="Its job's; null for an uploaded file that has none."
    )
    job: str | None
    bytes: int
    created_at: datetime
    expires_at: datetime | None = Field(description="Null for a kept model.")

    @classmethod
    def of(cls, record: ModelRecord) -> "ModelReply":
        return cls.model_validate(vars(record) | record.summary)


class ModelList(BaseModel):
    models: list[ModelReply]


@router.get("")
def list_models(context: Context) -> ModelList:
    """The kept models, by name."""
    return ModelList(models=[ModelReply.of(record) for record in context.store.models.all()])


@router.put("/{model}", response_model=ModelReply, openapi_extra=json_body(KeepRequest))
async def keep_model(model: _Name, request: Request, context: Context) -> Response:
    """Keep a job's model under this name, without expiry. It replaces a model of that name."""
    body = await read_json(request, KeepRequest)
    keep = partial(context.store.models.keep, model, body.job, condition_of(request))
    return _described(await context.offload(keep))


@router.get("/{model}", response_model=ModelReply, responses=_NOT_MODIFIED)
def get_model(model: str, request: Request) -> Response:
    """By a kept name, or by a job's id."""
    record = find_model(request, model)
    return not_modified(request, record) or _described(record)


@router.delete("/{model}", status_code=204)
def delete_model(model: str, request: Request, context: Context) -> None:
    """Delete a kept model. A job's own model goes with its job."""
    context.store.models.delete(model, condition_of(request))
    models_of(request).sweep()


@router.get(
    "/{model}/file",
    response_class=StreamingResponse,
    responses={200: {"content": {_NPZ: BINARY}}, **_NOT_MODIFIED},
)
async def download_model(
    model: _Name,
    request: Request,
    context: Context,
    format: Literal["npz", "onnx"] = "npz",
    rows: Annotated[bool, Query(description="Whether an `.npz` holds the fitted rows.")] = True,
    view: Annotated[str | None, Query(description="For ONNX: the view to map from.")] = None,
    to: Annotated[str | None, Query(description="For ONNX: the view to map into.")] = None,
) -> Response:
    """An `.npz` file that numpy alone can apply, or one transform as an ONNX graph."""
    if (format == "onnx") != (view is not None) or (view is None and to is not None):
        detail = "format=onnx needs view, and may have to. An .npz file takes neither."
        raise Problem(422, "invalid_request", detail)

    def write(fitted: Model) -> Response:
        with answer_file(context) as file:
            if view is None:
                write_model(fitted if rows else without_rows(fitted), file)
            else:
                file.write(to_onnx(fitted, view, to))
            response = file_answer(file, _NPZ)
        response.headers["Content-Disposition"] = f'attachment; filename="{model}.{format}"'
        return response

    return await ask_model(request, model, write, heavy=True)


@router.put(
    "/{model}/file",
    response_model=ModelReply,
    openapi_extra={"requestBody": {"required": True, "content": {_NPZ: BINARY}}},
)
async def upload_model(model: _Name, request: Request, context: Context) -> Response:
    """Keep a downloaded file under this name. It replaces a model of that name."""
    async with spool_body(request) as upload:
        put = partial(_put, context, model, upload.path, condition_of(request))
        return _described(await context.offload(put, heavy=True))


def _described(record: ModelRecord) -> Response:
    text = ModelReply.of(record).model_dump_json()
    return tagged(Response(text, media_type="application/json"), record)


def _put(service: Service, name: str, path: Path, condition: Condition) -> ModelRecord:
    with path.open("rb") as file:
        model = read_model(file, service.settings.max_decompressed_bytes)
    return service.store.models.put(name, *pack_model(model), model.summary(), condition)
