"""Couples two sets of any size, again and again as they move."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.transport.dense import sinkhorn
from cospace_core.transport.problem import DENSE_ENTRIES, Marginals, Plan
from cospace_core.transport.sparse import (
    likely_pairs,
    pair_costs,
    per_entry,
    pruned,
    sparse_sinkhorn,
    with_values,
)

_PARTNERS = 20
_COOLING = 4.0
_COLD_START = 0.02


class Coupler:
    """Keeps the potential and the likely pairs from one plan to the next.

    Rows should be centred and of about unit size.
    """

    def __init__(self, marginals: Marginals) -> None:
        self.marginals = marginals
        self.dense = len(marginals.a) * len(marginals.b) <= DENSE_ENTRIES
        self._potential: Array | None = None
        self._pairs: csr_array | None = None

    def forget_pairs(self) -> None:
        """Have the likely pairs listed anew, for sets that have moved far."""
        self._pairs = None

    def plan(self, x: Array, y: Array, epsilon: float, tol: float, sweeps: int) -> Plan[Matrix]:
        if not self.dense:
            # Listed pairs may allow no exact plan, and then the potential drifts: it is not reused.
            return sparse_sinkhorn(self._costs(x, y), self.marginals, epsilon, None, tol, sweeps)
        if self._potential is None:
            self._cool(x, y, epsilon)
        plan = sinkhorn(x, y, self.marginals, epsilon, self._potential, tol, sweeps)
        self._potential = plan.potential
        return plan

    def mutual_plan(self, x: Array, y: Array, epsilon: float) -> csr_array:
        """For rows of length 1: each pair by how surely both rows choose it, and by its cosine.

        It is the product of the two entropic plans that keep one marginal each. Keeping both would
        force a confident partner on every row that has none.
        """
        costs = self._costs(x, y)
        rows, columns = per_entry(costs, np.arange(len(x))), costs.indices
        gibbs = np.exp(np.maximum((costs.data.min() - costs.data) / np.float64(epsilon), -300))
        mass = gibbs**2 / (np.bincount(rows, gibbs)[rows] * np.bincount(columns, gibbs)[columns])
        a, b = self.marginals.a * len(x), self.marginals.b * len(y)
        mass *= np.sqrt(a[rows] * b[columns]) * np.maximum(1 - costs.data / 2, 1e-3) ** 2
        return pruned(with_values(costs, mass))

    def candidates(self, x: Array, y: Array) -> csr_array:
        """The likely pairs, as last listed."""
        if self._pairs is None:
            self._pairs = likely_pairs(x, y, _PARTNERS)
        return self._pairs

    def _costs(self, x: Array, y: Array) -> csr_array:
        return pair_costs(x, y, self.candidates(x, y))

    def final_plan(self, x: Array, y: Array, epsilon: float) -> Plan[Matrix]:
        """A plan that meets its marginals as closely as a bounded amount of work allows."""
        if not self.dense:
            return self.plan(x, y, epsilon, 1e-3, 40)
        return self.plan(x, y, epsilon, 2e-4, int(np.clip(1e9 / (len(x) * len(y)), 200, 600)))

    def _cool(self, x: Array, y: Array, epsilon: float) -> None:
        """Sinkhorn crawls from a cold start at a small epsilon, so come down to it in steps."""
        steps = int(np.log(max(_COLD_START / epsilon, 1)) / np.log(_COOLING))
        for step in range(steps, 0, -1):
            warm = sinkhorn(
                x, y, self.marginals, epsilon * _COOLING**step, self._potential, 3e-3, 30
            )
            self._potential = warm.potential
