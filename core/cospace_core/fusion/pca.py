"""MDS of Euclidean features, which is PCA and needs no distance matrix."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.fusion.mds import Axes
from cospace_core.numerics.arrays import Array, Matrix, column_signs, dense
from cospace_core.numerics.eigen import Eigenpairs, lanczos, solves_directly, top_eigenpairs
from cospace_core.numerics.parallel import blocks, parallel_map

# Up to this many multiplications, double precision costs nothing that a user would notice.
_SMALL_WORK = 1e9
# Columns whose spreads differ more than this hide each other in a covariance matrix.
_UNEVEN = 300.0
_BLOCK_VALUES = 1 << 21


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


def principal_axes(rows: Matrix, count: int, dtype: type, exact: bool = True) -> Axes:
    """The top `count` axes, less those that hold only rounding noise."""
    mean = np.asarray(rows.sum(axis=0, dtype=np.float64)) / rows.shape[0]
    if not isinstance(rows, np.ndarray) and not solves_directly(min(rows.shape), count):
        pairs = _sparse_pairs(rows.astype(dtype), mean.astype(dtype), count, exact)
    elif rows.shape[0] < rows.shape[1]:
        pairs = _wide_pairs(rows, mean, count, dtype, exact)
    else:
        scatter = _scatter(rows, mean, dtype)
        # What rounding leaves of a constant column is no spread.
        spreads = np.sqrt(np.maximum(scatter.diagonal(), 0))
        spreads[spreads < 1e-11 * np.abs(mean) * rows.shape[0] ** 0.5] = 0
        if dtype is np.float64 and (spreads[spreads > 0] < spreads.max() / _UNEVEN).any():
            return _signed(mean, *_uneven_pairs(scatter, spreads, count, rows.dtype))
        pairs = top_eigenpairs(scatter, count, exact)
    kept = pairs.values > _noise(np.dtype(dtype), rows.dtype) * pairs.values[0]
    return _signed(mean, pairs.values[kept], pairs.vectors[:, kept])


def _noise(working: np.dtype, given: np.dtype) -> float:
    """The share of the largest eigenvalue that rounding can explain, in the sums or the data."""
    return float(max(10 * np.finfo(working).eps, 100 * np.finfo(given).eps ** 2, 1e-14))


def _signed(mean: Array, values: Array, vectors: Array) -> Axes:
    return Axes(mean, vectors * column_signs(vectors), values.astype(np.float64))


def _scatter(rows: Matrix, mean: Array, dtype: type) -> Array:
    centre: Array = mean.astype(dtype)

    def product(block: slice) -> Array:
        part = dense(rows[block]) - centre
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


def _wide_pairs(rows: Matrix, mean: Array, count: int, dtype: type, exact: bool) -> Eigenpairs:
    """With fewer rows than columns, the rows' inner products are the smaller problem."""
    if isinstance(rows, np.ndarray):
        centred: Matrix = (rows - mean).astype(dtype, copy=False)
    else:
        centred = rows.astype(np.float64)
    gram = inner_products(centred)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    pairs = top_eigenpairs(gram, count, exact)
    return _other_side(pairs, centred.T @ (pairs.vectors - pairs.vectors.mean(axis=0)))


def inner_products(rows: Matrix) -> Array:
    return np.asarray(rows @ rows.T if isinstance(rows, np.ndarray) else (rows @ rows.T).toarray())


def _sparse_pairs(rows: csr_array, mean: Array, count: int, exact: bool) -> Eigenpairs:
    """Centring stays implicit, so the rows stay sparse."""
    columns = rows.T.tocsr()

    def to_rows(vectors: Array) -> Array:
        return np.asarray(rows @ vectors - mean @ vectors)

    def to_columns(vectors: Array) -> Array:
        return np.asarray(columns @ (vectors - vectors.mean(axis=0)))

    wide = rows.shape[0] < rows.shape[1]
    first, second = (to_columns, to_rows) if wide else (to_rows, to_columns)
    pairs = lanczos(lambda v: second(first(v.T)).T, min(rows.shape), count, rows.dtype, exact)
    return _other_side(pairs, to_columns(pairs.vectors)) if wide else pairs


def _other_side(pairs: Eigenpairs, vectors: Array) -> Eigenpairs:
    lengths = np.linalg.norm(vectors, axis=0)
    return Eigenpairs(pairs.values, vectors / np.where(lengths > 0, lengths, 1), 0.0)
