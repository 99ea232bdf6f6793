"""Word vectors: `.vec` and GloVe text, and word2vec's binary form."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow.compute as pc

from cospace_app.readers.arrays.matrices import to_values
from cospace_app.readers.growing import GrowingMatrix
from cospace_app.readers.lines import Lines, read_lines
from cospace_app.readers.names import as_written
from cospace_app.readers.numerals import NumberParser, kind_of
from cospace_app.readers.source import Source
from cospace_app.readers.tables.cells import Cells
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array

_COUNTS = re.compile(r"\s*([0-9]{1,12})[ \t]+([0-9]{1,9})\s*")
# float32 never needs more than nine digits, so a file with more holds float64.
_FLOAT64_DIGITS = re.compile(r"[1-9](?:\.?[0-9]){9}")
_LONGEST_WORD = 1 << 16


def read_vec(source: Source) -> Table:
    blocks = (cells for cells in map(_split, read_lines(source)) if len(cells))
    if (first := next(blocks, None)) is None:
        raise source.error("empty_file", "is empty.")
    head = first[:9].rows()
    promised, width = _shape(source, head)
    digits = any(_FLOAT64_DIGITS.search(cell) for row in head for cell in row[-width:][:32])
    dtype = np.dtype(np.float64 if digits else np.float32)
    source.found["header"] = promised is not None
    source.check_shape(source.rows_wanted(promised or 0), width, dtype.itemsize)
    parser = NumberParser(source, ".")
    words: list[str] = []
    vectors = GrowingMatrix()
    for cells in chain([first[promised is not None :]], blocks):
        cells = cells[: source.rows_wanted(len(words) + len(cells)) - len(words)]
        source.check_shape(len(words) + len(cells), width, dtype.itemsize)
        words += _words(source, cells, width)
        vectors.append(_vectors(cells, width, parser, dtype))
        if len(words) == source.options.row_limit:
            break
    _check_count(source, promised, len(words))
    return Table(to_values(source, vectors.finish()), as_written(words))


def _split(lines: Lines) -> Cells:
    # Only ASCII whitespace parts fields: words may hold no-break and thin spaces.
    texts = pc.ascii_rtrim_whitespace(lines.texts)
    cells = Cells.of(pc.ascii_split_whitespace(texts), lines.first + np.arange(len(texts)))
    return cells[pc.binary_length(texts).to_numpy() > 0]


def _shape(source: Source, head: list[list[str]]) -> tuple[int | None, int]:
    """The number of words, if the first line gives it, and of dimensions."""
    counts = _COUNTS.fullmatch(" ".join(head[0]))
    if counts and source.options.header is not False:
        promised, width = int(counts[1]), int(counts[2])
    else:
        sizes = [len(row) - 1 for row in head]
        promised, width = None, max(sizes, key=sizes.count)
    if width == 0:
        raise source.error("empty_file", "has no numbers after its words.")
    return promised, width


def _words(source: Source, cells: Cells, width: int) -> list[str]:
    words: list[str] = cells.pick([0]).to_pylist()
    for index in np.flatnonzero(cells.counts != width + 1):
        row = cells.row(index)
        parts = row[:-width]
        # A few GloVe words hold spaces, but a surplus number is a fault.
        if len(row) <= width or (parts[0] and kind_of(parts[-1]) in ("whole", "real")):
            raise source.error(
                "ragged_rows",
                f"has {len(row) - 1} values on line {cells.lines[index]}, where {width} are "
                "expected. Correct or remove that line.",
            )
        words[index] = " ".join(parts).lstrip(" ")
    return words


def _vectors(cells: Cells, width: int, parser: NumberParser, dtype: np.dtype[Any]) -> Array:
    def place(index: int) -> str:
        return f"line {cells.lines[index // width]}, column {index % width} (counting from 0)"

    last = cells.flat.take(((cells.starts + cells.counts)[:, None] + np.arange(-width, 0)).ravel())
    with np.errstate(over="ignore"):
        return parser.numbers(last, place).reshape(-1, width).astype(dtype)


def _check_count(source: Source, promised: int | None, found: int) -> None:
    """`head` keeps the first line while cutting the rest, so a shortfall is only noted."""
    if promised is not None and found != source.rows_wanted(promised):
        source.notes.append(f"The first line promises {promised:,} words; {found:,} were read.")


def read_word2vec(source: Source) -> Table:
    with source.open() as stream:
        counts = _COUNTS.fullmatch(stream.readline(64).decode("latin-1"))
        if counts is None or int(counts[2]) == 0:
            raise source.error("unreadable_file", "lacks word2vec's first line of two counts.")
        rows, width = source.rows_wanted(int(counts[1])), int(counts[2])
        source.check_shape(rows, width, 4)
        words, data = [], bytearray()
        for word, vector in islice(_records(stream, 4 * width), rows):
            # word2vec cuts long words in the middle of a character.
            words.append(word.lstrip(b"\n").decode(errors="backslashreplace"))
            data += vector
    if len(words) < rows:
        raise source.error("unreadable_file", f"ends after {len(words):,} of {rows:,} words.")
    return Table(to_values(source, np.frombuffer(data, "<f4").reshape(rows, width)), words)


def _records(stream: BinaryIO, size: int) -> Iterator[tuple[bytes, bytes]]:
    data, start = b"", 0
    while more := stream.read(size + (1 << 20)):
        data, start = data[start:] + more, 0
        while 0 <= (space := data.find(b" ", start)) < len(data) - size:
            yield data[start:space], data[space + 1 : space + 1 + size]
            start = space + 1 + size
        if len(data) - start > size + _LONGEST_WORD:
            return
