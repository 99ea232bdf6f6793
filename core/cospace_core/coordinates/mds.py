"""Classical multidimensional scaling."""

import numpy as np

from cospace_core.numerics.arrays import Array, column_signs
from cospace_core.numerics.eigen import solves_directly, top_eigenpairs
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.numerics.pca import Axes

_TILE = 256


def classical_mds(
    dissimilarities: Array, count: int, among: tuple[Array, Array] | None = None, exact: bool = True
) -> Axes:
    """The top eigenpairs (V, w) of the double-centred -D^2 / 2, positive ones only.

    D is (n, n), and V is (n, k) for some k up to `count` (Torgerson 1952; Gower 1966).
    An object with squared dissimilarities s lands at `-(s - colmean(D^2)) V / sqrt(w) / 2`, which
    for a training object is its row of `V sqrt(w)`. `among` gives the training objects' rows
    and columns, where they are not the whole matrix.
    """
    rows, columns = among or (np.arange(len(dissimilarities)),) * 2
    double = solves_directly(len(rows), count) or (exact and dissimilarities.dtype == np.float64)
    unit = float(dissimilarities[rows[0]].max()) or float(dissimilarities.max()) or 1.0
    gram = _squares(dissimilarities, rows, columns, unit, np.float64 if double else np.float32)
    mean = _double_centre(gram)
    pairs = top_eigenpairs(gram, count, exact)
    noise = max(np.finfo(gram.dtype).eps * 100, np.finfo(dissimilarities.dtype).eps * 4)
    positive = pairs.values > noise * max(pairs.values[0], 0)
    values = pairs.values[positive].astype(np.float64)
    vectors = pairs.vectors[:, positive].astype(np.float64)
    vectors -= vectors.mean(axis=0)
    basis = vectors * column_signs(vectors) / (-2 * np.sqrt(values) * unit)
    total = float(gram.trace(dtype=np.float64)) + 2 * pairs.negative_sum
    share = pairs.negative_sum / total if total else 0.0
    return Axes(mean * unit**2, basis, values * unit**2, share)


def _squares(
    dissimilarities: Array, rows: Array, columns: Array, unit: float, dtype: type
) -> Array:
    """The squares, with rounding asymmetry averaged away, built tile by tile."""
    size = len(rows)
    whole = (rows == np.arange(size)).all() and (rows == columns).all()
    squares: Array = np.empty((size, size), dtype)

    def tile(down: slice, across: slice) -> Array:
        return dissimilarities[(down, across) if whole else np.ix_(rows[down], columns[across])]

    def fill(down: slice) -> None:
        for across in blocks(down.stop, _TILE):
            part = np.add(tile(down, across), tile(across, down).T, dtype=dtype)
            part /= 2 * unit
            squares[down, across] = np.square(part, out=part)
            squares[across, down] = part.T

    parallel_map(fill, blocks(size, _TILE))
    return squares


def _double_centre(squares: Array) -> Array:
    """Turn squared dissimilarities into inner products, in place. Returns their column means."""
    mean: Array = squares.mean(axis=1, dtype=np.float64)
    offsets = (mean - mean.mean() / 2).astype(squares.dtype)

    def centre(rows: slice) -> None:
        part = squares[rows]
        part -= offsets
        part -= offsets[rows, None]
        part *= -0.5

    parallel_map(centre, blocks(len(squares), 16))
    return mean
