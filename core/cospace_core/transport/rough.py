"""A few Sinkhorn iterations on many small problems at once, which is all that a search needs."""

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.jit import kernel
from cospace_core.transport.passes import exponentiate, iterate, rescale
from cospace_core.transport.problem import Marginals, lift


class RoughSinkhorn:
    """Plans for a stack of `count` moving sets. Each call warm-starts from the one before."""

    def __init__(self, count: int, marginals: Marginals) -> None:
        self._marginals = marginals
        self._a, self._b = (masses.astype(np.float32) for masses in marginals.with_slack)
        self._potential = np.zeros((count, len(self._b)), np.float32)
        # One buffer serves every round, because fresh pages cost as much as an iteration.
        self._scores = np.empty((count, len(self._a), len(self._b)), np.float32)

    def plans(self, x: Array, y: Array, epsilon: float, iterations: int) -> Array:
        """A stack of plans, valid until the next call."""
        root = epsilon**0.5
        left, right = lift(x / root, y / root, self._marginals)
        np.matmul(left, right.mT, out=self._scores)
        log_v = self._potential / np.float32(epsilon)
        _scale_each(self._scores, self._a, self._b, log_v, iterations)
        self._potential = log_v * np.float32(epsilon)
        return self._scores[:, : x.shape[1], : y.shape[-2]]


@kernel
def _scale_each(scores: Array, a: Array, b: Array, log_v: Array, iterations: int) -> None:
    u, peaks = np.empty(len(a), np.float32), np.empty(len(a), np.float32)
    for item in range(len(scores)):
        gibbs, v = scores[item], np.ones(len(b), np.float32)
        exponentiate(gibbs, log_v[item], peaks)
        for count in range(iterations):
            totals = iterate(gibbs, a, v, u)
            if count < iterations - 1:
                for j in range(len(b)):
                    v[j] = min(max(b[j] / totals[j], 1e-9), 1e9)
        rescale(gibbs, u, v)
        for j in range(len(b)):
            log_v[item, j] += np.log(v[j])
