"""A transport plan, as the arrays of the coupling that a user gets."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from cospace_core.numerics.arrays import Array, Matrix, dense
from cospace_core.transport.problem import DENSE_ENTRIES, Marginals

# Triplets leave out entries under this share of their row's and their column's largest,
_NEGLIGIBLE = 1e-3
# and hold at most this many a row on average.
_ENTRIES_A_ROW = 64


def coupling_arrays(
    plan: Matrix, marginals: Marginals, index: tuple[Array, Array], shape: tuple[int, int]
) -> dict[str, Array]:
    """`index` holds the input row of each of the plan's rows and columns, out of `shape`."""
    small = plan.shape[0] * plan.shape[1] <= DENSE_ENTRIES
    mass = _within_limits(dense(plan) if small else plan, *marginals.limits)
    rows, columns, entries = _triplets(mass, *marginals.limits)
    arrays = {
        "coupling.rows": index[0][rows],
        "coupling.columns": index[1][columns],
        "coupling.mass": entries,
    }
    if shape[0] * shape[1] <= DENSE_ENTRIES:
        arrays["coupling.dense"] = _whole(dense(mass), index, shape)
    return arrays


def _within_limits(mass: Matrix, row_limits: Array, column_limits: Array) -> Matrix:
    """Trim the columns that carry too much (Altschuler, Weed and Rigollet, NeurIPS 2017).

    What is trimmed is shared among all pairs with room left. A sparse plan leaves that part out.
    """
    trimmed = mass * np.minimum(
        column_limits / np.maximum(mass.sum(axis=0, dtype=np.float64), 1e-300), 1
    )
    trimmed /= max(trimmed.sum(), 1)
    if not isinstance(trimmed, np.ndarray):
        return csr_array(trimmed)
    free_rows = np.maximum(row_limits - trimmed.sum(axis=1), 1e-30)
    free_columns = np.maximum(column_limits - trimmed.sum(axis=0), 1e-30)
    missing = max(1 - trimmed.sum(), 0)
    trimmed += np.outer(missing * free_rows / free_rows.sum(), free_columns / free_columns.sum())
    return np.asarray(trimmed)


def _triplets(mass: Matrix, row_limits: Array, column_limits: Array) -> tuple[Array, Array, Array]:
    rows: Array
    columns: Array
    if isinstance(mass, np.ndarray):
        bars = np.minimum.outer(mass.max(axis=1), mass.max(axis=0))
        rows, columns = np.nonzero(
            (mass >= _NEGLIGIBLE * bars) & (mass > 1e-9 * row_limits[:, None])
        )
        entries = mass[rows, columns]
    else:
        listed = coo_array(mass)
        kept = listed.data >= _NEGLIGIBLE * np.minimum(
            row_limits[listed.row], column_limits[listed.col]
        )
        rows, columns, entries = listed.row[kept], listed.col[kept], listed.data[kept]
    most = _ENTRIES_A_ROW * max(mass.shape)
    if len(entries) <= most:
        return rows, columns, entries
    kept = np.zeros(len(entries), bool)
    kept[np.argpartition(entries, -most)[-most:]] = True
    for owners, count in zip((rows, columns), mass.shape, strict=True):
        peaks = np.zeros(count, entries.dtype)
        np.maximum.at(peaks, owners, entries)
        kept[np.flatnonzero(entries == peaks[owners])[:most]] = True
    return rows[kept], columns[kept], entries[kept]


def _whole(mass: Array, index: tuple[Array, Array], shape: tuple[int, int]) -> Array:
    if mass.shape == shape:
        return mass
    whole = np.zeros(shape)
    whole[np.ix_(*index)] = mass
    return whole
