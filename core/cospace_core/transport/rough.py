"""A few Sinkhorn sweeps on many small problems at once, which is all that a search needs."""

from dataclasses import dataclass

import numpy as np

from cospace_core.arrays import Array
from cospace_core.jit import kernel
from cospace_core.transport.passes import exponentiate, rescale, sweep
from cospace_core.transport.problem import Marginals, lift


@dataclass(frozen=True)
class RoughPlans:
    """A stack of plans with their dual variables, slack included, in the cost's units."""

    mass: Array
    row_potential: Array
    potential: Array


class RoughSinkhorn:
    """Plans from each of `count` moving sets to y. Each call warm-starts from the one before."""

    def __init__(self, count: int, y: Array, marginals: Marginals) -> None:
        self._y, self._marginals = y, marginals
        self._a, self._b = (masses.astype(np.float32) for masses in marginals.with_slack)
        self._potential = np.zeros((count, len(self._b)), np.float32)
        # One buffer serves every round, because fresh pages cost as much as a sweep.
        self._scores = np.empty((count, len(self._a), len(self._b)), np.float32)

    def plans(self, x: Array, epsilon: float, sweeps: int) -> RoughPlans:
        """The masses are valid until the next call."""
        root = epsilon**0.5
        left, right = lift(x / root, self._y / root, self._marginals)
        np.matmul(left, right.T, out=self._scores)
        log_u = np.empty((len(x), len(self._a)), np.float32)
        log_v = self._potential / np.float32(epsilon)
        _balance_each(self._scores, self._a, self._b, log_u, log_v, sweeps)
        self._potential = log_v * np.float32(epsilon)
        mass = self._scores[:, : x.shape[1], : len(self._y)]
        return RoughPlans(mass, log_u * epsilon, self._potential)


@kernel
def _balance_each(
    scores: Array, a: Array, b: Array, log_u: Array, log_v: Array, sweeps: int
) -> None:
    u, peaks = np.empty(len(a), np.float32), np.empty(len(a), np.float32)
    for item in range(len(scores)):
        gibbs, v = scores[item], np.ones(len(b), np.float32)
        exponentiate(gibbs, log_v[item], peaks)
        for count in range(sweeps):
            totals = sweep(gibbs, a, v, u)
            if count < sweeps - 1:
                for j in range(len(b)):
                    v[j] = min(max(b[j] / totals[j], 1e-9), 1e9)
        rescale(gibbs, u, v)
        for i in range(len(a)):
            log_u[item, i] = np.log(u[i]) - peaks[i]
        for j in range(len(b)):
            log_v[item, j] += np.log(v[j])
