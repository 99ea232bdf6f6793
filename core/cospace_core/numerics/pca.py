"""Principal component analysis of dense or sparse rows, which may have weights."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cospace_core.numerics.arrays import Array, Matrix, column_signs, dense
from cospace_core.numerics.eigen import Eigenpairs, lanczos, solves_directly, top_eigenpairs
from cospace_core.numerics.parallel import blocks, parallel_map

# Up to this many multiplications, double precision costs nothing that a user would notice.
_SMALL_WORK = 1e9
# Columns whose spreads differ more than this hide each other in a covariance matrix.
_UNEVEN = 300.0
_BLOCK_VALUES = 1 << 21


@dataclass(frozen=True)
class Axes:
    """A row x (d,) has the coordinates `(x - mean) @ basis`, where `basis` is (d, k).

    `eigenvalues` (k,) are the coordinates' sums of squares over the fitted rows, largest first.
    Only MDS can have a `negative_share`: the negative eigenvalues' part of the whole spectrum.
    """

    mean: Array
    basis: Array
    eigenvalues: Array
    negative_share: float = 0.0


def working_precision(rows: Matrix) -> type:
    """Single precision for large float32 tables whose columns are of like, ordinary size."""
    small = rows.shape[0] * rows.shape[1] * min(rows.shape) < _SMALL_WORK
    if rows.dtype != np.float32 or small:
        return np.float64
    if not isinstance(rows, np.ndarray):
        return np.float32 if 1e-10 < np.abs(rows.data).max() < 1e10 else np.float64
    spreads = rows[:: max(1, len(rows) // 500)].std(axis=0, dtype=np.float64)
    ordinary = 1e-10 < spreads.max() < min(1e10, _UNEVEN / 10 * float(np.quantile(spreads, 0.25)))
    return np.float32 if ordinary else np.float64


def pca(
    rows: Matrix,
    count: int,
    dtype: type | None = None,
    exact: bool = True,
    weights: Array | None = None,
) -> Axes:
    """The top `count` eigenpairs of `sum_i w_i (x_i - mean)' (x_i - mean)`, for `rows` (n, d).

    The weights (n,) are scaled to sum to n, so `eigenvalues / n` are variances. Axes that hold
    only rounding noise are left out. Unless `exact`, the last axes may be rough.

    >>> axes = pca(np.array([[0.0, 1], [4, 1], [9, 9]]), 2, weights=np.array([1, 1, 0]))
    >>> axes.mean.round(6).tolist(), (axes.eigenvalues / 3).round(6).tolist()
    ([2.0, 1.0], [4.0])
    """
    dtype = dtype or working_precision(rows)
    roots = np.ones(rows.shape[0]) if weights is None else np.sqrt(weights / weights.mean())
    mean = _weighted_sum(rows, None if weights is None else roots**2) / rows.shape[0]
    if not isinstance(rows, np.ndarray) and not solves_directly(min(rows.shape), count):
        pairs = _sparse_pairs(
            rows.astype(dtype), mean.astype(dtype), roots.astype(dtype), count, exact
        )
    elif rows.shape[0] < rows.shape[1]:
        pairs = _wide_pairs(rows, mean, roots, count, dtype, exact)
    else:
        scatter = _scatter(rows, mean, None if weights is None else roots, dtype)
        # What rounding leaves of a constant column is no spread.
        spreads = np.sqrt(np.maximum(scatter.diagonal(), 0))
        spreads[spreads < 1e-11 * np.abs(mean) * rows.shape[0] ** 0.5] = 0
        if dtype is np.float64 and (spreads[spreads > 0] < spreads.max() / _UNEVEN).any():
            return _signed(mean, *_uneven_pairs(scatter, spreads, count, rows.dtype))
        pairs = top_eigenpairs(scatter, count, exact)
    kept = pairs.values > _noise(np.dtype(dtype), rows.dtype) * pairs.values[0]
    return _signed(mean, pairs.values[kept], pairs.vectors[:, kept])


def _weighted_sum(rows: Matrix, weights: Array | None) -> Array:
    if weights is None:
        return np.asarray(rows.sum(axis=0, dtype=np.float64))
    parts = blocks(rows.shape[0], 4096)
    return np.asarray(sum(rows[part].T @ weights[part] for part in parts))


def _centred(vectors: Array, roots: Array) -> Array:
    """Columns over the rows, less their part along `roots`: with equal weights, their mean."""
    return np.asarray(vectors - np.outer(roots, roots @ vectors / len(roots)))


def _noise(working: np.dtype, given: np.dtype) -> float:
    """The share of the largest eigenvalue that rounding can explain, in the sums or the data."""
    return float(max(10 * np.finfo(working).eps, 100 * np.finfo(given).eps ** 2, 1e-14))


def _signed(mean: Array, values: Array, vectors: Array) -> Axes:
    return Axes(mean, vectors * column_signs(vectors), values.astype(np.float64))


def _scatter(rows: Matrix, mean: Array, roots: Array | None, dtype: type) -> Array:
    centre: Array = mean.astype(dtype)

    def product(block: slice) -> Array:
        part = dense(rows[block]) - centre
        if roots is not None:
            part *= roots[block, None]
        return np.asarray(part.T @ part)

    scatter: Array = np.zeros((len(mean), len(mean)), dtype)
    pending = blocks(rows.shape[0], max(2048, _BLOCK_VALUES // len(mean)))
    # A few blocks at a time, since each product may be large.
    for group in blocks(len(pending), 4):
        for part in parallel_map(product, pending[group]):
            scatter += part
    lost: Array = (mean - centre).astype(dtype)
    scatter -= rows.shape[0] * np.outer(lost, lost)
    return scatter


def _uneven_pairs(
    scatter: Array, spreads: Array, count: int, given: np.dtype
) -> tuple[Array, Array]:
    """Find the rank on standardised columns, so that columns in small units are not lost."""
    scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    values, vectors = np.linalg.eigh(scatter * np.outer(scales, scales))
    kept = values > _noise(scatter.dtype, given) * values[-1]
    root = spreads[:, None] * vectors[:, kept] * np.sqrt(values[kept])
    axes, lengths, _ = np.linalg.svd(root, full_matrices=False)
    return lengths[:count] ** 2, axes[:, :count]


def _wide_pairs(
    rows: Matrix, mean: Array, roots: Array, count: int, dtype: type, exact: bool
) -> Eigenpairs:
    """With fewer rows than columns, the rows' inner products are the smaller problem."""
    if isinstance(rows, np.ndarray):
        centred: Matrix = (rows - mean).astype(dtype, copy=False)
    else:
        centred = rows.astype(np.float64)
    gram = inner_products(centred)
    roots = roots.astype(gram.dtype)
    gram *= np.outer(roots, roots)
    gram = _centred(_centred(gram, roots).T, roots)
    pairs = top_eigenpairs(gram, count, exact)
    return _other_side(pairs, centred.T @ (roots[:, None] * _centred(pairs.vectors, roots)))


def inner_products(rows: Matrix) -> Array:
    return np.asarray(rows @ rows.T if isinstance(rows, np.ndarray) else (rows @ rows.T).toarray())


def _sparse_pairs(
    rows: csr_array, mean: Array, roots: Array, count: int, exact: bool
) -> Eigenpairs:
    """Centring stays implicit, so the rows stay sparse."""
    columns = rows.T.tocsr()

    def to_rows(vectors: Array) -> Array:
        return np.asarray(roots[:, None] * (rows @ vectors - mean @ vectors))

    def to_columns(vectors: Array) -> Array:
        return np.asarray(columns @ (roots[:, None] * _centred(vectors, roots)))

    wide = rows.shape[0] < rows.shape[1]
    first, second = (to_columns, to_rows) if wide else (to_rows, to_columns)
    pairs = lanczos(lambda v: second(first(v.T)).T, min(rows.shape), count, rows.dtype, exact)
    return _other_side(pairs, to_columns(pairs.vectors)) if wide else pairs


def _other_side(pairs: Eigenpairs, vectors: Array) -> Eigenpairs:
    lengths = np.linalg.norm(vectors, axis=0)
    return Eigenpairs(pairs.values, vectors / np.where(lengths > 0, lengths, 1), 0.0)
