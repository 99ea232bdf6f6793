"""One writer for each format, all streaming."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.rows import Rows
from cospace_app.exports.sink import Sink
from cospace_app.exports.spreadsheet import guard_formula
from cospace_core.data.table import Label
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
    names = b"".join(
        b'"%bs":%b,' % (key.encode(), _json_names(it)) for key, it in rows.names.items()
    )
    if not rows.shape:
        yield b'{"data":' + json_digits(next(rows.pieces())[0])[2:-2] + b"}"
        return
    yield b"{" + names + b'"data":['
    for index, (piece, _) in enumerate(rows.pieces()):
        yield (b"," if index else b"") + json_digits(piece.reshape(-1, *rows.shape[1:]))[1:-1]
    yield b"]}"


def _jsonl(rows: Rows) -> Iterator[bytes]:
    for piece, span in rows.pieces():
        columns = [[(key, name) for name in names[span]] for key, names in rows.names.items()]
        records = zip(*columns, (("vector", vector) for vector in piece), strict=True)
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
        yield b"".join(
            orjson.dumps({key: _json_name(it) for key, it in record}, option=options)
            for record in records
        )


def _json_names(names: Sequence[Label]) -> bytes:
    return orjson.dumps(list(map(_json_name, names)))


def _json_name(name: Any) -> Any:
    """JSON allows integers of any length, though orjson writes only those of 64 bits."""
    return orjson.Fragment(str(name)) if type(name) is int and not _fits_int64(name) else name


def _csv(rows: Rows) -> Iterator[bytes]:
    titles = [f"d{column}" for column in range(rows.width)] if len(rows.shape) > 1 else ["value"]
    yield ",".join([*rows.names, *titles]).encode() + b"\n"
    for piece, span in rows.pieces():
        cells = zip(*(map(_csv_cell, names[span]) for names in rows.names.values()), strict=True)
        yield _lines(piece, list(map(",".join, cells)) or None, b",")


def _csv_cell(name: Label) -> str:
    if not isinstance(name, str):
        return "" if name is None else str(name)
    return '"' + guard_formula(name).replace('"', '""') + '"'


def _vec(rows: Rows) -> Iterator[bytes]:
    """The format has no quoting, so a space in an id becomes an underscore, as in word2vec."""
    yield f"{rows.shape[0] if rows.shape else 1} {rows.width}\n".encode()
    for piece, span in rows.pieces():
        names = range(span.start, span.stop) if rows.ids is None else rows.ids[span]
        yield _lines(piece, [_VEC_BREAKS.sub("_", str(name)) for name in names], b" ")


def _parquet(rows: Rows) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {title: arrow_names(names, name_type(names)) for title, names in rows.names.items()}
    vector = pa.list_(pa.from_numpy_dtype(rows.dtype), rows.width)
    schema = pa.schema({title: it.type for title, it in columns.items()} | {"vector": vector})
    sink = Sink()
    with pq.ParquetWriter(sink, schema, use_dictionary=False, compression="none") as writer:
        for piece, span in rows.pieces(_ROW_GROUP_VALUES):
            vectors = pa.FixedSizeListArray.from_arrays(piece.ravel(), rows.width)
            names = [names[span] for names in columns.values()]
            writer.write_table(pa.table([*names, vectors], schema=schema))
            yield sink.drain()
    yield sink.drain()


def name_type(names: Iterable[Label]) -> Any:
    """An Arrow column has one type, so ids or labels are text unless all are whole numbers."""
    import pyarrow as pa

    return pa.int64() if all(name is None or _fits_int64(name) for name in names) else pa.string()


def arrow_names(names: Sequence[Label], kind: Any) -> Any:
    import pyarrow as pa

    text = kind == pa.string()
    return pa.array([None if it is None else str(it) for it in names] if text else names, kind)


def _fits_int64(name: Label) -> bool:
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
    "jsonl": _jsonl,
    "csv": _csv,
    "parquet": _parquet,
    "vec": _vec,
}
