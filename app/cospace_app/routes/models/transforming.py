"""`transform`: from one vector in JSON to millions of rows in `.npy`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from cospace_app.bodies import BINARY, json_body, read_json, stream_body, validate
from cospace_app.context import LIGHT_BYTES, Context, Service
from cospace_app.inputs import Data, load_table
from cospace_app.routes.models.answers import answer_file, check_limit, json_answer
from cospace_app.routes.models.asking import ask_model, find_model, tagged
from cospace_app.routes.models.cache import models_of
from cospace_app.routes.models.npy_answer import NPY, NpyAnswer
from cospace_app.routes.models.npy_body import NpyBody
from cospace_core.data.table import float_type
from cospace_core.model.fitted import Model
from cospace_core.model.queries.options import TransformOptions
from cospace_core.model.queries.transform import in_fitted_order, output_columns, transform
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

router = APIRouter()

_BINARY_TYPES = (NPY, "application/octet-stream")
# While one piece is written or waits for the interpreter, the other keeps the cores busy.
_PIECES_AT_ONCE = 2
_ForNpy = Annotated[str | None, Query(description="With an `.npy` body.")]
_FirstRow = Annotated[
    int, Query(ge=0, le=2**40, description="Errors count the rows of an `.npy` body from this.")
]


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
    responses={200: {"model": Transformed, "content": {NPY: BINARY}}},
    openapi_extra=json_body(TransformRequest, {NPY: BINARY}),
)
async def transform_rows(
    model: str,
    request: Request,
    context: Context,
    view: _ForNpy = None,
    to: _ForNpy = None,
    first_row: _FirstRow = 0,
) -> Response:
    """Rows in the common space, or in view `to`'s own coordinates.

    An `.npy` body, or `Accept: application/x-npy`, gets `.npy` back.
    """
    in_query = {name: value for name, value in (("view", view), ("to", to)) if value is not None}
    if not request.headers.get("content-type", "").lower().startswith(_BINARY_TYPES):
        body = await read_json(request, TransformRequest)
        body = body.model_copy(update={"to": body.to or to})
        as_npy = NPY in request.headers.get("accept", "")
        heavy = isinstance(body.data, str) or 8 * body.data.rows * body.data.columns > LIGHT_BYTES
        answer = partial(_from_json, context, body=body, as_npy=as_npy)
        return await ask_model(request, model, answer, heavy)
    options = validate(in_query, TransformOptions)
    async with stream_body(request) as chunks:
        record = await context.offload(partial(find_model, request, model))
        loaded = await context.offload(partial(models_of(request).load, record))
        rows = await NpyBody.open(chunks)
        with answer_file(context) as file:
            dtype = float_type(rows.dtype)
            mapped = NpyAnswer(context, file, loaded, options, rows.shape, dtype, first_row)
            async with aclosing(rows.pieces(context, mapped.piece_rows)) as pieces:
                await _add_while_receiving(context, mapped, pieces)
            return tagged(mapped.response(), record)


def _from_json(service: Service, model: Model, body: TransformRequest, as_npy: bool) -> Response:
    rows = in_fitted_order(model, body.view, load_table(service.store, body.data, "data")).values
    if not as_npy:
        width = output_columns(model, body.view, rows.shape[1], body.to)
        check_limit(service, "max_reply_values", rows.shape[0] * width)
        return json_answer(service, {"data": transform(model, body.view, rows, body.to)})
    with answer_file(service) as file:
        answer = NpyAnswer(service, file, model, body, rows.shape, rows.dtype)
        for block in blocks(rows.shape[0], answer.piece_rows):
            answer.add(rows[block], block.start)
        return answer.response()


async def _add_while_receiving(
    service: Service, answer: NpyAnswer, pieces: AsyncIterator[Array]
) -> None:
    """A slot is held for one piece at a time, so a slow sender holds up nobody."""
    adding: list[asyncio.Future[None]] = []
    first = 0
    try:
        async for piece in pieces:
            if len(adding) == _PIECES_AT_ONCE:
                await adding.pop(0)
            add = partial(answer.add, piece, first)
            adding.append(asyncio.ensure_future(service.offload(add, answer.heavy)))
            first += len(piece)
        while adding:
            await adding.pop(0)
    finally:
        # After a fault, no thread may be left writing to a file that is about to close.
        await asyncio.gather(*adding, return_exceptions=True)
