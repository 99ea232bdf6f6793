"""Rows in 8 bits a value. Their products are about three times as fast as float32's, and their
error has a bound, so they can rule pairs out of an exact search."""

from typing import NamedTuple

import numpy as np

from cospace_core.numerics.arrays import Array, read_only
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.parallel import blocks, parallel_map

_BLOCK_VALUES = 1 << 21
# Keeps the step of an all-zero row above 0.
_TINY = 1e-30


class Codes(NamedTuple):
    """Row j is within `errors[j]` of `values[j] * steps[j]`, and neither is over `lengths[j]`.

    So the product of two rows is within `e1 * l2 + l1 * e2` of that of their codes.

    >>> Codes.of(np.array([[1, -0.25]], np.float32)).values
    array([[127, -32]], dtype=int8)
    """

    values: Array
    steps: Array
    errors: Array
    lengths: Array

    @classmethod
    def of(cls, rows: Array) -> "Codes":
        codes = cls(np.empty(rows.shape, np.int8), *np.empty((3, len(rows)), np.float32))
        rows = read_only(rows)
        parts = blocks(len(rows), max(_BLOCK_VALUES // rows.shape[1], 1))
        parallel_map(lambda part: _encode(rows[part], *(it[part] for it in codes)), parts)
        return codes

    def ceilings(self, query: Array) -> Array:
        """For each row, a number that its product with a float32 `query` (d,) is not above."""
        products = self.errors * np.linalg.norm(query)

        def add(part: slice) -> None:
            _add_products(query, self.values[part], self.steps[part], products[part])

        parallel_map(add, blocks(len(products), 4 * _BLOCK_VALUES // len(query)))
        return np.asarray(products)


@kernel
def _encode(rows: Array, codes: Array, steps: Array, errors: Array, lengths: Array) -> None:
    for i in range(rows.shape[0]):
        row, code, bits = rows[i], codes[i], np.int32(0)
        # Magnitudes order as their bits do, and a maximum of integers vectorises.
        for value in row.view(np.int32):
            bits = max(bits, np.int32(value & 0x7FFFFFFF))
        step = np.float32(np.int32(bits).view(np.float32) / 127 + _TINY)
        error, square = np.float32(0), np.float32(0)
        for axis in range(len(row)):
            level = np.rint(row[axis] / step)
            code[axis] = level
            error += (row[axis] - level * step) ** 2
            square += row[axis] ** 2
        steps[i], errors[i] = step, 1.01 * np.sqrt(error)
        lengths[i] = np.sqrt(square) + errors[i]


@kernel
def _add_products(query: Array, codes: Array, steps: Array, products: Array) -> None:
    for i in range(codes.shape[0]):
        total = np.float32(0)
        for axis in range(len(query)):
            total += query[axis] * np.float32(codes[i, axis])
        products[i] += total * steps[i]
