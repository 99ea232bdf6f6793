"""`transform`: from one vector in JSON to millions of rows in `.npy`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from cospace_app.bodies import BINARY, json_body, read_bytes, read_json, spool_body, validate
from cospace_app.context import LIGHT_BYTES, Context, Service
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_app.inputs import Data, load_table
from cospace_app.routes.models.answers import check_limit, json_answer, spooled_answer
from cospace_app.routes.models.cache import models_of
from cospace_app.routes.models.npy_body import NpyBody
from cospace_core.arrays import Matrix
from cospace_core.model import Model
from cospace_core.parallel import blocks
from cospace_core.queries.options import TransformOptions
from cospace_core.queries.transform import (
    in_fitted_order,
    output_columns,
    transform,
    transform_pieces,
)

router = APIRouter()

_NPY = "application/x-npy"
_BINARY_TYPES = (_NPY, "application/octet-stream")
_PIECE_VALUES = 1 << 22
_ForNpy = Annotated[str | None, Query(description="With an `.npy` body.")]


class TransformRequest(TransformOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"view": "source", "data": [[1, 2]]}]}
    )

    data: Data = Field(description="Features, or dissimilarities to the view's training rows.")


class Transformed(BaseModel):
    data: list[list[float]]


@router.post(
    "/{model}/transform",
    name="transform",
    responses={200: {"model": Transformed, "content": {_NPY: BINARY}}},
    openapi_extra=json_body(TransformRequest, {_NPY: BINARY}),
)
async def transform_rows(
    model: str, request: Request, context: Context, view: _ForNpy = None, to: _ForNpy = None
) -> Response:
    """Rows in the common space, or in view `to`'s own coordinates.

    An `.npy` body, or `Accept: application/x-npy`, gets `.npy` back.
    """
    load = partial(models_of(request).get, model)
    in_query = {name: value for name, value in (("view", view), ("to", to)) if value is not None}
    if not request.headers.get("content-type", "").lower().startswith(_BINARY_TYPES):
        body = await read_json(request, TransformRequest)
        body = body.model_copy(update={"to": body.to or to})
        as_npy = _NPY in request.headers.get("accept", "")
        heavy = isinstance(body.data, str) or 8 * body.data.rows * body.data.columns > LIGHT_BYTES
        return await context.offload(lambda: _from_json(context, load(), body, as_npy), heavy)
    options = validate(in_query, TransformOptions)
    if 0 < int(request.headers.get("content-length", 0)) <= LIGHT_BYTES // 4:
        small = await read_bytes(request)
        return await context.offload(lambda: _from_npy(context, load(), options, small))
    async with spool_body(request) as upload:
        return await context.offload(lambda: _from_npy(context, load(), options, upload.path), True)


def _from_json(service: Service, model: Model, body: TransformRequest, as_npy: bool) -> Response:
    rows = in_fitted_order(model, body.view, load_table(service.store, body.data, "data")).values
    width = output_columns(model, body.view, rows.shape[1], body.to)
    if as_npy:
        pieces = (rows[cut] for cut in blocks(rows.shape[0], _piece_rows(rows.shape[1], width)))
        return _npy_answer(service, model, body, pieces, (rows.shape[0], width), rows.dtype)
    check_limit(service, "max_reply_values", rows.shape[0] * width)
    return json_answer({"data": transform(model, body.view, rows, body.to)})


def _from_npy(
    service: Service, model: Model, options: TransformOptions, source: bytes | Path
) -> Response:
    body = NpyBody.open(source)
    rows, columns = body.shape
    width = output_columns(model, options.view, columns, options.to)
    pieces = body.pieces(_piece_rows(columns, width))
    return _npy_answer(service, model, options, pieces, (rows, width), body.precision)


def _piece_rows(columns: int, width: int) -> int:
    return max(1, _PIECE_VALUES // max(columns, width))


def _npy_answer(
    service: Service,
    model: Model,
    options: TransformOptions,
    pieces: Iterable[Matrix],
    shape: tuple[int, int],
    dtype: np.dtype[Any],
) -> Response:
    check_limit(service, "max_body_bytes", shape[0] * shape[1] * dtype.itemsize)
    answer = Rows(shape, dtype, transform_pieces(model, options.view, pieces, options.to))
    if shape[0] * shape[1] * dtype.itemsize <= LIGHT_BYTES:
        return Response(b"".join(export(answer, "npy")), media_type=_NPY)

    def write(file: IO[bytes]) -> None:
        file.writelines(export(answer, "npy"))

    return spooled_answer(service, write, _NPY)
