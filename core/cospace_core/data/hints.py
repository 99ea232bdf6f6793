"""Signs that a matrix is not the table of features that it was given as."""

import numpy as np

from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array

_SAMPLE = 256


def input_hints(table: Table, place: str) -> list[str]:
    """A sentence for each sign, judged from the first rows.

    >>> input_hints(Table(np.array([[0.0, 1, 2], [1, 0, 3], [2, 3, 0]])), "a")[0][:39]
    'a looks like a table of distances, or a'
    """
    values = table.values
    if not isinstance(values, np.ndarray) or min(values.shape) < 3:
        return []
    corner = values[:_SAMPLE, :_SAMPLE]
    square = table.rows == table.columns and not corner.diagonal().any()
    one_triangle = square and not (np.triu(corner).any() and np.tril(corner).any())
    if square and corner.min() >= 0 and (one_triangle or np.allclose(corner, corner.T)):
        return [
            f"{place} looks like a table of distances, or a graph: it is square, with zeros on its "
            "diagonal. If it is one, set its `kind` to `dissimilarities` or `graph`."
        ]
    if _are_packed_bits(corner):
        return [
            f"{place} looks like a binary embedding with eight bits packed into each byte, whose "
            "size means nothing. If it is one, send `numpy.unpackbits(x.astype('uint8'), axis=1)`."
        ]
    return []


def _are_packed_bits(values: Array) -> bool:
    """Such bytes are spread evenly and jump from column to column, unlike pixels and counts."""
    low = -128 if values.min() < 0 else 0
    if (
        values.size < 64
        or not (low <= values.min() <= values.max() < low + 256)
        or (values % 1).any()
    ):
        return False
    quarters = np.bincount((values.ravel() - low).astype(int) // 64, minlength=4) / values.size
    # Even bytes put a quarter of their values in each, and lie 85 apart on average.
    return bool(quarters.min() > 0.12 and np.abs(np.diff(values, axis=1)).mean() > 64)
