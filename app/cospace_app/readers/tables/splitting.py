"""Cuts lines into cells: with Arrow, and with the `csv` module where quotes hide separators."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from cospace_app.readers.lines import Lines, Strings, contains, strings
from cospace_app.readers.source import Source
from cospace_app.readers.tables.cells import Cells
from cospace_core.numerics.arrays import Array

# As a separator, this stands for any run of whitespace.
SPACE = " "
# Stands between the cells of a record once its quotes are resolved.
BETWEEN = "\x1f"

# One cell may hold a whole vector.
csv.field_size_limit(1 << 26)


def record(line: str, following: Iterator[str], separator: str) -> str:
    """The cells of the record that starts with `line`, joined by `BETWEEN`."""
    if separator == SPACE:
        line = line.strip(" \t").replace("\t", SPACE)
    end = line.rfind('"') + 1
    if end == 0 or _has_bare_quote(line, separator):
        return _unquoted(line, separator)
    # What follows the last quote is most of a wide row, and needs no parser.
    rows = list(_parse([line[:end], ""], separator))
    if len(rows) == 2:
        return BETWEEN.join(rows[0]) + _unquoted(line[end:], separator)
    return BETWEEN.join(next(_parse(chain([line + "\n"], following), separator)))


def _has_bare_quote(line: str, separator: str) -> bool:
    """Lists of words are written with no quoting, and a quote mark can be one of the words."""
    if separator == SPACE:
        return line.count('"') % 2 == 1 or line == '" "'
    return separator == "\t" and line.count('"') == 1 and "\t" in line.partition('"')[2]


def _parse(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _unquoted(text: str, separator: str) -> str:
    return re.sub(" +", BETWEEN, text) if separator == SPACE else text.replace(separator, BETWEEN)


def split_cells(source: Source, blocks: Iterator[Lines], separator: str) -> Iterator[Cells]:
    """The rows that have anything in them."""
    simple = True
    for block in blocks:
        texts = pc.ascii_trim_whitespace(block.texts) if separator == SPACE else block.texts
        quotes = contains(texts, b'"')
        cells = None
        if simple or not quotes:
            cells = _split(texts, separator, block.first + np.arange(len(texts)))
            cells = _without_quotes(cells) if quotes else cells
        # A block that needs the parser is usually followed by another.
        simple = cells is not None
        yield _parse_quotes(source, block, blocks, separator) if cells is None else cells


def _split(texts: Strings, separator: str, lines: Array) -> Cells:
    filled = pc.binary_length(pc.ascii_trim(texts, separator + ' \t"\xa0\0\x1a')).to_numpy() > 0
    if not filled.all():
        texts, lines = texts.filter(filled), lines[filled]
    if separator == SPACE:
        return Cells.of(pc.ascii_split_whitespace(texts), lines)
    return Cells.of(pc.split_pattern(texts, separator), lines)


def _without_quotes(cells: Cells) -> Cells | None:
    """The cells unquoted, if every quote merely wraps a whole cell."""
    bare = pc.ascii_trim(cells.flat, '"')
    if contains(bare, b'"'):
        return None
    trimmed = pc.subtract(pc.binary_length(cells.flat), pc.binary_length(bare)).to_numpy()
    quoted = cells.flat.filter(trimmed > 0)
    wrapped = pc.and_(pc.starts_with(quoted, '"'), pc.ends_with(quoted, '"'))
    simple = ((trimmed == 0) | (trimmed == 2)).all() and pc.all(wrapped).as_py()
    return replace(cells, flat=bare) if simple else None


def _parse_quotes(source: Source, block: Lines, later: Iterator[Lines], separator: str) -> Cells:
    pending = deque(enumerate(block.texts.to_pylist(), block.first))
    records: list[str] = []
    lines: list[int] = []

    def following() -> Iterator[str]:
        while True:
            if not pending and (more := next(later, None)):
                pending.extend(enumerate(more.texts.to_pylist(), more.first))
            if not pending:
                complaint = f"opens a quote on line {lines[-1]} and never closes it."
                raise source.error("unreadable_file", complaint)
            yield pending.popleft()[1] + "\n"

    continuation = following()
    while pending:
        number, line = pending.popleft()
        lines.append(number)
        records.append(record(line, continuation, separator))
    return _split(strings(records), BETWEEN, np.array(lines))
