"""Products of tall arrays, made block by block so that they stay in the cache and share cores."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.numerics.arrays import Array, read_only, squared_lengths
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.parallel import blocks, parallel_map

_BLOCK_ROWS = 1024


def projected(rows: Array, matrix: Array, shift: Array | None, unit: bool) -> Array:
    """`rows @ matrix + shift` in the rows' precision. With `unit`, each is scaled to length 1.

    >>> projected(np.array([[1.0, 2], [0, 0]]), np.diag([3.0, 2]), None, unit=True)
    array([[0.6, 0.8],
           [0. , 0. ]])
    """
    matrix, images = matrix.astype(rows.dtype), np.empty((len(rows), matrix.shape[1]), rows.dtype)

    def fill(block: slice) -> None:
        part = np.matmul(rows[block], matrix, out=images[block])
        if shift is not None:
            part += shift.astype(part.dtype)
        if unit:
            lengths = np.sqrt(squared_lengths(part))
            part /= np.where(lengths > 0, lengths, 1)[:, None]

    parallel_map(fill, blocks(len(rows), _BLOCK_ROWS))
    return images


def mixed(weights: csr_array, rows: Array, block: slice) -> Array:
    """`weights[block] @ rows`, twice as fast as scipy's."""
    sums = np.zeros((block.stop - block.start, rows.shape[1]), rows.dtype)
    pointers = weights.indptr[block.start : block.stop + 1].astype(np.int64)
    entries = slice(pointers[0], pointers[-1])
    columns, values = (
        weights.indices[entries].astype(np.int64),
        weights.data[entries].astype(rows.dtype),
    )
    _add_rows(pointers - pointers[0], columns, values, read_only(rows), sums)
    return sums


@kernel
def _add_rows(pointers: Array, columns: Array, values: Array, rows: Array, sums: Array) -> None:
    for i in range(len(sums)):
        total = sums[i]
        for entry in range(pointers[i], pointers[i + 1]):
            row, value = rows[columns[entry]], values[entry]
            for axis in range(np.uint64(len(total))):
                total[axis] += value * row[axis]
