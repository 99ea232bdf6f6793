"""One writer for each format, all streaming."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.rows import Rows
from cospace_app.exports.sink import Sink
from cospace_app.exports.spreadsheet import guard_formula
from cospace_core.data.table import Id
from cospace_core.numerics.arrays import Array

_ROW_GROUP_VALUES = 1 << 21
_VEC_BREAKS = re.compile(r"[ \t\r\n]|^$")


def export(rows: Rows, format: ExportFormat) -> Iterator[bytes]:
    return _WRITERS[format](rows)


def npy_header(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    header = io.BytesIO()
    fields = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def _npy(rows: Rows) -> Iterator[bytes]:
    yield npy_header(rows.shape, rows.dtype)
    yield from rows.raw()


def _json(rows: Rows) -> Iterator[bytes]:
    ids = b"" if rows.ids is None else b'"ids":' + orjson.dumps(list(rows.ids)) + b","
    if not rows.shape:
        yield b'{"data":' + json_digits(next(rows.pieces())[0])[2:-2] + b"}"
        return
    yield b"{" + ids + b'"data":['
    for index, (piece, _) in enumerate(rows.pieces()):
        yield (b"," if index else b"") + json_digits(piece.reshape(-1, *rows.shape[1:]))[1:-1]
    yield b"]}"


def _csv(rows: Rows) -> Iterator[bytes]:
    names = [f"d{column}" for column in range(rows.width)] if len(rows.shape) > 1 else ["value"]
    yield ",".join(names if rows.ids is None else ["id", *names]).encode() + b"\n"
    for piece, ids in rows.pieces():
        yield _lines(piece, None if ids is None else [_csv_cell(name) for name in ids], b",")


def _csv_cell(name: Id) -> str:
    if isinstance(name, int):
        return str(name)
    return '"' + guard_formula(name).replace('"', '""') + '"'


def _vec(rows: Rows) -> Iterator[bytes]:
    """The format has no quoting, so a space in an id becomes an underscore, as in word2vec."""
    yield f"{rows.shape[0] if rows.shape else 1} {rows.width}\n".encode()
    start = 0
    for piece, ids in rows.pieces():
        names = range(start, start + len(piece)) if ids is None else ids
        yield _lines(piece, [_VEC_BREAKS.sub("_", str(name)) for name in names], b" ")
        start += len(piece)


def _parquet(rows: Rows) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    numbered = rows.ids is not None and all(_fits_int64(name) for name in rows.ids)
    entry = pa.from_numpy_dtype(rows.dtype)
    fields = {} if rows.ids is None else {"id": pa.int64() if numbered else pa.string()}
    schema = pa.schema(fields | {"vector": pa.list_(entry, rows.width)})
    sink = Sink()
    with pq.ParquetWriter(sink, schema, use_dictionary=False, compression="none") as writer:
        for piece, ids in rows.pieces(_ROW_GROUP_VALUES):
            names = [] if ids is None else [list(ids) if numbered else list(map(str, ids))]
            vectors = pa.FixedSizeListArray.from_arrays(piece.ravel(), rows.width)
            writer.write_table(pa.table([*names, vectors], schema=schema))
            yield sink.drain()
    yield sink.drain()


def _fits_int64(name: Id) -> bool:
    return isinstance(name, int) and -(1 << 63) <= name < 1 << 63


def json_digits(piece: Array) -> bytes:
    """Nested lists of the shortest decimals that read back exactly, far faster than `savetxt`."""
    return orjson.dumps(piece, option=orjson.OPT_SERIALIZE_NUMPY)


def _lines(piece: Array, names: Sequence[str] | None, separator: bytes) -> bytes:
    lines = json_digits(piece)[2:-2].replace(b",", separator).split(b"]" + separator + b"[")
    if names is not None:
        lines = [name.encode() + separator + line for name, line in zip(names, lines, strict=True)]
    return b"\n".join(lines) + b"\n"


_WRITERS: dict[ExportFormat, Callable[[Rows], Iterator[bytes]]] = {
    "npy": _npy,
    "json": _json,
    "csv": _csv,
    "parquet": _parquet,
    "vec": _vec,
}
