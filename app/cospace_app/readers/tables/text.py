"""Text tables, whatever parts their cells."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from statistics import median_low
from typing import NamedTuple

import pyarrow.compute as pc

from cospace_app.readers.lines import Lines, read_lines
from cospace_app.readers.numerals import NUMERIC, kind_of
from cospace_app.readers.source import Source, quoted
from cospace_app.readers.tables.grid import read_grid
from cospace_app.readers.tables.splitting import BETWEEN, SPACE, record, split_cells
from cospace_core.data.table import Table

# In order of preference: a comma or a space is the likeliest to stand inside a cell.
_SEPARATORS = ("\t", ";", "|", ",", SPACE)
_SEPARATOR_NAMES = {"tab": "\t", "space": SPACE, "whitespace": SPACE, "\\t": "\t"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\w])"?\W*')
_NETWORKX_DATA = r" \{(?:'weight': ([^,}]+))?\}$"
_SAMPLE_LINES = 200
_SAMPLE_RECORDS = 12
_SAMPLE_CELLS = 50


class _Trial(NamedTuple):
    """The share of rows of the usual length, and the characters a row has outside numbers."""

    steadiness: float
    leftover: int
    finds_numbers: bool


def read_text_table(source: Source) -> Table:
    blocks = _skip(read_lines(source), source.options.skip_rows or 0)
    if (first := next(blocks, None)) is None:
        raise source.error("empty_file", "has no lines below `skip_rows`.")
    hint = _EXCEL_HINT.fullmatch(first.texts[0].as_py())
    if hint:
        first = Lines(first.texts[1:], first.first + 1)
    sample = [line for line in first.texts[:_SAMPLE_LINES].to_pylist() if line.strip()]
    blocks = chain([first], blocks)
    if sample and re.search(_NETWORKX_DATA, sample[-1]):
        blocks = map(_unwrap_weights, blocks)
        sample = [re.sub(_NETWORKX_DATA, r" \1", line) for line in sample]
    separator = _given_separator(source) or (hint and hint[1]) or _find_separator(sample)
    source.found["separator"] = {"\t": "tab", SPACE: "space"}.get(separator, separator)
    return read_grid(source, split_cells(source, blocks, separator))


def _skip(blocks: Iterator[Lines], count: int) -> Iterator[Lines]:
    for texts, first in blocks:
        skipped = max(0, count + 1 - first)
        if skipped < len(texts):
            yield Lines(texts[skipped:], first + skipped)


def _unwrap_weights(lines: Lines) -> Lines:
    return Lines(pc.replace_substring_regex(lines.texts, _NETWORKX_DATA, r" \1"), lines.first)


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
    records = [record(line, lines, separator) for line in lines][-_SAMPLE_RECORDS:]
    width, count = Counter(text.count(BETWEEN) + 1 for text in reversed(records)).most_common(1)[0]
    rows = [text.split(BETWEEN, _SAMPLE_CELLS)[:_SAMPLE_CELLS] for text in records]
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
