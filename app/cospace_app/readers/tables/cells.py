"""Rows of text cells, which need not be equally long."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cospace_app.readers.lines import Strings
from cospace_core.numerics.arrays import Array


@dataclass(frozen=True)
class Cells:
    """Row i is `flat[starts[i]:][:counts[i]]`, and stands on line `lines[i]` of the file.

    One flat array makes a wide table as quick to convert as a tall one.
    """

    flat: Strings
    starts: Array
    counts: Array
    lines: Array

    @classmethod
    def of(cls, rows: Any, lines: Array) -> "Cells":
        """From an Arrow array of lists of strings."""
        offsets = rows.offsets.to_numpy()
        return cls(rows.values, offsets[:-1], np.diff(offsets), lines)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Array) -> "Cells":
        return Cells(self.flat, self.starts[rows], self.counts[rows], self.lines[rows])

    def row(self, index: int | np.integer[Any]) -> list[str]:
        cells: list[str] = self.flat.slice(self.starts[index], self.counts[index]).to_pylist()
        return cells

    def rows(self) -> list[list[str]]:
        if not len(self):
            return []
        first = self.starts[0]
        cells = self.flat[first : self.starts[-1] + self.counts[-1]].to_pylist()
        spans = zip((self.starts - first).tolist(), self.counts.tolist(), strict=True)
        return [cells[start : start + count] for start, count in spans]

    def pick(self, positions: Sequence[int] | Array) -> Strings:
        """Those columns' cells, row after row. A cell beyond its row's end is empty."""
        columns = np.asarray(positions, self.starts.dtype)
        indices = (self.starts[:, None] + columns).ravel()
        if indices.size and columns[-1] >= self.counts.min():
            absent = (columns >= self.counts[:, None]).ravel()
            return self.flat.take(pa.array(indices, mask=absent)).fill_null("")
        if indices.size and indices[-1] - indices[0] + 1 == indices.size:
            return self.flat.slice(indices[0], indices.size)
        return self.flat.take(indices)
