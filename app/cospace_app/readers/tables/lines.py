"""A text file, line by line or in blocks of whole lines, and the cells of those lines."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, TextIO, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cospace_app.readers.source import Source, quoted

# A row's line number, and its cells.
Record: TypeAlias = tuple[int, list[str]]

# As a separator, this stands for any run of whitespace.
SPACE = " "

_BLOCK = 1 << 21
_CHARACTERS_PER_CELL = 32
# Arrow pays for each column of each block, so wide and tiny ones are split more simply.
_WIDEST_FOR_ARROW = 2000

# One cell may hold a whole vector.
csv.field_size_limit(1 << 26)


@dataclass(frozen=True)
class Dialect:
    """How a table is written. `decimal` is None until some number shows it."""

    separator: str | None = None
    decimal: str | None = None


class Lines:
    """`number` is the next line's, from 1."""

    def __init__(self, source: Source, file: TextIO) -> None:
        self.number = 1
        self.pending: deque[str] = deque()
        self._source, self._file = source, file
        self._ahead = file.read(_BLOCK).removeprefix("\ufeff")

    @property
    def ended(self) -> bool:
        """Whether the last block has been taken."""
        return not self._ahead

    def __iter__(self) -> Iterator[str]:
        while self.pending or self._ahead:
            if not self.pending:
                self.put_back(self.block())
            self.number += 1
            yield self.pending.popleft()

    def block(self) -> str:
        """The next lines, without the last one's end. The last block is never a small remainder."""
        if self.pending:
            text = "\n".join(self.pending)
            self.pending.clear()
        else:
            longest = max(_BLOCK, self._source.limits.max_columns * _CHARACTERS_PER_CELL)
            rest = self._file.readline(longest)
            if len(rest) == longest:
                line = self.number + self._ahead.count("\n")
                complaint = f"has over {longest:,} characters on line {line}."
                raise self._source.error("too_large", complaint)
            text, self._ahead = self._ahead + rest, self._file.read(_BLOCK)
            if len(self._ahead) < _BLOCK:
                text, self._ahead = text + self._ahead, ""
            text = text.removesuffix("\n")
        self.number += _count(text.encode(errors="replace"), "\n") + 1
        return text

    def put_back(self, text: str) -> None:
        lines = text.split("\n")
        self.pending.extendleft(reversed(lines))
        self.number -= len(lines)

    def skip(self, count: int) -> None:
        deque(zip(range(count), self, strict=False), 0)


@contextmanager
def open_text(source: Source, encoding: str, errors: str = "strict") -> Iterator[TextIO]:
    complaint = f"cannot be read as {quoted(encoding)} text. Set `encoding`, or save it as UTF-8."
    with source.open() as stream:
        try:
            file = io.TextIOWrapper(stream, encoding, errors)
        except (LookupError, ValueError) as error:
            raise source.error("bad_encoding", complaint) from error
        try:
            yield file
        except UnicodeError as error:
            raise source.error("bad_encoding", complaint) from error


def split_line(line: str, following: Iterable[str], separator: str) -> list[str]:
    """The cells of the record that starts with `line`, and may go on in the `following` lines."""
    if '"' not in line or _has_bare_quote(line, separator):
        return split_spaces(line.strip(" \t")) if separator == SPACE else line.split(separator)
    line = line.strip(" \t").replace("\t", SPACE) if separator == SPACE else line
    lines = (text + "\n" for text in chain([line], following))
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def split_spaces(line: str) -> list[str]:
    """Only spaces and tabs part cells: words may hold no-break and thin spaces."""
    cells = line.replace("\t", SPACE).split(SPACE)
    return cells[:1] + list(filter(None, cells[1:])) if "" in cells else cells


def _has_bare_quote(line: str, separator: str) -> bool:
    """Lists of words are written with no quoting, and a quote mark can be one of the words."""
    if separator == SPACE:
        return line.count('"') % 2 == 1 or line == '" "'
    return separator == "\t" and line.count('"') == 1 and "\t" in line.partition('"')[2]


def records(source: Source, lines: Lines, separator: str, block: bool = False) -> Iterator[Record]:
    """The rows that have anything in them: all, or only those of the lines put back."""

    def following(start: int) -> Iterator[str]:
        yield from lines
        raise source.error("unreadable_file", f"opens a quote on line {start} and never closes it.")

    for line in lines:
        number = lines.number - 1
        if line.strip(separator + ' \t"\xa0\0\x1a'):
            yield number, split_line(line, following(number) if '"' in line else (), separator)
        if block and not lines.pending:
            return


def parse_regular(
    text: str, width: int, types: Mapping[int, Any], dialect: Dialect, quotes: bool = True
) -> list[Any] | None:
    """The columns of a block with one plain row a line, or None. Those without a type are text."""
    separator = dialect.separator
    if width > _WIDEST_FOR_ARROW or len(text) < _BLOCK // 100 or not (separator or "").isascii():
        return None
    if separator == SPACE:
        if "\t" in text:
            return None
        text = text[:-1].replace(" \n", "\n") if text.endswith(SPACE) else text
    data, names = text.encode(), list(map(str, range(width)))
    # Arrow takes no quote after a space, and lets an open one run to the end.
    if quotes and '"' in text and (_count(data, '"') % 2 or re.search(r'[^\w"] "', text[:4096])):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char='"' if quotes else False),
            pyarrow.csv.ConvertOptions(
                column_types={name: types.get(at, pa.string()) for at, name in enumerate(names)},
                null_values=["NA"] if separator == SPACE else ["NA", ""],
                decimal_point=dialect.decimal or ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    whole = table.num_rows == _count(data, "\n") + 1
    return table.combine_chunks().to_batches()[0].columns if whole else None


def _count(data: bytes, character: str) -> int:
    """Several times as fast as `str.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def split_regular(text: str, width: int, dialect: Dialect) -> Any:
    """All the cells of a block with no quotes and `width` cells on each line, or None."""
    if '"' in text:
        return None
    lines = pc.split_pattern(pa.array([text], pa.string()), "\n").values
    if dialect.separator == SPACE:
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        rows = pc.split_pattern(lines, dialect.separator)
    return rows.values if (np.diff(rows.offsets.to_numpy()) == width).all() else None
