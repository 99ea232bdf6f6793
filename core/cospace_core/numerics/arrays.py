"""Array types, and the small array operations that every method shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Array | csr_array


def dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def thinned(rows: Array, most: int) -> Array:
    """At most this many of the rows, at even steps."""
    return rows[:: max(1, -(-len(rows) // most))]


def taken(rows: Array, index: Array) -> Array:
    """`rows[index]`, but with no copy where that is all of them in order."""
    whole = len(index) == len(rows) and (np.diff(index) == 1).all()
    return rows if whole else rows[index]


def read_only(rows: Array) -> Array:
    """Contiguous, read-only, and float32 or float64, so that few kernels need compiling."""
    rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else float).view()
    rows.flags.writeable = False
    return rows


def padded(values: Array, shape: tuple[int, ...]) -> Array:
    """A float32 copy of this shape: cut where the values are longer, and 0 where shorter."""
    copy = np.zeros(shape, np.float32)
    shared = tuple(map(slice, np.minimum(values.shape, shape)))
    copy[shared] = values[shared]
    return copy


def squared_lengths(rows: Array) -> Array:
    lengths: Array = np.einsum("ij,ij->i", rows, rows)
    return lengths


def unit_rows(rows: Array) -> Array:
    """Rows scaled to length 1. An all-zero row stays zero."""
    lengths = np.sqrt(squared_lengths(rows))
    scaled: Array = rows / np.where(lengths > 0, lengths, 1)[:, None]
    return scaled


def neighbor_matrix(found: Array, columns: int) -> csr_array:
    """(m, columns), with 1 at each of the k columns that a row of `found` (m, k) lists."""
    starts = np.arange(0, found.size + 1, found.shape[1])
    return csr_array((np.ones(found.size), found.ravel(), starts), (len(found), columns))


def column_signs(vectors: Array) -> Array:
    """The signs that make each column's largest entry positive, so that refits agree."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.where(largest < 0, -1.0, 1.0)


def participation_ratio(points: Array, unbiased: bool = False) -> float:
    """(tr C)^2 / tr C^2 of the rows' directions: over how many equal axes they seem to spread.

    That never passes the number of rows, unless `unbiased` leaves out each row's own product.
    """
    rows = unit_rows(thinned(points, 400))
    products = rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T
    count, squares = float(np.trace(products)), float(np.vdot(products, products))
    if unbiased:
        return count * (count - 1) / max(squares - count, 1e-9)
    return count**2 / max(squares, 1e-30)
