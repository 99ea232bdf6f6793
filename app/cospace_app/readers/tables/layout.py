"""Finds where a table starts and what its columns hold, and refuses what it cannot be sure of."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any, TypeVar

from cospace_app.readers.columns import NUMERIC, Column, Kind, column_kind
from cospace_app.readers.roles import bulk_columns, plain_numbers
from cospace_app.readers.source import Source
from cospace_app.readers.tables.head import Head, Row
from cospace_app.readers.tables.header import Top, header_over_names, header_over_numbers
from cospace_app.readers.tables.lines import SPACE, Dialect, Record
from cospace_app.readers.tables.numerals import telling_mark

Entry = TypeVar("Entry")

# The layout is judged from up to 100 rows, or as few as 8 wide ones.
_HEAD_BUDGET = 800
_ROW_COST = (8, 100)
_SPLIT_DECIMALS = re.compile(r"(?:-?[0-9]++,[0-9]++,?)++")


@dataclass(frozen=True)
class Layout:
    """The data starts on `line`, and every row of it has numbers at the positions `numeric`.

    `promised` is the count that a first line gave. `found` and `notes` are for the report.
    """

    dialect: Dialect
    line: int
    columns: list[Column]
    bulk: list[Column]
    numeric: list[int]
    promised: int | None
    found: dict[str, Any]
    notes: list[str]


def find_layout(source: Source, dialect: Dialect, records: Iterable[Record]) -> Layout:
    rows = _first_rows(source, records)
    head = Head.of(rows, bool(source.options.pairs))
    promised = _promised_rows(rows[0], head.width)
    header, start = _find_top(source, head, promised is not None, dialect.separator == SPACE)
    if start == len(rows):
        raise source.error("empty_file", "has no rows of numbers below its header.")
    passed = [row for row in rows[:start] if row is not header and not row.marked]
    if promised is None:
        _refuse_passed_data(source, passed, rows[start], head.numeric)
    if header is None and head.numeric and dialect.separator == ",":
        _refuse_split_decimals(source, rows[start:])
        if passed and promised is None:
            _refuse_misfit_header(source, passed[-1], rows[start])
    columns = _columns(head, header, start)
    bulk = bulk_columns(source, columns)
    numbers = bulk if bulk and bulk[0].kind == "vector" else plain_numbers(source, columns)
    cells = (cell for column in bulk if column.kind == "real" for cell in column.sample)
    dialect = replace(dialect, decimal=dialect.decimal or telling_mark(cells))
    found = {
        "header": header is not None,
        "skip_rows": (header or rows[start]).line - 1,
        "separator": {"\t": "tab", SPACE: "space"}.get(dialect.separator or "", dialect.separator),
        "decimal": dialect.decimal,
    }
    lines = ", ".join(str(row.line) for row in passed)
    notes = [f"Lines passed over above the data: {lines}."] if passed else []
    numeric = [column.position for column in numbers]
    return Layout(dialect, rows[start].line, columns, bulk, numeric, promised, found, notes)


def _first_rows(source: Source, records: Iterable[Record]) -> list[Row]:
    """Up to a thousand comments may come before them."""
    rows, cost = [], 0
    for record in islice(records, 1000):
        source.check_shape(0, len(record[1]))
        rows.append(row := Row.of(record))
        cost += 1 if row.marked else min(max(len(row.cells), _ROW_COST[0]), _ROW_COST[1])
        if cost > _HEAD_BUDGET:
            break
    if not rows:
        raise source.error("empty_file", "has no rows, or none below `skip_rows`.")
    return rows


def _promised_rows(first: Row, width: int) -> int | None:
    """The count on a first line such as `215` or `215 3`."""
    counts = [int(cell) for cell in first.filled[:3] if cell.isdecimal() and len(cell) < 13]
    if not 0 < len(counts) == len(first.filled) < min(3, width) or not first.cells[0]:
        return None
    if len(counts) == 2 and (counts[1] not in (width, width - 1) or counts[0] < 2):
        return None
    return counts[0]


def _find_top(source: Source, head: Head, counted: bool, spaced: bool) -> Top:
    if not head.numeric:
        return header_over_names(source, head)
    start = head.first_data(int(counted))
    # In an xyz file, any text may follow the count.
    if counted and start == 1 < len(head.rows) - 1 and "text" in head.rows[1].kinds[1:]:
        start += head.rows[1].count(NUMERIC, head.numeric) < len(head.numeric)
    return header_over_numbers(source, head, int(counted), start, spaced)


def _refuse_passed_data(source: Source, passed: list[Row], first: Row, numeric: list[int]) -> None:
    """Rows as full as the data are titles only if they are few and hold no measurements."""
    full = [
        row for row in passed if len(row.filled) == len(first.filled) > 1 and not row.is_setting
    ]
    measured = [row for row in full if row.count({"real"}, numeric)]
    if measured or (len(full) > 2 and len(first.filled) > 2):
        raise source.error(
            "ambiguous_file",
            f"has a row on line {(measured or full)[0].line} that is neither a title nor all "
            "numbers. Correct it, or pass over it with `skip_rows`.",
        )


def _refuse_split_decimals(source: Source, body: list[Row]) -> None:
    """`-0,52` and `1,05` are decimals, since nobody writes whole numbers so."""
    if source.options.separator or not all(
        set(row.kinds) == {"whole"} and _SPLIT_DECIMALS.fullmatch(",".join(row.cells))
        for row in body
    ):
        return
    for row in body:
        if "-0" in row.cells[::2] or _zero_padded(row.cells[1::2]):
            raise source.error(
                "ambiguous_file",
                f"seems to have decimal commas on line {row.line}. Save it with semicolons between "
                "the cells, or set `separator`: ';' for one column, ',' for whole numbers.",
            )


def _refuse_misfit_header(source: Source, above: Row, first: Row) -> None:
    """A header of the wrong length shows that the cells were cut wrongly, as at decimal commas."""
    one_name = len(above.cells) == 1 and " " not in above.cells[0]
    suspect = len(above.filled) > 1 or (one_name and first.kinds == ["whole", "whole"])
    if suspect and above.line + 1 == first.line and not above.is_setting:
        raise source.error(
            "ambiguous_file",
            f"has {len(above.filled)} names on line {above.line} but {len(first.cells)} cells on "
            f"line {first.line}. If the commas are decimal marks, save it with semicolons, or set "
            f"`separator` to ';'. If line {above.line} is a title, set `skip_rows={above.line}`.",
        )


def _columns(head: Head, header: Row | None, start: int) -> list[Column]:
    width, numeric = head.width, set(head.numeric)
    body = [row for row in head.rows[start:] if not row.is_comment(head.numeric)]
    body = [row for row in body if len(row.cells) >= width] or head.rows[start:]
    samples = _by_column([row.cells for row in body], width, "")
    kinds = _by_column([row.kinds for row in body], width, "empty")
    titles = _titles(header, width, any(samples[-1]))
    unnamed = next((at for at in range(width) if titles[at] != ""), 0)
    columns = []
    for at, sample in enumerate(samples):
        kind: Kind = "text" if any(sample) else "empty"
        if at in numeric:
            kind = found if (found := column_kind(kinds[at])) in NUMERIC else "real"
        if set(kinds[at]) <= {"missing", "empty"} and (at or len(numeric) > 1):
            kind = "empty"
        if at == 0 and len(numeric) > 1 and _holds_names(kind, sample, unnamed > 0):
            kind = "text"
        is_index = at < unnamed and kind in ("whole", "text")
        is_index |= titles[at] == "" and sample[:5] in (tuple("01234"), tuple("12345"))
        # R calls the row numbers X when it reads its own file back.
        is_index |= titles[at] == "X" and sample[:5] == tuple("12345") and "Y" not in titles
        columns.append(Column.of(at, titles[at], kind, sample, is_index=is_index))
    return columns


def _by_column(rows: Sequence[Sequence[Entry]], width: int, gap: Entry) -> list[tuple[Entry, ...]]:
    columns = zip_longest([gap] * width, *rows, fillvalue=gap)
    return [column[1:] for column in islice(columns, width)]


def _titles(header: Row | None, width: int, last_filled: bool) -> list[str | None]:
    if header is None:
        return [None] * width
    # R leaves out the cell above the row names.
    corner = [""] if len(header.cells) == width - 1 and last_filled else []
    return [*corner, *header.cells, *[""] * width]


def _holds_names(kind: Kind, sample: Sequence[str], unnamed: bool) -> bool:
    """Whether a first column of numbers names the rows, as `007` or an index of times does."""
    return (kind == "whole" and _zero_padded(sample)) or (kind == "real" and unnamed)


def _zero_padded(sample: Sequence[str]) -> bool:
    return any(len(cell) > 1 and cell.startswith("0") for cell in sample)
