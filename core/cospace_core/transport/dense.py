"""Entropic transport between two sets small enough for one dense kernel."""

from dataclasses import dataclass

import numpy as np

from cospace_core.arrays import Array, squared_lengths
from cospace_core.parallel import blocks, parallel_map
from cospace_core.transport.balance import balance
from cospace_core.transport.passes import exponentiate, rescale, sweep

_CACHED_ENTRIES = 1 << 17
_SHARED_ENTRIES = 1 << 21


@dataclass(frozen=True)
class DensePlan:
    """`potential` is the columns' dual variable, in the cost's units, to warm-start the next."""

    mass: Array
    potential: Array
    error: float
    sweeps: int


class _DenseGibbs:
    def __init__(self, left: Array, right: Array, a: Array) -> None:
        self._left = np.column_stack([left, np.ones(len(left))]).astype(np.float32)
        self._right = np.vstack([right.T, np.zeros(len(right))]).astype(np.float32)
        self._masses = a.astype(np.float32)
        self.matrix = np.empty((len(left), len(right)), np.float32)
        self.parts = blocks(len(left), max(4, _SHARED_ENTRIES // len(right)))
        # A thin product is bound by memory, so it is exponentiated while still in the cache.
        self._tile = max(_CACHED_ENTRIES // len(right), 4 * left.shape[1])

    def rebuild(self, log_v: Array) -> Array:
        self._right[-1] = log_v
        peaks = np.empty(len(self._left), np.float32)

        def build(part: slice) -> None:
            left, matrix, part_peaks = self._left[part], self.matrix[part], peaks[part]
            for tile in blocks(len(left), self._tile):
                exponentiate(np.matmul(left[tile], self._right, out=matrix[tile]), part_peaks[tile])

        parallel_map(build, self.parts)
        return peaks

    def sweep(self, v: Array) -> tuple[Array, Array]:
        u, v = np.empty_like(self._masses), v.astype(np.float32)
        totals = parallel_map(
            lambda part: sweep(self.matrix[part], self._masses[part], v, u[part]), self.parts
        )
        return u.astype(np.float64), sum(totals[1:], totals[0].astype(np.float64))


def sinkhorn(
    x: Array,
    y: Array,
    a: Array,
    b: Array,
    epsilon: float,
    potential: Array | None = None,
    tol: float = 1e-3,
    sweeps: int = 1000,
) -> DensePlan:
    """The plan G that minimises sum G_ij |x_i - y_j|^2 - epsilon H(G), with marginals a and b.

    a and b are positive and have the same sum. H is the entropy. The rows' marginal is exact,
    and `error` is the columns' L1 error as a share of the mass: compare it with `tol`.

    >>> points, weights = np.array([[0.0], [1.0]]), np.array([0.5, 0.5])
    >>> sinkhorn(points, points, weights, weights, 0.01).mass.round(3).tolist()
    [[0.5, 0.0], [0.0, 0.5]]
    """
    # A shift of either set leaves the plan as it is, and centred products lose no digits.
    x, y = x - x.mean(axis=0, dtype=np.float64), y - y.mean(axis=0, dtype=np.float64)
    lengths = squared_lengths(y)
    start = -lengths if potential is None else potential - lengths
    plan = sinkhorn_on_products(2 * x, y, a, b, epsilon, start, tol, sweeps)
    return DensePlan(plan.mass, plan.potential + lengths, plan.error, plan.sweeps)


def sinkhorn_on_products(
    left: Array,
    right: Array,
    a: Array,
    b: Array,
    epsilon: float,
    potential: Array,
    tol: float,
    sweeps: int,
) -> DensePlan:
    """`sinkhorn` for the cost -left_i . right_j."""
    root = np.sqrt(epsilon)
    gibbs = _DenseGibbs(left / root, right / root, a)
    scaling = balance(gibbs, a, b, potential / epsilon, tol, sweeps)
    u, v = scaling.u.astype(np.float32), scaling.v.astype(np.float32)
    parallel_map(lambda part: rescale(gibbs.matrix[part], u[part], v), gibbs.parts)
    return DensePlan(gibbs.matrix, scaling.log_v * epsilon, scaling.error, scaling.sweeps)
