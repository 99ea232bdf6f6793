"""A text file as blocks of lines. Arrow does the work, without the GIL."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import chardet
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.readers.source import Source, quoted

Strings: TypeAlias = Any  # an Arrow string array; pyarrow has no type annotations

_BLOCK = 1 << 21
_SAMPLE_BYTES = 1 << 24
_CHARACTERS_PER_CELL = 32
# What Excel and Windows write. More candidates would misname files that have few accents.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030"),
)


class Lines(NamedTuple):
    texts: Strings
    first: int


def read_text(source: Source, newline: str | None = None) -> Iterator[str]:
    """The text in pieces. `newline` is as for `open`."""
    encoding = source.options.encoding or _detect_encoding(source)
    if encoding is None:
        raise source.error(
            "unsupported_format", "is not text, or any known format. Set `format` or `encoding`."
        )
    source.found["encoding"] = encoding.lower()
    try:
        with source.open() as stream, io.TextIOWrapper(stream, encoding, newline=newline) as text:
            yield text.read(_BLOCK).removeprefix("\ufeff")
            yield from iter(lambda: text.read(_BLOCK), "")
    except (UnicodeError, LookupError) as error:
        raise source.error(
            "bad_encoding",
            f"cannot be read as {quoted(encoding)} text. Set `encoding`, or save it as UTF-8.",
        ) from error


def _detect_encoding(source: Source) -> str | None:
    size = _BLOCK if source.options.row_limit else _SAMPLE_BYTES
    # Bytes beyond `max_bytes` tell chardet that a character cut at the end is no fault.
    found = chardet.detect(source.start(size + 4), max_bytes=size, include_encodings=_ENCODINGS)
    return found["encoding"]


def read_lines(source: Source, newline: str | None = None) -> Iterator[Lines]:
    """Blocks of lines, numbered from 1. The last block is never a small remainder."""
    pieces = read_text(source, newline)
    longest = max(_BLOCK, source.limits.max_columns * _CHARACTERS_PER_CELL)
    text, first = next(pieces), 1
    for piece in pieces:
        cut = text.rfind("\n") if len(piece) == _BLOCK else -1
        if cut >= 0:
            block = _split(text[:cut], first)
            first += len(block.texts)
            yield block
        elif len(text) > longest + _BLOCK:
            raise source.error("too_large", f"has over {longest:,} characters on line {first}.")
        text = text[cut + 1 :] + piece
    yield _split(text.removesuffix("\n"), first)


def _split(text: str, first: int) -> Lines:
    return Lines(pc.split_pattern(strings([text]), "\n").values, first)


def strings(texts: list[str]) -> Strings:
    return pa.array(texts, pa.string())


def contains(texts: Strings, character: bytes) -> bool:
    """False only if no text has the character: a scan far faster than a test of each."""
    data = texts.buffers()[2]
    return data is not None and character in data.to_pybytes()
