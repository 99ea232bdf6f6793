"""An array that arrives in blocks of rows, so that it never has to be whole in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from cospace_core.data.table import Id, Label
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

_PIECE_VALUES = 1 << 18


@dataclass(frozen=True)
class Rows:
    """`chunks` holds the values in C order, cut anywhere: as arrays or as raw bytes."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunks: Iterable[Array | bytes]
    ids: Sequence[Id] | None = None
    labels: Sequence[Label] | None = None

    @classmethod
    def of(cls, array: Array, ids: Sequence[Id] | None = None) -> "Rows":
        rows = np.atleast_1d(array)
        cuts = blocks(len(rows), _piece_rows(prod(array.shape[1:])))
        return cls(array.shape, array.dtype, (rows[cut] for cut in cuts), ids)

    @property
    def width(self) -> int:
        return prod(self.shape[1:])

    def raw(self) -> Iterator[bytes]:
        for chunk in self.chunks:
            yield chunk.tobytes() if isinstance(chunk, np.ndarray) else chunk

    @property
    def names(self) -> dict[str, Sequence[Label]]:
        """The columns that stand before the values."""
        columns = {"id": self.ids, "label": self.labels}
        return {title: entries for title, entries in columns.items() if entries is not None}

    def pieces(self, values: int = _PIECE_VALUES) -> Iterator[tuple[Array, slice]]:
        """Whole rows as matrices of about `values` entries, each with the rows that it covers."""
        start = 0
        size = _piece_rows(self.width, values) * max(self.width, 1) * self.dtype.itemsize
        for data in _recut(self.raw(), size):
            piece = np.frombuffer(data, self.dtype).reshape(-1, self.width)
            yield piece, slice(start, start := start + len(piece))


def _piece_rows(width: int, values: int = _PIECE_VALUES) -> int:
    return max(1, values // max(width, 1))


def _recut(chunks: Iterable[bytes], size: int) -> Iterator[bytearray]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        while len(pending) >= size:
            yield pending[:size]
            del pending[:size]
    if pending:
        yield pending
