"""Turns a stored array into a table's values."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from cospace_app.readers.source import Reading, Source
from cospace_core.data.table import Table, float_type
from cospace_core.numerics.arrays import Matrix


def check_matrix(source: Source, shape: tuple[int, ...], stored: np.dtype[Any] | None) -> None:
    """Refuse an array by its header alone. `stored` is None for a sparse one."""
    if stored is not None and stored.kind not in "biuf":
        held = "Python objects, which are never unpickled" if stored.hasobject else f"{stored.name}"
        raise source.error("not_a_matrix", f"holds {held}. Save an array of real numbers.")
    sizes = matrix_shape(shape)
    if len(sizes) != 2 or min(sizes) < 0:
        raise source.error(
            "not_a_matrix", f"holds an array of shape {shape}. Save a matrix, one row a sample."
        )
    entry_bytes = 0 if stored is None else float_type(stored).itemsize
    source.check_shape(source.rows_wanted(sizes[0]), sizes[1], entry_bytes)


def matrix_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A vector is one column, and axes of length 1 beyond two are dropped."""
    sizes = list(shape)
    while len(sizes) > 2 and 1 in sizes:
        sizes.remove(1)
    return (sizes[0], 1) if len(sizes) == 1 else tuple(sizes)


def read_array(source: Source, array: Any, ids: Any = None) -> Reading:
    return Reading(Table(to_values(source, array), ids))


def to_values(source: Source, array: Any) -> Matrix:
    """Floats in C order or CSR, copied only if they are not so already."""
    return _to_csr(source, array) if issparse(array) else _to_dense(source, np.asarray(array))


def _to_dense(source: Source, array: Any) -> Matrix:
    check_matrix(source, array.shape, array.dtype)
    rows = array.reshape(matrix_shape(array.shape))[: source.options.row_limit]
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(rows, float_type(array.dtype))


def _to_csr(source: Source, array: Any) -> Matrix:
    check_matrix(source, (0, 0), array.dtype)
    source.check_shape(*array.shape)
    source.check_bytes(array.nnz * (float_type(array.dtype).itemsize + 4))
    if hasattr(array, "check_format"):
        # scipy trusts indices, and would write outside its arrays for a wrong one.
        array.check_format(full_check=True)
        if (np.diff(array.indptr) < 0).any():
            raise ValueError("the index pointers decrease")
    matrix = csr_array(array.astype(float_type(array.dtype), copy=False))
    if source.options.row_limit:
        matrix = matrix[: source.options.row_limit]
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # it may be the caller's own
        matrix.sum_duplicates()
    return matrix
