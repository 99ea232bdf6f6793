"""Uploading files, so that jobs can name them."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.datastructures import UploadFile

from cospace_app.bodies import BINARY, is_form, read_form, spool_body, spool_part
from cospace_app.context import LIGHT_BYTES, Context, Service
from cospace_app.inputs import UploadedFile
from cospace_app.problems import Problem
from cospace_app.readers import ReadOptions
from cospace_worker.store.errors import StoreError
from cospace_worker.store.tables import Dataset, TableInfo

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_FORM = {"type": "object", "properties": {"file": BINARY["schema"]}, "required": ["file"]}
_MEDIA = {"application/octet-stream": BINARY, "multipart/form-data": {"schema": _FORM}}


class UploadOptions(ReadOptions):
    filename: str | None = Field(None, max_length=1024, description="Its ending tells the format.")


class DatasetReply(TableInfo, frozen=True):
    id: str
    filename: str | None
    expires_at: datetime = Field(description="Each use puts this off.")

    @classmethod
    def of(cls, dataset: Dataset) -> "DatasetReply":
        return cls.model_validate(vars(dataset) | vars(dataset.info))


@router.post(
    "",
    status_code=201,
    responses={200: {"model": DatasetReply, "description": "It was there already."}},
    openapi_extra={"requestBody": {"required": True, "content": _MEDIA}},
)
async def upload_dataset(
    request: Request, response: Response, context: Context, query: Annotated[UploadOptions, Query()]
) -> DatasetReply:
    """The same content and options give the same id."""
    if not is_form(request):
        async with spool_body(request) as upload:
            return await _add(context, UploadedFile(upload, query.filename, query), response)
    async with read_form(request) as form:
        part = form.get("file")
        if len(form.multi_items()) != 1 or not isinstance(part, UploadFile):
            raise Problem(
                422,
                "invalid_request",
                "The form must hold one file, in the field `file`. Options go in the query string.",
            )
        async with spool_part(context, part) as upload:
            file = UploadedFile(upload, query.filename or part.filename, query)
            return await _add(context, file, response)


@router.get("/{id}")
def get_dataset(id: str, context: Context) -> DatasetReply:
    return DatasetReply.of(context.store.datasets.get(id))


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, context: Context) -> None:
    """A job that has been accepted keeps the bytes until it ends."""
    context.store.datasets.delete(id)


async def _add(service: Service, file: UploadedFile, response: Response) -> DatasetReply:
    datasets, id = service.store.datasets, file.dataset_id
    with suppress(StoreError):
        dataset = await service.offload(partial(datasets.use, id, file.filename))
        response.status_code = 200
        return DatasetReply.of(dataset)
    dataset = await service.offload(
        lambda: datasets.add(id, file.store(service), file.filename), file.upload.size > LIGHT_BYTES
    )
    return DatasetReply.of(dataset)
