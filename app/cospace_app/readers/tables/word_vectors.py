"""Word vectors as text: fastText's `.vec` and GloVe."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from cospace_app.readers.columns import Column, kind_of
from cospace_app.readers.names import as_written
from cospace_app.readers.source import Reading, Source, listing
from cospace_app.readers.tables.assembly import Batch, gather
from cospace_app.readers.tables.lines import (
    SPACE,
    Dialect,
    Lines,
    Record,
    open_text,
    parse_regular,
    split_spaces,
)
from cospace_core.data.table import Table

_COUNTS = re.compile(r"\s*([0-9]{1,12}) ([0-9]{1,9})")
# float32 never needs more than nine digits, so a file with more holds float64.
_FLOAT64_DIGITS = re.compile(r"[1-9](?:\.?[0-9]){9}")
_DIALECT = Dialect(SPACE, ".")


def read_vec(source: Source) -> Reading:
    encoding = source.options.encoding or "utf-8"
    # The tools that write these cut long words in the middle of a character.
    with open_text(source, encoding, "backslashreplace") as file:
        lines = Lines(source, file)
        lines.put_back(lines.block())
        head = list(islice(_records(lines.pending, 1), 9))
        if not head:
            raise source.error("empty_file", "is empty.")
        promised, width = _shape(source, [row for _, row in head])
        digits = any(_FLOAT64_DIGITS.search(cell) for _, row in head for cell in row[-width:][:32])
        dtype = np.dtype(np.float64 if digits else np.float32)
        source.check_shape(source.rows_wanted(promised or 0), width, dtype.itemsize)
        lines.skip(0 if promised is None else head[0][0])
        columns = [Column(at, None, "real" if at else "text") for at in range(width + 1)]
        batches = _batches(source, lines, width)
        gathered = gather(source, _DIALECT, columns, columns[1:], batches, dtype)
    words = gathered.kept[0].to_pylist()
    if np.isnan(gathered.values.min()) and gathered.lines is not None:
        row, column = np.argwhere(np.isnan(gathered.values))[0]
        place = f"line {gathered.lines[row]}, column {column} (counting from 0)"
        raise source.error("not_finite", f"has 'nan' at {place}. Correct or remove that line.")
    found = {"header": promised is not None, "encoding": encoding}
    reading = Reading(Table(gathered.values, as_written(words)), found, _cut_words(source, words))
    # `head` keeps the first line while cutting the rest, so a shortfall is only noted.
    if promised is not None and len(words) != source.rows_wanted(promised):
        return reading.adding(
            f"The first line promises {promised:,} words; {len(words):,} were read."
        )
    return reading


def _records(lines: Iterable[str], first: int) -> Iterator[Record]:
    trimmed = enumerate((line.rstrip(" \t") for line in lines), first)
    return ((number, split_spaces(line)) for number, line in trimmed if line)


def _shape(source: Source, head: list[list[str]]) -> tuple[int | None, int]:
    """The number of words, if the first line gives it, and of dimensions."""
    if "\0" in "".join(head[0]):
        raise source.error("bad_encoding", "is not UTF-8 text. Set `encoding` or `format`.")
    counts = _COUNTS.fullmatch(" ".join(head[0]))
    if counts and source.options.header is not False:
        promised, width = int(counts[1]), int(counts[2])
    else:
        sizes = [len(row) - 1 for row in head]
        promised, width = None, max(sizes, key=sizes.count)
    if width == 0:
        raise source.error("empty_file", "has no numbers after its words.")
    return promised, width


def _batches(source: Source, lines: Lines, width: int) -> Iterator[Batch]:
    types, rows = dict.fromkeys(range(1, width + 1), pa.float64()), 0
    while lines.pending or not lines.ended:
        first, text = lines.number, lines.block()
        if columns := parse_regular(text, width + 1, types, _DIALECT, quotes=False):
            batch = Batch.of_columns(columns, np.arange(len(columns[0])) + first)
        else:
            found = list(_records(text.split("\n"), first))
            found = found[: source.rows_wanted(rows + len(found)) - rows]
            batch = Batch.of_records([_one_word(source, it, width) for it in found], width + 1)
        rows += batch.rows
        yield batch


def _one_word(source: Source, record: Record, width: int) -> Record:
    """A few GloVe words hold spaces, but a surplus number is a fault."""
    line, row = record
    word = row[:-width]
    if not word or (len(word) > 1 and word[0] and kind_of(word[-1]) in ("whole", "real")):
        raise source.error(
            "ragged_rows",
            f"has {len(row) - 1} values on line {line}, where {width} are expected. "
            "Correct or remove that line.",
        )
    return line, [" ".join(word).lstrip(" "), *row[-width:]]


def _cut_words(source: Source, words: list[str]) -> tuple[str, ...]:
    """A few words with stray bytes were cut short. Many mean another encoding."""
    cut = [word for word in words if "\\x" in word and re.search(r"\\x[89a-f][0-9a-f]", word)]
    many = cut and 2 * len(cut) > sum(not word.isascii() for word in words)
    if many and not all(re.fullmatch(r"[^\\]*(\\x..){1,3}", word) for word in cut):
        complaint = f"is not UTF-8: it has words like {listing(cut, 3)}. Set `encoding`."
        raise source.error("bad_encoding", complaint)
    return (f"Words with bytes that are not UTF-8: {listing(cut)}.",) if cut else ()
