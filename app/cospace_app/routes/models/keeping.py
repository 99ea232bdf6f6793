"""Naming a model to keep it, and taking it away as a file."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from fastapi import Path as InPath
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from cospace_app.bodies import BINARY, json_body, read_json, spool_body
from cospace_app.context import Context, Service
from cospace_app.routes.models.answers import answer_file, file_answer
from cospace_app.routes.models.cache import models_of
from cospace_core.model.file import pack_model, read_model, write_model
from cospace_core.schema import Options, Verdict
from cospace_worker.store.models import NAME_PATTERN, ModelRecord

router = APIRouter()

_Name = Annotated[str, InPath(pattern=NAME_PATTERN, examples=["my-model"])]
_NPZ = "application/octet-stream"


class KeepRequest(Options):
    job: str = Field(max_length=200, description="The id of a job that has succeeded.")


class ModelReply(BaseModel):
    name: str
    kind: Literal["alignment", "embedding"]
    views: list[str]
    dimension: int
    verdict: Verdict | None = Field(description="Its job's; null for an uploaded model.")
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


@router.put("/{model}", openapi_extra=json_body(KeepRequest))
async def keep_model(model: _Name, request: Request, context: Context) -> ModelReply:
    """Keep a job's model under this name, without expiry. It replaces a model of that name."""
    body = await read_json(request, KeepRequest)
    return ModelReply.of(await context.offload(partial(context.store.models.keep, model, body.job)))


@router.get("/{model}")
def get_model(model: str, context: Context) -> ModelReply:
    """By a kept name, or by a job's id."""
    return ModelReply.of(context.store.models.find(model))


@router.delete("/{model}", status_code=204)
def delete_model(model: str, request: Request, context: Context) -> None:
    """Delete a kept model. A job's own model goes with its job."""
    context.store.models.delete(model)
    models_of(request).sweep()


@router.get(
    "/{model}/file", response_class=StreamingResponse, responses={200: {"content": {_NPZ: BINARY}}}
)
async def download_model(model: _Name, request: Request, context: Context) -> Response:
    """An `.npz` file that numpy alone can apply."""

    def write() -> Response:
        with answer_file(context) as file:
            write_model(models_of(request).get(model), file)
            return file_answer(file, _NPZ)

    response = await context.offload(write, heavy=True)
    response.headers["Content-Disposition"] = f'attachment; filename="{model}.npz"'
    return response


@router.put(
    "/{model}/file", openapi_extra={"requestBody": {"required": True, "content": {_NPZ: BINARY}}}
)
async def upload_model(model: _Name, request: Request, context: Context) -> ModelReply:
    """Keep a downloaded file under this name. It replaces a model of that name."""
    async with spool_body(request) as upload:
        record = await context.offload(partial(_put, context, model, upload.path), heavy=True)
    return ModelReply.of(record)


def _put(service: Service, name: str, path: Path) -> ModelRecord:
    with path.open("rb") as file:
        model = read_model(file, service.settings.max_decompressed_bytes)
    dimension = next(iter(model.views.values())).embedding.shape[1]
    summary = {"kind": model.kind, "views": list(model.views), "dimension": dimension}
    return service.store.models.put(name, *pack_model(model), summary | {"verdict": None})
