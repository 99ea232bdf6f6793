"""From rows of text cells to a table. Text files and workbooks both end here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
import pyarrow.compute as pc

from cospace_app.readers.lines import Strings, contains
from cospace_app.readers.numerals import NumberParser
from cospace_app.readers.source import Source, quoted
from cospace_app.readers.tables.assembly import Assembly
from cospace_app.readers.tables.cells import Cells
from cospace_app.readers.tables.columns import Column, Roles, assign_roles
from cospace_app.readers.tables.footer import count_notes, count_totals
from cospace_app.readers.tables.head import COMMENT_MARKS, Row
from cospace_app.readers.tables.layout import find_layout
from cospace_app.readers.tables.vectors import VectorParser
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array

# The layout is judged from up to 100 rows, or as few as 8 wide ones.
_HEAD_BUDGET = 800
_ROW_COST = (8, 100)
_TAIL_ROWS = 12


@dataclass(frozen=True)
class _Block:
    cells: Cells
    first_row: int
    parser: NumberParser
    vectors: VectorParser

    def __len__(self) -> int:
        return len(self.cells)

    def entries(self, column: Column) -> Strings:
        return self.cells.pick([column.position])

    def numbers(self, columns: Sequence[Column]) -> Array:
        def place(index: int) -> str:
            row, at = divmod(index, len(columns))
            column = quoted(columns[at].name) if columns[at].name else columns[at].position
            return f"line {self.cells.lines[row]} (row {self.first_row + row}), column {column}"

        cells = self.cells.pick([column.position for column in columns])
        if columns and columns[0].kind == "vector":
            return self.vectors.matrix(cells, place)
        return self.parser.numbers(cells, place).reshape(len(self), len(columns))


def read_grid(source: Source, blocks: Iterator[Cells], mark: str | None = None) -> Table:
    blocks = (cells for cells in blocks if len(cells))
    if (first := next(blocks, None)) is None:
        raise source.error("empty_file", "is empty.")
    source.check_shape(0, int(first.counts.max()))
    layout = find_layout(source, _head(first))
    roles = assign_roles(source, layout.columns)
    numeric = [column.position for column in roles.values]
    assembly = Assembly(source, roles, untyped=True)
    parsers = NumberParser(source, mark or source.options.decimal), VectorParser(source)
    tail: list[Row] = []
    for cells, following in pairwise(chain([first[layout.start :]], blocks, [None])):
        assert cells is not None
        cells = _without_comments(cells, numeric)
        if following is None:
            cells, tail = _without_notes(source, cells, numeric, len(layout.columns))
        cells = cells[: assembly.room(len(cells))]
        _check_lengths(source, cells, roles)
        assembly.add(_Block(cells, assembly.rows, *parsers))
        if not assembly.room(1):
            break
    else:
        _finish(source, assembly, tail if numeric and not roles.pair else [], layout.promised)
    return _without_row_numbers(source, assembly.table(), roles)


def _rows(cells: Cells) -> list[Row]:
    return list(map(Row.of, cells.rows(), cells.lines.tolist()))


def _head(cells: Cells) -> list[Row]:
    """The first rows. Any number of comments may come before them."""
    cost = np.clip(cells.counts[:1000], *_ROW_COST)
    cost[_marked(cells[:1000])] = 1
    return _rows(cells[: int(np.searchsorted(np.cumsum(cost), _HEAD_BUDGET)) + 1])


def _marked(cells: Cells) -> Array:
    """The indices of rows that start like comments."""
    starts = cells.pick([0])
    marks = [mark for mark in COMMENT_MARKS if contains(starts, mark.encode())]
    found = [pc.starts_with(starts, mark).to_numpy(zero_copy_only=False) for mark in marks]
    return np.flatnonzero(np.any(found, axis=0))


def _without_comments(cells: Cells, numeric: list[int]) -> Cells:
    comments = [at for at in _marked(cells) if Row.of(cells.row(at), 0).is_comment(numeric)]
    return cells[np.delete(np.arange(len(cells)), comments)] if comments else cells


def _without_notes(
    source: Source, cells: Cells, numeric: list[int], width: int
) -> tuple[Cells, list[Row]]:
    """The cells less any footer, and their last few rows."""
    tail = _rows(cells[-_TAIL_ROWS:])
    if count := count_notes(tail, numeric, width):
        source.notes.append(f"Passed over the footer from line {tail[-count].line}.")
    return cells[: len(cells) - count], tail[: len(tail) - count]


def _check_lengths(source: Source, cells: Cells, roles: Roles) -> None:
    width = len(roles.columns)
    used = [column for column in roles.columns if column.kind != "empty"]
    # Cut at whitespace, a short row has shifted its cells, wherever the gap was.
    shifts = source.found.get("separator") == "space"
    needed = max(column.position for column in (used if shifts else roles.values + roles.pair)) + 1
    for at in np.flatnonzero((cells.counts < needed) | (cells.counts > width)):
        row = cells.row(at)
        if len(row) < needed or any(cell.strip() for cell in row[width:]):
            raise source.error(
                "ragged_rows",
                f"has {len(row)} cells on line {cells.lines[at]}, where {width} are expected. "
                "Correct that line, or set `separator` or `skip_rows`.",
            )


def _finish(source: Source, assembly: Assembly, tail: list[Row], promised: int | None) -> None:
    """The checks that need the end of the file."""
    if promised is not None and promised != assembly.rows:
        raise source.error(
            "ambiguous_file",
            f"starts with the count {promised}, but has {assembly.rows} rows. "
            "If none is missing, pass over that line with `skip_rows`.",
        )
    if tail and promised is None and (count := count_totals(source, tail, assembly.values())):
        assembly.drop_last(count)
        source.notes.append(f"Passed over the totals from line {tail[-count].line}.")


def _without_row_numbers(source: Source, table: Table, roles: Roles) -> Table:
    """Drop the index that pandas writes even without a header."""
    values, columns = table.values, roles.values
    assert isinstance(values, np.ndarray)
    if len(columns) < 3 or table.rows < 5 or source.options.id_column or columns[0].position > 0:
        return table
    # An edge list and the hop counts along a path can count up too.
    edges = len(columns) == 3 and columns[1].kind == "whole"
    square = table.rows == table.columns and not values.diagonal().any()
    if columns[0].name is not None or columns[0].kind != "whole" or edges or square:
        return table
    if values[0, 0] not in (0, 1) or (np.diff(values[:, 0]) != 1).any():
        return table
    source.found["ignore_columns"].insert(0, "0")
    source.notes.append("Column 0 only counts the rows; `id_column=none` keeps it as values.")
    return replace(table, values=np.ascontiguousarray(values[:, 1:]))
