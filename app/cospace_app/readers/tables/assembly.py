"""Gathers batches of rows into a table. Text, workbooks, JSON and Arrow all end here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.exports.spreadsheet import unguard_formula
from cospace_app.readers.annotation import annotate
from cospace_app.readers.columns import Column, column_kind, kind_of
from cospace_app.readers.roles import assign_roles
from cospace_app.readers.source import Reading, Source, quoted
from cospace_app.readers.tables.lines import Dialect, Record
from cospace_app.readers.tables.numerals import parse_numbers, parse_vectors
from cospace_core.numerics.arrays import Array

# Gives the first rows of the columns at some positions, one after another, joined if they can be.
Pick: TypeAlias = Callable[[list[int], int], list[Any]]


@dataclass(frozen=True)
class Batch:
    """Some consecutive rows. `lines` are their line numbers, if the file has lines."""

    rows: int
    pick: Pick
    lines: Array | None = None

    @classmethod
    def of_columns(
        cls, arrays: Any, lines: Array | None = None, rows: int | None = None
    ) -> "Batch":
        def pick(positions: list[int], rows: int) -> list[Any]:
            parts = [arrays[at] for at in positions]
            parts = parts if len(parts[0]) == rows else [part[:rows] for part in parts]
            alike = len(parts) > 1 and len({part.type for part in parts}) == 1
            return [pa.concat_arrays(parts)] if alike else parts

        return cls(len(arrays[0]) if rows is None else rows, pick, lines)

    @classmethod
    def of_records(cls, records: list[Record], width: int) -> "Batch":
        rows = (row if len(row) == width else [*row, *[""] * width][:width] for _, row in records)
        flat = pa.array(list(chain.from_iterable(rows)), pa.string())
        return cls.of_cells(flat, width, np.array([line for line, _ in records]))

    @classmethod
    def of_cells(cls, flat: Any, width: int, lines: Array) -> "Batch":
        """One flat array of cells, row after row, is as quick to convert wide as tall."""

        def pick(positions: list[int], rows: int) -> list[Any]:
            return [flat.take(np.add.outer(positions, np.arange(rows) * width).ravel())]

        return cls(len(lines), pick, lines)


@dataclass(frozen=True)
class Gathered:
    """The values of the `bulk` columns, and the other columns as they are written."""

    bulk: Sequence[Column]
    values: Array
    kept: dict[int, Any]
    lines: Array | None


def gather(
    source: Source,
    dialect: Dialect,
    columns: Sequence[Column],
    bulk: Sequence[Column],
    batches: Iterable[Batch],
    dtype: Any = None,
    expected_rows: int = 0,
) -> Gathered:
    parsed = {column.position for column in bulk}
    others = [
        it for it in columns if it.position not in parsed and it.kind not in ("vector", "nested")
    ]
    kept: dict[int, list[Any]] = {column.position: [] for column in others}
    width = sum(column.width for column in bulk)
    rows, kept_bytes, lines = 0, 0, []
    for batch in filter(lambda batch: batch.rows, batches):
        batch = replace(batch, rows=source.rows_wanted(rows + batch.rows) - rows)
        source.check_shape(rows + batch.rows, width)
        block = _numbers(source, dialect, batch, bulk, rows)
        if not rows:
            values = np.empty((source.rows_wanted(expected_rows), width), dtype or block.dtype)
        if rows + batch.rows > len(values):
            # It grows in place. Keeping the blocks and joining them would take twice the memory.
            values.resize((rows + batch.rows, width), refcheck=False)
        with np.errstate(over="ignore"):
            values[rows : rows + batch.rows] = block
        for position, chunks in kept.items():
            chunks += batch.pick([position], batch.rows)
            kept_bytes += chunks[-1].nbytes
        source.check_bytes(values.nbytes + kept_bytes)
        rows += batch.rows
        lines += [] if batch.lines is None else [batch.lines]
        if rows == source.options.row_limit:
            break
    if not rows:
        raise source.error("empty_file", "has no rows of numbers.")
    whole = {position: _joined(chunks) for position, chunks in kept.items()}
    return Gathered(bulk, values[:rows], whole, np.concatenate(lines) if lines else None)


def assemble(
    source: Source, dialect: Dialect, columns: Sequence[Column], gathered: Gathered
) -> Reading:
    bulk, values, kept = gathered.bulk, gathered.values, gathered.kept
    rest = Batch.of_columns(kept, gathered.lines, len(values))

    def cells(column: Column) -> Any:
        if column.position not in kept:
            complaint = f"cannot use column {quoted(column.title)} in that role."
            raise source.error("bad_read_option", complaint)
        return rest.pick([column.position], rest.rows)[0]

    @cache
    def entries(column: Column) -> list[Any]:
        return list(cells(column).to_pylist()) if column.typed else _tidy_names(cells(column))

    def numbers(column: Column) -> Array:
        cells(column)
        return _numbers(source, dialect, rest, [column], 0)[:, 0]

    columns = [
        _judged(it, cells(it)) if it.kind == "empty" and it not in bulk else it for it in columns
    ]
    roles = assign_roles(source, columns, bulk, entries)
    if list(roles.values) != list(bulk):
        at = {column.position: index for index, column in enumerate(bulk)}
        late = [column for column in roles.values if column.position not in at]
        at |= {column.position: index for index, column in enumerate(late, len(bulk))}
        values = np.hstack([values, _numbers(source, dialect, rest, late, 0)]) if late else values
        values = values.take([at[column.position] for column in roles.values], axis=1)
    return annotate(source, columns, roles, values, entries, numbers)


def _numbers(
    source: Source, dialect: Dialect, batch: Batch, columns: Sequence[Column], first_row: int
) -> Array:
    def place(index: int) -> str:
        at, row = divmod(done + index, batch.rows)
        title = quoted(columns[at].name) if columns[at].name else columns[at].position
        if batch.lines is None:
            return f"row {first_row + row} (counting from 0), column {title}"
        return f"line {batch.lines[row]} (row {first_row + row}), column {title}"

    done, parts = 0, []
    if not columns:
        return np.empty((batch.rows, 0))
    for cells in batch.pick([column.position for column in columns], batch.rows):
        try:
            if columns[0].kind == "vector":
                return parse_vectors(source, cells, columns[0], place)
            parts.append(parse_numbers(source, cells, dialect, place))
        except pa.ArrowException as error:
            complaint = f"has {quoted(cells.type)} where numbers belong, from {place(0)} on."
            raise source.error("not_a_number", complaint) from error
        done += len(cells)
    return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(-1, batch.rows).T


def _joined(chunks: list[Any]) -> Any:
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [chunk.cast(pa.string()) for chunk in chunks]
    return pa.concat_arrays(chunks)


def _judged(column: Column, cells: Any) -> Column:
    """A column whose first rows were empty, judged by the rest."""
    distinct = [str(entry) for entry in pc.unique(cells).drop_null()[:100].to_pylist()]
    kinds = [kind for kind in map(kind_of, distinct) if kind != "missing"]
    kind = column_kind(kinds)
    if kind == "vector":  # too late to read, so it is weighed against what was read
        return Column.of(column.position, column.name, "nested", list(filter(None, distinct)))
    return replace(column, kind=kind)


def _tidy_names(entries: Any) -> list[str]:
    """Names without stray spaces, split accents or formula guards.

    Names that only such details tell apart, as among tokens, stay as they are.
    """
    written: list[str] = entries.to_pylist()
    bare = pc.ascii_trim(entries, " \t\n'").equals(entries)
    if bare and pc.all(pc.string_is_ascii(entries)).as_py():
        return written
    tidy = [normalize("NFC", name.strip() or name.strip(" ")) for name in written]
    # Names that repeat are classes, whose spellings are one.
    distinct = len(set(tidy)) == len(set(written)) or 2 * len(set(written)) < len(written)
    return list(map(unguard_formula, tidy if distinct else written))
