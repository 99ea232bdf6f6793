"""Entropic transport between two sets small enough for one dense kernel."""

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.transport.passes import exponentiate, iterate, rescale
from cospace_core.transport.problem import Marginals, Plan, lift
from cospace_core.transport.scaling import scale

_CACHED_ENTRIES = 1 << 17
_SHARED_ENTRIES = 1 << 21


class _DenseGibbs:
    def __init__(self, left: Array, right: Array, a: Array) -> None:
        self._left = left
        self._right = np.ascontiguousarray(right.T)
        self._masses = a.astype(np.float32)
        self.matrix = np.empty((len(left), len(right)), np.float32)
        self.parts = blocks(len(left), max(4, _SHARED_ENTRIES // len(right)))
        # A thin product is bound by memory, so it is exponentiated while still in the cache.
        self._tile = max(_CACHED_ENTRIES // len(right), 4 * left.shape[1])

    def rebuild(self, log_v: Array) -> Array:
        log_v = log_v.astype(np.float32)
        peaks = np.empty(len(self._left), np.float32)

        def build(part: slice) -> None:
            left, matrix, part_peaks = self._left[part], self.matrix[part], peaks[part]
            for tile in blocks(len(left), self._tile):
                np.matmul(left[tile], self._right, out=matrix[tile])
                exponentiate(matrix[tile], log_v, part_peaks[tile])

        parallel_map(build, self.parts)
        return peaks

    def iterate(self, v: Array) -> tuple[Array, Array]:
        u, v = np.empty_like(self._masses), v.astype(np.float32)
        totals = parallel_map(
            lambda part: iterate(self.matrix[part], self._masses[part], v, u[part]), self.parts
        )
        return u.astype(np.float64), sum(totals[1:], totals[0].astype(np.float64))


def sinkhorn(
    x: Array,
    y: Array,
    marginals: Marginals,
    epsilon: float,
    potential: Array | None = None,
    tol: float = 1e-3,
    iterations: int = 1000,
) -> Plan[Array]:
    """The plan G that minimises sum G_ij |x_i - y_j|^2 - epsilon H(G), within the marginals.

    H is the entropy (Cuturi, NeurIPS 2013). The rows' marginal is exact, and the plan's `error`
    is the columns' L1 error as a share of the mass: compare it with `tol`.

    >>> points, weights = np.array([[0.0], [1.0]]), np.array([0.5, 0.5])
    >>> sinkhorn(points, points, Marginals(weights, weights), 0.01).mass.round(2)[0].tolist()
    [0.5, 0.0]
    """
    # Products of centred rows lose no digits to an offset.
    centre, root = y.mean(axis=0, dtype=np.float64), np.sqrt(epsilon)
    a, b = marginals.with_slack
    gibbs = _DenseGibbs(*lift((x - centre) / root, (y - centre) / root, marginals), a)
    log_v = np.zeros(len(b)) if potential is None else potential / epsilon
    scaling = scale(gibbs, a, b, log_v, tol, iterations)
    u, v = scaling.u.astype(np.float32), scaling.v.astype(np.float32)
    parallel_map(lambda part: rescale(gibbs.matrix[part], u[part], v), gibbs.parts)
    mass = gibbs.matrix[: len(x), : len(y)]
    return Plan(
        mass, scaling.log_u * epsilon, scaling.log_v * epsilon, scaling.error, scaling.iterations
    )
