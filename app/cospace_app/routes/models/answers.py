"""The limits on a model's answers, and the two forms in which they leave."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

import numpy as np
from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from cospace_app.context import Service
from cospace_app.exports.writers import json_digits
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

Limit = Literal["max_query_pairs", "max_reply_values", "max_body_bytes"]

_CHUNK_BYTES = 1 << 21
_JSON_VALUES = 1 << 15
_ADVICE: dict[Limit, tuple[str, str]] = {
    "max_query_pairs": ("compare {} pairs of rows", "Send the rows in batches, as data"),
    "max_reply_values": ("answer {} values in JSON", "Ask for less, or for .npy from transform"),
    "max_body_bytes": ("answer {} bytes", "Send the rows in batches"),
}


def check_limit(service: Service, limit: Limit, amount: int) -> None:
    most = int(getattr(service.settings, limit))
    if amount > most:
        what, remedy = _ADVICE[limit]
        raise InputError(
            "too_large",
            f"This would {what.format(f'{amount:,}')}; the limit is {most:,}. {remedy}, or raise "
            f"COSPACE_{limit.upper()}.",
        )


def json_answer(fields: Mapping[str, object]) -> Response:
    """Arrays are written a piece at a time, so that other requests get their turn between."""

    def value(field: object) -> bytes:
        if not isinstance(field, np.ndarray):
            return to_json(field)
        cuts = blocks(len(field), max(1, _JSON_VALUES // field[0].size))
        pieces = (_dump(np.ascontiguousarray(field[cut]))[1:-1] for cut in cuts)
        return b"[" + b",".join(pieces) + b"]"

    members = (to_json(name) + b":" + value(field) for name, field in fields.items())
    return Response(b"{" + b",".join(members) + b"}", media_type="application/json")


def _dump(piece: Array) -> bytes:
    if piece.dtype == object:
        return to_json(piece.tolist())
    return json_digits(piece)


@contextmanager
def answer_file(service: Service) -> Iterator[IO[bytes]]:
    """A large answer goes to a nameless file first: memory stays flat, and a fault can be told.

    The file stays open for `file_answer`, unless the block fails.
    """
    folder = str(service.spool.folder)
    with ExitStack() as on_failure:
        yield on_failure.enter_context(SpooledTemporaryFile(_CHUNK_BYTES, dir=folder))
        on_failure.pop_all()


def file_answer(file: IO[bytes], media_type: str) -> Response:
    """Send what was written to the file, and close it."""
    size = file.seek(0, SEEK_END)

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    if size <= _CHUNK_BYTES:
        return Response(b"".join(chunks()), media_type=media_type)
    return StreamingResponse(chunks(), 200, {"Content-Length": str(size)}, media_type)
