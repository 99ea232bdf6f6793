"""The top eigenpairs of a symmetric matrix, by block Lanczos where a full solve would be slow.

ARPACK multiplies one vector at a time and so waits on memory; blocks run at the speed of a
matrix product, and spread over cores.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from cospace_core.numerics.arrays import Array, unit_rows
from cospace_core.numerics.parallel import blocks, parallel_map

_DIRECT_SIZE = 600
_FLAT_SIZE = 1600
_BLOCK = 16
_ROUGH_TOLERANCE = 2e-2


@dataclass(frozen=True)
class Eigenpairs:
    """Largest first. `negative_sum` is the size of all negative eigenvalues together."""

    values: Array
    vectors: Array
    negative_sum: float


def solves_directly(size: int, count: int) -> bool:
    return size <= max(_DIRECT_SIZE, 5 * count)


def top_eigenpairs(matrix: Array, count: int, exact: bool = True) -> Eigenpairs:
    """Unless `exact`, the last pairs may be rough, which serves when only their span matters."""
    if solves_directly(len(matrix), count):
        values, vectors = _eigh(matrix)
        negative_sum = float(_negative_parts(values).sum())
        return Eigenpairs(values[::-1][:count], vectors[:, ::-1][:, :count], negative_sum)

    def multiply(rows: Array) -> Array:
        strips = blocks(len(matrix), max(512, -(-len(matrix) // 4)))
        return np.hstack(parallel_map(lambda strip: rows @ matrix[:, strip], strips))

    return lanczos(multiply, len(matrix), count, matrix.dtype, exact)


def top_eigenvectors(matrix: Array, count: int, exact: bool = True) -> Array:
    """For spectra as flat as canonical correlations', where Lanczos gains only on large ones."""
    size = len(matrix)
    if 200 <= size <= min(_FLAT_SIZE, 50 * count) and 6 * count <= size:
        wanted = (size - count, size - 1)
        return scipy.linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)[1][:, ::-1]
    return top_eigenpairs(matrix, count, exact).vectors


def rough_bordered_eigenvectors(matrix: Array, split: int, count: int) -> Array | None:
    """Rough top eigenvectors of [[A, B], [B', 0]], or None where this gains or gives too little.

    The part u of one with value v solves (A + B B' / v) u = v u, and the rest is B' u / v. One
    typical v gives a smaller eigenproblem whose vectors nearly span those of all the top values.
    """
    spare = count + max(count // 2, _BLOCK)
    size = len(matrix)
    if not (_DIRECT_SIZE < size <= _FLAT_SIZE and 4 * spare <= split <= 0.7 * size):
        return None
    border = matrix[:split, split:]
    probes = np.random.default_rng(0).standard_normal((8, size)).astype(matrix.dtype)
    for _ in range(3):
        probes = unit_rows(probes @ matrix)
    typical = float(np.linalg.norm(probes @ matrix, axis=1).mean()) or 1.0
    first = top_eigenvectors(matrix[:split, :split] + border @ border.T / typical, spare, False)
    second = np.linalg.qr(border.T @ first)[0]
    images = np.hstack([matrix[:, :split] @ first, matrix[:, split:] @ second])
    values, mixes = _eigh(np.vstack([first.T @ images[:split], second.T @ images[split:]]))
    values, mixes = values[::-1][:count], mixes[:, ::-1][:, :count]
    vectors = np.vstack([first @ mixes[:spare], second @ mixes[spare:]])
    residuals = np.linalg.norm(images @ mixes - vectors * values, axis=0)
    return vectors if residuals.max() <= _ROUGH_TOLERANCE * values[0] else None


def lanczos(
    multiply: Callable[[Array], Array], size: int, count: int, dtype: np.dtype, exact: bool
) -> Eigenpairs:
    """`multiply` applies the matrix to each row of its argument."""
    block = _BLOCK * (1 + count // 100)
    tolerance = np.finfo(dtype).eps ** 0.6 if exact else _ROUGH_TOLERANCE
    start = np.random.default_rng(0).standard_normal((block, size)).astype(dtype)
    basis, rest = np.empty((0, size), dtype), start
    projected = np.empty((0, 0), dtype)
    target = (2 * count // block + 4) * block
    while True:
        used = len(basis)
        target = min(target, size)
        basis = np.vstack([basis, np.empty((target - used, size), dtype)])
        projected = np.pad(projected, (0, target - used))
        for first in range(used, target, block):
            last = min(first + block, target)
            basis[first:last] = _orthonormal(rest, basis[:first])[: last - first]
            image = multiply(basis[first:last])
            projected[first:last, :last] = overlaps = image @ basis[:last].T
            rest = image - overlaps @ basis[:last]
        values, mixes = _eigh(projected)
        top, top_values = mixes[:, ::-1][:, :count].copy(), values[::-1][:count]
        residuals = np.linalg.norm(top[-len(rest) :].T @ rest, axis=1)
        scale = np.maximum(np.abs(top_values), (1e-2 if exact else 1) * np.abs(values).max())
        if target == size or (residuals <= tolerance * scale).all():
            # The first block is random, so its weights make a quadrature of the whole spectrum.
            weights = np.square(mixes[:block]).sum(axis=0) * size / block
            return Eigenpairs(top_values, basis.T @ top, float(_negative_parts(values) @ weights))
        target += target // 4
        target += -target % block


def _negative_parts(values: Array) -> Array:
    rounding = 100 * np.finfo(values.dtype).eps * np.abs(values).max()
    return np.where(values < -rounding, -values, 0)


def _orthonormal(rows: Array, basis: Array) -> Array:
    """Orthonormal rows that extend the basis, even when `rows` are only rounding noise."""
    eps = np.finfo(rows.dtype).eps
    for attempt in range(5):
        squares, turn = np.linalg.eigh(rows @ rows.T)
        if squares[0] > max(1000 * eps * squares[-1], np.finfo(rows.dtype).tiny):
            rows = (turn / np.sqrt(squares)).T @ rows
            if attempt and squares[0] > 0.25:
                break
        else:
            noise = np.random.default_rng(len(basis)).standard_normal(rows.shape)
            rows = rows + (eps * np.abs(rows).max() or 1) * noise.astype(rows.dtype)
            rows = np.linalg.qr(rows.T)[0].T
        rows = rows - (rows @ basis.T) @ basis
    return rows


def _eigh(matrix: Array) -> tuple[Array, Array]:
    # numpy lets other threads run, but works in double precision whatever it is given.
    if matrix.dtype == np.float32:
        return scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
    return np.linalg.eigh(matrix)
