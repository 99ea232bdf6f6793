"""Finds where a table starts among its first rows, and which of them names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cospace_app.readers.names import is_id_name, is_label_name
from cospace_app.readers.numerals import NUMERIC, Kind, kind_of
from cospace_app.readers.source import Source
from cospace_app.readers.tables.columns import Column, column_kind, names_a_pair
from cospace_app.readers.tables.numeric_header import numbers_name_columns

COMMENT_MARKS = ("#", "%", "//", "```")
_SPLIT_DECIMALS = re.compile(r"(?:-?[0-9]++,[0-9]++,?)++")


@dataclass(frozen=True)
class Row:
    cells: list[str]
    line: int

    @classmethod
    def of(cls, cells: list[str], line: int) -> "Row":
        return cls([cell.strip() for cell in cells], line)

    @cached_property
    def kinds(self) -> list[Kind]:
        return [kind_of(cell) for cell in self.cells]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def marked(self) -> bool:
        """Whether it starts like a comment, as the id `#1` also does."""
        return self.cells[0].startswith(COMMENT_MARKS) and self.kinds[0] != "missing"

    def count(self, kinds: frozenset[Kind] | set[Kind], positions: list[int]) -> int:
        own, size = self.kinds, len(self.cells)
        return sum(own[position] in kinds for position in positions if position < size)


@dataclass(frozen=True)
class Layout:
    """`start` indexes the first row of data. `promised` is the count that a first line gave."""

    start: int
    columns: list[Column]
    promised: int | None = None


def find_layout(source: Source, rows: list[Row]) -> Layout:
    width, numeric = _shape(source, rows)
    promised = _promised_rows(rows[0], width)
    top = 0 if promised is None else 1
    if numeric:
        start = _first_data(rows, top, width, numeric)
        # In an xyz file, any text may follow the count.
        if promised and start == 1 < len(rows) - 1 and "text" in rows[1].kinds[1:]:
            start += rows[1].count(NUMERIC, numeric) < len(numeric)
        header, start = _header_over_numbers(source, rows, top, start, width, numeric)
    else:
        header, start = _header_over_names(source, rows, width)
    body = [row for row in rows[start:] if len(row.cells) >= width and not is_comment(row, numeric)]
    if start == len(rows):
        raise source.error("empty_file", "has no rows of numbers below its header.")
    columns = _columns(header.cells if header else None, body or rows[start:], width, numeric)
    source.found.update(header=header is not None, skip_rows=(header or rows[start]).line - 1)
    if skipped := [row for row in rows[:start] if row is not header and not row.marked]:
        if promised is None:
            _refuse_skipped_data(source, skipped, rows[start], numeric)
        lines = ", ".join(str(row.line) for row in skipped)
        source.notes.append(f"Lines passed over above the data: {lines}.")
    return Layout(start, columns, promised)


def is_comment(row: Row, numeric: list[int]) -> bool:
    if not row.marked:
        return False
    if row.cells[0] in COMMENT_MARKS and len(row.cells) > 2 and not numeric:
        return True
    if not numeric:
        return len(row.cells) != 2 or row.cells[0].startswith("# ")
    return row.count(NUMERIC, numeric) < len(numeric)


def _shape(source: Source, rows: list[Row]) -> tuple[int, list[int]]:
    """The usual length of a row, and the positions that hold numbers."""
    plain = [row for row in rows if not row.marked]
    plain = plain if any(NUMERIC.intersection(row.kinds) for row in plain) else rows
    lengths: Counter[int] = Counter()
    for row in reversed(plain):
        # Rows of numbers count for most, so that many lines of title cannot outvote them.
        lengths[len(row.cells)] += 1 + 4 * sum(kind in NUMERIC for kind in row.kinds[:8])
    width = lengths.most_common(1)[0][0]
    full = [
        row for row in plain if len(row.cells) == width and len(row.filled) >= min(2, width - 1)
    ]
    numbered = [row.kinds for row in full if NUMERIC.intersection(row.kinds)]
    if 4 * len(numbered) < len(full) or (width == 2 and 2 * len(numbered) < len(full) - 1):
        return width, []
    kinds = [column_kind(column, at == 0) for at, column in enumerate(zip(*numbered, strict=True))]
    first = 2 if source.options.pairs and "text" in kinds[:2] else 0
    return width, [at for at, kind in enumerate(kinds) if kind in NUMERIC and at >= first]


def _promised_rows(first: Row, width: int) -> int | None:
    """The count on a first line such as `215` or `215 3`."""
    counts = [int(cell) for cell in first.filled[:3] if cell.isdecimal() and len(cell) < 13]
    if not 0 < len(counts) == len(first.filled) < min(3, width) or not first.cells[0]:
        return None
    if len(counts) == 2 and (counts[1] not in (width, width - 1) or counts[0] < 2):
        return None
    return counts[0]


def _first_data(rows: list[Row], top: int, width: int, numeric: list[int]) -> int:
    """The first whole row of numbers, or the first of the faulty ones just above it."""
    counts = [row.count(NUMERIC, numeric) * (not is_comment(row, numeric)) for row in rows[top:]]
    start = top + counts.index(max(counts)) if counts else top
    for above in reversed(range(top, start)):
        if not rows[above].marked:
            if not _is_faulty_data(rows[above], width, numeric):
                break
            start = above
    return start


def _is_faulty_data(row: Row, width: int, numeric: list[int]) -> bool:
    if _is_units(row, numeric):
        return False
    numbers = row.count(NUMERIC | {"missing"}, numeric)
    words = row.count({"text"}, numeric + list(range(width, len(row.cells))))
    return numbers > 0 and numbers >= words and not row.cells[0].endswith((":", "="))


def _header_over_numbers(
    source: Source, rows: list[Row], top: int, start: int, width: int, numeric: list[int]
) -> tuple[Row | None, int]:
    """The header, if there is one, and the index of the first row of data."""
    wanted = source.options.header
    above = [_uncommented(row) for row in rows[:start]]
    fitting = [at for at in range(top, start) if _fits(above[at], rows[start:], width, numeric)]
    if fitting and wanted is False:
        return None, next((at for at in fitting if not rows[at].marked), start)
    if fitting:
        # Group names above the header and units below it repeat themselves, and names do not.
        adjoining = [at for at in fitting if rows[at].line >= rows[fitting[-1]].line - 2]
        best = max(adjoining, key=lambda at: (not rows[at].marked, _merit(above[at])))
        below = range(best + 1, start)
        start = next((at for at in below if _is_blank_data(rows[at], numeric)), start)
        if above[best].count({"real"}, numeric) and not (wanted or rows[best].marked):
            return None, best
        second = rows[start]
        if not second.cells[0] and second.filled[:2] == ["0", "1"] and start + 1 < len(rows):
            # pandas gives each level of its column names a row.
            start += bool(rows[start + 1].cells[0])
        return above[best], start
    if start < len(rows) and wanted is not False:
        body = [row.cells for row in rows[start + 1 :] if len(row.cells) == width]
        if wanted or numbers_name_columns(source, rows[start].cells, rows[start].line, body):
            return rows[start], start + 1
    _refuse_split_decimals(source, rows[start:])
    if top < start < len(rows):
        _refuse_misfit(source, rows[start - 1], rows[start], width)
    return None, start


def _uncommented(row: Row) -> Row:
    """numpy writes its header as a comment."""
    if not row.marked or len(row.cells) == 1:
        return row
    first = row.cells[0].lstrip("#%/ ")
    return Row([first, *row.cells[1:]] if first else row.cells[1:], row.line)


def _fits(row: Row, body: list[Row], width: int, numeric: list[int]) -> bool:
    """Whether a row of text has a name for each column, or for each but the row names."""
    if len(row.filled) > width or 2 * len(row.filled) < len(numeric):
        return False
    if len(row.cells) >= width:
        return row.count({"text"}, numeric) > 0 and (len(row.filled) > 1 or len(numeric) == 1)
    full = [other for other in body if len(other.cells) >= width]
    if full and not any(other.cells[width - 1] for other in full):
        return len(row.cells) == width - 1
    names = [other.cells[0] for other in full]
    row_names = 0 not in numeric or (
        all(name.isdecimal() for name in names) and len(set(names)) == len(names)
    )
    if width == 2 and 0 in numeric:
        return False
    return len(row.cells) == width - 1 and row_names and row.line + 1 == body[0].line


def _merit(row: Row) -> tuple[bool, int]:
    known = any(is_id_name(cell) or is_label_name(cell) for cell in row.filled[:50])
    return known, len(set(row.filled))


def _is_units(row: Row, numeric: list[int]) -> bool:
    """Whether it has words or dashes where the numbers belong, and is not one row's gaps."""
    dashes = sum(cell == "-" for cell in row.cells)
    if row.count(NUMERIC, numeric) or row.count({"missing"}, numeric) > dashes:
        return False
    named = row.kinds[0] == "text" and 0 not in numeric
    return row.count({"text"}, numeric) > 1 if named else bool(dashes or "text" in row.kinds)


def _is_blank_data(row: Row, numeric: list[int]) -> bool:
    """Below the header, a row with no numbers is a fault to report, or else units or a rule."""
    return not (_is_units(row, numeric) or row.marked or row.cells[0].startswith(("--", "==")))


def _refuse_skipped_data(
    source: Source, skipped: list[Row], first: Row, numeric: list[int]
) -> None:
    """Rows as full as the data are titles only if they are few and hold no measurements."""
    full = [row for row in skipped if len(row.filled) == len(first.filled) > 1]
    full = [row for row in full if not row.cells[0].endswith((":", "="))]
    measured = [row for row in full if row.count({"real"}, numeric)]
    if measured or (len(full) > 2 and len(first.filled) > 2):
        raise source.error(
            "ambiguous_file",
            f"has a row on line {(measured or full)[0].line} that is neither a title nor all "
            "numbers. Correct it, or pass over it with `skip_rows`.",
        )


def _refuse_split_decimals(source: Source, body: list[Row]) -> None:
    """`-0,52` and `1,05` are decimals, since nobody writes whole numbers so."""
    if source.found.get("separator") != "," or source.options.separator:
        return
    if not all(_SPLIT_DECIMALS.fullmatch(",".join(row.cells)) for row in body):
        return
    for row in body:
        if "-0" in row.cells[::2] or _zero_padded(row.cells[1::2]):
            raise source.error(
                "ambiguous_file",
                f"seems to have decimal commas on line {row.line}. Save it with semicolons between "
                "the cells, or set `separator`: ';' for one column, ',' if these are whole numbers.",
            )


def _refuse_misfit(source: Source, above: Row, first: Row, width: int) -> None:
    """A header of the wrong length shows that the cells were cut wrongly, as at decimal commas."""
    if above.marked or above.line + 1 < first.line or source.found.get("separator") != ",":
        return
    split_decimals = len(above.cells) == 1 and first.kinds == ["whole", "whole"]
    if len(above.filled) > 1 or (split_decimals and " " not in above.cells[0]):
        raise source.error(
            "ambiguous_file",
            f"has {len(above.filled)} names on line {above.line} but {width} cells on line "
            f"{first.line}. If the commas are decimal marks, save it with semicolons, or set "
            f"`separator` to ';'. If line {above.line} is a title, set `skip_rows={above.line}`.",
        )


def _header_over_names(source: Source, rows: list[Row], width: int) -> tuple[Row | None, int]:
    """Among names alone, only words like `source` and `target` give a header away."""
    full = (at for at, row in enumerate(rows) if len(row.filled) >= min(2, width))
    start = next((at for at in full if not is_comment(rows[at], [])), 0)
    if len(rows[start].cells) != width:
        # A title stands apart from the table; a first row of the wrong length does not.
        apart = range(start + 1, min(start + 6, len(rows)))
        start = next((at for at in apart if rows[at].line > rows[at - 1].line + 1), start)
    wanted = source.options.header
    names = rows[start].filled
    # In `node1,node2` over `node2,node3`, the first line is an edge.
    recur = any(set(names) & set(row.filled) for row in rows[start + 1 :])
    if wanted or (wanted is None and not recur and (names_a_pair(names) or names == ["u", "v"])):
        return rows[start], start + 1
    return None, start


def _columns(
    names: list[str] | None, body: list[Row], width: int, numeric: list[int]
) -> list[Column]:
    cells = list(
        zip(*(row.cells[:width] + [""] * (width - len(row.cells)) for row in body), strict=True)
    )
    if names is not None and len(names) == width - 1 and any(cells[-1]):
        names = ["", *names]
    titles: list[str | None] = [None] * width if names is None else [*names, *[""] * width]
    whole = [row.kinds for row in body if len(row.kinds) >= width] or [["real"] * width]
    kinds = dict(zip(range(width), zip(*whole, strict=False), strict=False))
    numbers = set(numeric)
    unnamed = next((at for at in range(width) if titles[at] != ""), 0)
    columns = []
    for at, sample in enumerate(cells):
        kind = column_kind(kinds[at]) if at in numbers else "text" if any(sample) else "empty"
        if at in numbers and kind not in NUMERIC:
            kind = "real"
        if at == 0 and kind == "whole" and len(numbers) > 1 and _zero_padded(sample):
            kind = "text"
        if at == 0 and titles[0] == "" and kind == "real" and len(numbers) > 1:
            kind = "text"
        is_index = at < unnamed and kind in ("whole", "text")
        columns.append(Column(at, titles[at], kind, sample, is_index))
    return columns


def _zero_padded(sample: Sequence[str]) -> bool:
    return any(len(cell) > 1 and cell.startswith("0") for cell in sample)
