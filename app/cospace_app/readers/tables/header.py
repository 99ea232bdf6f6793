"""Finds the row that names a table's columns."""

from typing import NamedTuple

from cospace_app.readers.names import are_ends, is_id_name, is_label_name
from cospace_app.readers.source import Source
from cospace_app.readers.tables.head import Head, Row
from cospace_app.readers.tables.numeric_header import numbers_name_columns


class Top(NamedTuple):
    """The header, if there is one, and the index of the first row of data."""

    header: Row | None
    start: int


def header_over_numbers(source: Source, head: Head, top: int, start: int, spaced: bool) -> Top:
    """Look from row `top` down to `start`, the first that has numbers."""
    rows, wanted = head.rows, source.options.header
    fitting = [at for at in range(top, start) if _fits(_uncommented(rows[at]), head, start)]
    if fitting and wanted is False:
        return Top(None, next((at for at in fitting if not rows[at].marked), start))
    if fitting:
        # Group names above the header and units below it repeat themselves, and names do not.
        adjoining = [at for at in fitting if rows[at].line >= rows[fitting[-1]].line - 2]
        best = max(adjoining, key=lambda at: _merit(rows[at]))
        if rows[best].count({"real"}, head.numeric) and not (wanted or rows[best].marked):
            return Top(None, best)
        return Top(_uncommented(rows[best]), _start_below(head, best, start))
    if start < len(rows) and wanted is not False:
        body = [row.cells for row in rows[start + 1 :] if len(row.cells) == head.width]
        if wanted or numbers_name_columns(
            source, rows[start].cells, rows[start].line, body, spaced
        ):
            return Top(rows[start], start + 1)
    return Top(None, start)


def header_over_names(source: Source, head: Head) -> Top:
    """Among names alone, only words like `source` and `target` give a header away."""
    rows, wanted = head.rows, source.options.header
    full = (at for at, row in enumerate(rows) if len(row.filled) >= min(2, head.width))
    start = next((at for at in full if not rows[at].is_comment([])), 0)
    if len(rows[start].cells) != head.width:
        # A title stands apart from the table; a first row of the wrong length does not.
        apart = range(start + 1, min(start + 6, len(rows)))
        start = next((at for at in apart if rows[at].line > rows[at - 1].line + 1), start)
    names = rows[start].filled
    # In `node1,node2` over `node2,node3`, the first line is an edge.
    recur = any(set(names) & set(row.filled) for row in rows[start + 1 :])
    # Three or more columns of text are a table of categories, and those have a header.
    titles = len(names) > 2 and len(rows) > start + 1
    titles = titles or names == ["u", "v"] or are_ends(*[*names, "", ""][:2])
    if wanted or (wanted is None and not recur and titles):
        return Top(rows[start], start + 1)
    return Top(None, start)


def _uncommented(row: Row) -> Row:
    """numpy writes its header as a comment."""
    if not row.marked or len(row.cells) == 1:
        return row
    first = row.cells[0].lstrip("#%/ ")
    return Row([first, *row.cells[1:]] if first else row.cells[1:], row.line)


def _fits(row: Row, head: Head, start: int) -> bool:
    """Whether a row of text has a name for each column, or for each but the row names."""
    width, numeric = head.width, head.numeric
    if len(row.filled) > width or 2 * len(row.filled) < len(numeric):
        return False
    if len(row.cells) >= width:
        return row.count({"text"}, numeric) > 0 and (len(row.filled) > 1 or len(numeric) == 1)
    if len(row.cells) < width - 1:
        return False
    body = [other for other in head.rows[start:] if len(other.cells) >= width]
    if body and not any(other.cells[width - 1] for other in body):
        return True
    names = [other.cells[0] for other in body]
    numbered = width > 2 and all(map(str.isdecimal, names)) and len(set(names)) == len(names)
    return (0 not in numeric or numbered) and row.line + 1 == head.rows[start].line


def _merit(row: Row) -> tuple[bool, bool, int]:
    known = any(is_id_name(cell) or is_label_name(cell) for cell in row.filled[:50])
    return not row.marked, known, len(set(row.filled))


def _start_below(head: Head, header: int, start: int) -> int:
    """Units and rules are passed over. Any other row is data, even if it has no numbers."""
    for at in range(header + 1, start):
        row = head.rows[at]
        if not (row.is_units(head.numeric) or row.marked or row.cells[0].startswith(("--", "=="))):
            return at
    # pandas gives each level of its column names a row.
    level = ["", *map(str, range(head.width - 1))]
    return start + (head.width > 2 and head.rows[start].cells == level)
