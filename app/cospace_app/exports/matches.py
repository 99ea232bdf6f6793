"""The table of matches as a file, a block of rows at a time."""

import csv
import io
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
from pydantic_core import to_json

from cospace_app.exports.sink import Sink
from cospace_app.exports.spreadsheet import guard_formula
from cospace_app.exports.writers import arrow_names, name_type
from cospace_core.matches import Matches
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

MatchFormat: TypeAlias = Literal["csv", "json", "parquet"]
_Tables: TypeAlias = Iterator[dict[str, list[Any]]]

_BLOCK_ROWS = 50_000


def export_matches(
    matches: Matches, format: MatchFormat, rows: Array | None = None, details: bool = False
) -> Iterator[bytes]:
    """These rows, or all. JSON is a list with an object for each row."""
    rows = np.arange(len(matches.partners)) if rows is None else rows
    cuts = blocks(max(1, len(rows)), _BLOCK_ROWS)
    tables = (matches.columns(rows[cut], details) for cut in cuts)
    if format == "parquet":
        return _parquet(tables, matches)
    return _csv(tables) if format == "csv" else _json(tables)


def _csv(tables: _Tables) -> Iterator[bytes]:
    for index, table in enumerate(tables):
        text = io.StringIO()
        # The default line ending also makes the writer quote both kinds of line break.
        writer = csv.writer(text)
        if index == 0:
            writer.writerow(table)
        cells = (
            [guard_formula(cell) if isinstance(cell, str) else cell for cell in column]
            for column in table.values()
        )
        writer.writerows(zip(*cells, strict=True))
        yield text.getvalue().encode()


def _json(tables: _Tables) -> Iterator[bytes]:
    for index, table in enumerate(tables):
        records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        yield (b"," if index else b"[") + to_json(records)[1:-1]
    yield b"]"


def _parquet(tables: _Tables, matches: Matches) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {}
    for side, view in (("source", matches.source), ("target", matches.target)):
        types[side], types[f"{side}_row"] = name_type(view.ids or ()), pa.int64()
        types[f"{side}_label"] = name_type(view.labels or ())

    def column(name: str, cells: list[Any]) -> Any:
        return arrow_names(cells, types[name]) if name in types else pa.array(cells, pa.float64())

    typed = (pa.table({name: column(name, it) for name, it in t.items()}) for t in tables)
    first, sink = next(typed), Sink()
    with pq.ParquetWriter(sink, first.schema) as writer:
        writer.write_table(first)
        for table in typed:
            yield sink.drain()
            writer.write_table(table)
    yield sink.drain()
