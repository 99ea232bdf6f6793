"""A column that holds a whole vector in each cell."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.readers.lines import Strings, contains
from cospace_app.readers.numerals import NumberParser, Place
from cospace_app.readers.source import Source
from cospace_core.numerics.arrays import Array


class VectorParser:
    """Holds every block's vectors to the length of the first."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._numbers = NumberParser(source, ".")
        self._width: int | None = None

    def matrix(self, cells: Any, place: Place) -> Array:
        """From Arrow lists, or from text such as `[0.1, 0.2]` or numpy's `[0.1 0.2]`."""
        vectors = _split(cells) if pa.types.is_string(cells.type) else cells
        lengths = pc.list_value_length(vectors).fill_null(0).to_numpy()
        width = self._width = self._width or max(1, int(np.sort(lengths)[len(lengths) // 2]))
        if (odd := np.flatnonzero(lengths != width)).size:
            raise self._source.error(
                "ragged_rows",
                f"has {lengths[odd[0]]} values at {place(int(odd[0]))}, where {width} are "
                "expected. Correct or remove that row.",
            )
        entries = self._numbers.numbers(
            vectors.flatten(), lambda index: f"{place(index // width)}, entry {index % width}"
        )
        return entries.reshape(-1, width)


def _split(cells: Strings) -> Any:
    inside = pc.ascii_trim(cells, "[]{}() \t\n")
    return (
        pc.split_pattern(inside, ",")
        if contains(inside, b",")
        else pc.ascii_split_whitespace(inside)
    )
