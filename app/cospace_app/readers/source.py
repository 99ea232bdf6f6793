"""One file being read: its bytes, its limits, and what comes of it."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from cospace_app.readers.options import Format, ReadLimits, ReadOptions
from cospace_core.data.table import Table
from cospace_core.errors import InputError

_DECOMPRESSORS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    rb"\x1f\x8b\x08": gzip.GzipFile,
    rb"BZh[1-9]1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ\x00": lzma.LZMAFile,
}


class Reading(NamedTuple):
    """A table, with the fields and the sentences of its report."""

    table: Table
    found: Mapping[str, Any] = {}
    notes: tuple[str, ...] = ()

    def adding(self, *notes: str, **found: Any) -> "Reading":
        return Reading(self.table, {**self.found, **found}, self.notes + notes)


@dataclass(frozen=True)
class Source:
    path: Path
    filename: str
    options: ReadOptions
    limits: ReadLimits
    format: Format | None = None

    def asking(self, **options: Any) -> "Source":
        return replace(self, options=self.options.model_copy(update=options))

    @property
    def ending(self) -> str:
        return re.sub(r"\.(gz|bz2|xz)$", "", self.filename.lower()).rpartition(".")[2]

    @property
    def name(self) -> str:
        return shorten(self.filename, 120) or "The file"

    def error(self, code: str, complaint: str) -> InputError:
        """An error whose sentence starts with the file's name."""
        return InputError(code, f"{self.name} {complaint}")

    def check_bytes(self, size: int) -> None:
        if size > self.limits.max_bytes:
            raise self._too_large(f"unpacks to {size:,} bytes", self.limits.max_bytes)

    def check_shape(self, rows: int, columns: int, entry_bytes: int = 0) -> None:
        if rows > self.limits.max_rows:
            raise self._too_large(f"has {rows:,} rows", self.limits.max_rows)
        if columns > self.limits.max_columns:
            raise self._too_large(f"has {columns:,} columns", self.limits.max_columns)
        self.check_bytes(rows * columns * entry_bytes)

    def _too_large(self, finding: str, limit: int) -> InputError:
        remedy = "Send a part of it, or have the limit raised."
        return self.error("too_large", f"{finding} or more; the limit is {limit:,}. {remedy}")

    def rows_wanted(self, rows: int) -> int:
        return min(rows, self.options.row_limit or rows)

    def open(self) -> BinaryIO:
        """The content, decompressed as it is read."""
        decompressor = self.decompressor()
        if decompressor is None:
            return self.path.open("rb")
        return io.BufferedReader(_Bounded(decompressor(self.path), self))

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size if self.decompressor() else min(size, self.path.stat().st_size))

    @contextmanager
    def decompressed(self) -> Iterator["Source"]:
        """The same file uncompressed, on disk, so that a bomb is found before it costs memory."""
        if self.decompressor() is None:
            yield self
            return
        with tempfile.NamedTemporaryFile(prefix="cospace-") as plain, self.open() as stream:
            shutil.copyfileobj(stream, plain, 1 << 20)
            plain.flush()
            yield replace(self, path=Path(plain.name))

    def decompressor(self) -> Callable[[Path], io.BufferedIOBase] | None:
        with self.path.open("rb") as stream:
            start = stream.read(10)
        return next((kind for mark, kind in _DECOMPRESSORS.items() if re.match(mark, start)), None)


class _Bounded(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, source: Source) -> None:
        self._stream = stream
        self._source = source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._source.check_bytes(self._stream.tell())
        return count

    def close(self) -> None:
        self._stream.close()
        super().close()


def shorten(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[:length] + "..."


def quoted(text: object) -> str:
    """Users' text as a message may show it."""
    return repr(shorten(str(text)))


def listing(names: Iterable[object], most: int = 12) -> str:
    shown = [quoted(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"
