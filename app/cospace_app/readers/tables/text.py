"""Text tables, whatever parts their cells."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from statistics import median_low
from typing import NamedTuple

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.readers.columns import NUMERIC, kind_of
from cospace_app.readers.source import Reading, Source, quoted
from cospace_app.readers.tables.assembly import Batch
from cospace_app.readers.tables.footer import TAIL_ROWS
from cospace_app.readers.tables.grid import read_grid
from cospace_app.readers.tables.layout import Layout, find_layout
from cospace_app.readers.tables.lines import (
    SPACE,
    Dialect,
    Lines,
    Record,
    open_text,
    parse_regular,
    records,
    split_line,
    split_regular,
)

# What Excel and Windows write. More candidates would misname files that have few accents.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030"),
)
# In order of preference: a comma or a space is the likeliest to stand inside a cell.
_SEPARATORS = ("\t", ";", "|", ",", SPACE)
_SEPARATOR_NAMES = {"tab": "\t", "space": SPACE, "whitespace": SPACE, "\\t": "\t"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\w])"?\W*')
_NETWORKX_DATA = re.compile(r"(?m) \{(?:'weight': ([^,}]+))?\}$")
_NOT_DATA = r"^\s*$|^(#|%|//|```)"
_SAMPLE_LINES = 200
_SAMPLE_RECORDS = 12
_SAMPLE_CELLS = 50


class _Trial(NamedTuple):
    """The share of rows of the usual length, and the characters a row has outside numbers."""

    steadiness: float
    leftover: int
    finds_numbers: bool


def read_text_table(source: Source) -> Reading:
    encoding = source.options.encoding or _detect_encoding(source)
    with open_text(source, encoding) as file:
        lines = Lines(source, file)
        lines.skip(source.options.skip_rows or 0)
        lines.put_back(lines.block())
        if hint := _EXCEL_HINT.fullmatch(lines.pending[0]):
            lines.skip(1)
        sample = [line for line in islice(lines.pending, _SAMPLE_LINES) if line.strip()]
        graph = bool(sample and _NETWORKX_DATA.search(sample[-1]))
        if graph:
            lines.put_back(_unwrap_weights(lines.block()))
            sample = list(map(_unwrap_weights, sample))
        separator = _given_separator(source) or (hint and hint[1]) or _find_separator(sample)
        dialect = Dialect(separator, source.options.decimal)
        layout = find_layout(source, dialect, records(source, lines, separator))
    with open_text(source, encoding) as file:
        blocks = _blocks(source, Lines(source, file), layout, graph)
        return read_grid(source, layout, blocks).adding(encoding=encoding.lower())


def _detect_encoding(source: Source) -> str:
    size = 1 << 21 if source.options.row_limit else 1 << 24
    # Bytes beyond `max_bytes` tell chardet that a character cut at the end is no fault.
    found = chardet.detect(source.start(size + 4), max_bytes=size, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        complaint = "is not text, or any known format. Set `format` or `encoding`."
        raise source.error("unsupported_format", complaint)
    return found["encoding"]


def _unwrap_weights(text: str) -> str:
    return _NETWORKX_DATA.sub(r" \1", text)


def _blocks(
    source: Source, lines: Lines, layout: Layout, graph: bool
) -> Iterator[tuple[Batch | list[Record], bool]]:
    """Arrow parses each regular block. The others, and any footer, are cut line by line."""
    lines.skip(layout.line - 1)
    while lines.pending or not lines.ended:
        first, text = lines.number, _unwrap_weights(lines.block()) if graph else lines.block()
        body, *tail = text.rsplit("\n", 2 * TAIL_ROWS if lines.ended else 0)
        batch = _regular_batch(body, first, layout) if tail or not lines.ended else None
        if batch:
            yield batch, False
        if tail or not batch:
            lines.put_back("\n".join(tail) if batch else text)
            found = list(records(source, lines, layout.dialect.separator or SPACE, block=True))
            yield found, lines.ended and not lines.pending


def _regular_batch(text: str, first: int, layout: Layout) -> Batch | None:
    """The block's rows, if each line is one whole row of data."""
    dialect, width = layout.dialect, len(layout.columns)
    types = {column.position: pa.float64() for column in layout.bulk if column.kind != "vector"}
    # Beside semicolons, a point may set off thousands.
    doubtful = dialect == Dialect(";") and "." in text
    if not doubtful and (columns := parse_regular(text, width, types, dialect)):
        batch = Batch.of_columns(columns, first + np.arange(len(columns[0])))
    elif cells := split_regular(text, width, dialect):
        batch = Batch.of_cells(cells, width, first + np.arange(len(cells) // width))
    else:
        return None
    # Comments and empty rows show in the first column.
    [starts] = batch.pick([0], batch.rows)
    if written := pa.types.is_string(starts.type):
        # Most cells start with a letter or a digit, which is far quicker to see.
        starts = starts.filter(pc.less(starts, "0"))
    odd = pc.match_substring_regex(starts, _NOT_DATA) if written else starts.is_null()
    return None if pc.any(odd).as_py() else batch


def _given_separator(source: Source) -> str | None:
    if not (given := source.options.separator):
        return None
    separator = _SEPARATOR_NAMES.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n\0':
        complaint = f"cannot be cut at {quoted(given)}: `separator` is one character, tab or space."
        raise source.error("bad_read_option", complaint)
    return separator


def _find_separator(sample: list[str]) -> str:
    """Of those that give rows of equal length, the one that leaves the least outside numbers."""
    sample = [line for line in sample if not line.startswith("#")] or sample
    text = "\n".join(sample)
    present = [separator for separator in _SEPARATORS if separator in text]
    if len(present) < 2:
        return present[0] if present else SPACE
    for separator in present[:-1] if SPACE in present else present:
        # Several names that fit every row settle it, whatever else stands inside the cells.
        rows = [split_line(line, (), separator) for line in sample[:_SAMPLE_RECORDS]]
        names = len(rows[0]) > 3 and all(re.fullmatch(r"[^\W\d]\w*", it) for it in rows[0][:9])
        if names and len(set(map(len, rows))) == 1:
            return separator
    trials = {separator: _trial(sample, separator) for separator in present}
    steadiest = max(trial.steadiness for trial in trials.values())
    steady = {key: trial for key, trial in trials.items() if trial.steadiness >= steadiest - 0.4}
    # Cutting `Sample 12` at its space would find one more number, and be wrong.
    deliberate = any(trial.finds_numbers for key, trial in steady.items() if key in "\t;|")
    if deliberate and SPACE in steady and steady[SPACE].leftover > 0:
        del steady[SPACE]
    least = min(trial.leftover for trial in steady.values())
    return next(key for key, trial in steady.items() if trial.leftover == least)


def _trial(sample: list[str], separator: str) -> _Trial:
    quotes = any('"' in line for line in sample)
    lines = iter(sample if quotes else sample[-_SAMPLE_RECORDS:])
    cut = [split_line(line, lines, separator) for line in lines][-_SAMPLE_RECORDS:]
    width, count = Counter(map(len, reversed(cut))).most_common(1)[0]
    rows = [row[:_SAMPLE_CELLS] for row in cut]
    usual = median_low(_outside_numbers(row, separator) for row in rows)
    middle = rows[len(rows) // 2]
    numbers = width > 1 and any(kind_of(cell) in NUMERIC for cell in middle)
    return _Trial(count / len(rows), usual + (width == 1), numbers)


def _outside_numbers(row: list[str], separator: str) -> int:
    kinds = [kind_of(cell) for cell in row]
    rest = [cell for cell, kind in zip(row, kinds, strict=True) if kind not in NUMERIC]
    if separator == SPACE or len(row) == 1:
        # In `1,5 2,5` the commas are decimal marks; in `topic 1,5` and `1,2,3` they part cells.
        commas = {cell: kind for cell, kind in zip(row, kinds, strict=True) if "," in cell}
        if len(commas) < 2 or set(commas.values()) != {"real"}:
            rest += [
                cell for cell, kind in commas.items() if kind in NUMERIC and cell[0] not in "[{("
            ]
    return sum(len(cell.strip()) for cell in rest)
