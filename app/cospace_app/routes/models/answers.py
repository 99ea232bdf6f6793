"""The limits on a model's answers, and the two forms in which they leave."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

import numpy as np
from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from cospace_app.context import Service
from cospace_app.exports.writers import json_digits
from cospace_core.data.table import Id, Table
from cospace_core.errors import InputError
from cospace_core.model.fitted import Model
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

Limit = Literal["max_query_pairs", "max_reply_values", "max_body_bytes"]

_CHUNK_BYTES = 1 << 21
_JSON_VALUES = 1 << 15
_JSON_NAMES = 1 << 8
# No number takes more in JSON, so only long ids and labels can pass this.
_BYTES_A_VALUE = 26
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


def check_embedded(service: Service, model: Model, view: str, table: Table, field: str) -> None:
    """Sparse or narrow rows can be far larger in the common space than they came."""
    fitted, values = model.views[view], table.values
    width = max(fitted.embedding.shape[1], table.columns if fitted.map.imputer else 0)
    growth = table.rows * width - 2 * values.size
    if growth > (most := service.settings.max_reply_values):
        raise InputError(
            "too_large",
            f"In the common space, {field} would grow by {growth:,} values; the limit is {most:,}. "
            "Send the rows in batches, or raise COSPACE_MAX_REPLY_VALUES.",
        )


@dataclass(frozen=True)
class Names:
    """`names[index]` for each of `indices`, which are looked up only as they are written."""

    names: Sequence[Id]
    indices: Array


def json_answer(service: Service, fields: Mapping[str, object]) -> Response:
    """Written a piece at a time, so memory stays flat and other requests get their turn between."""
    most = _BYTES_A_VALUE * service.settings.max_reply_values
    with answer_file(service) as file:
        for place, (name, field) in enumerate(fields.items()):
            file.write((b"," if place else b"{") + to_json(name) + b":")
            for piece in _pieces(field):
                file.write(piece)
                if file.tell() > most:
                    raise InputError(
                        "too_large",
                        f"With its ids or labels, this answer passes {most:,} bytes. Ask for "
                        "less, or raise COSPACE_MAX_REPLY_VALUES.",
                    )
        file.write(b"}")
        return file_answer(file, "application/json")


def _pieces(field: object) -> Iterator[bytes]:
    if not isinstance(field, np.ndarray | Names):
        yield to_json(field)
        return
    array, size = (
        (field.indices, _JSON_NAMES) if isinstance(field, Names) else (field, _JSON_VALUES)
    )
    yield b"["
    for cut in blocks(len(array), max(1, size // max(array[:1].size, 1))):
        piece = np.ascontiguousarray(array[cut])
        text = (
            to_json(_named(field.names, piece)) if isinstance(field, Names) else json_digits(piece)
        )
        yield (b"," if cut.start else b"") + text[1:-1]
    yield b"]"


def _named(names: Sequence[Id], indices: Array) -> list[Id] | list[list[Id]]:
    if indices.ndim == 1:
        return [names[index] for index in indices.tolist()]
    return [[names[index] for index in row] for row in indices.tolist()]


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
