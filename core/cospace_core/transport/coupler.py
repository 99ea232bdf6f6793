"""Couples two sets of any size, again and again as they move."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.transport.dense import sinkhorn
from cospace_core.transport.problem import DENSE_ENTRIES, Marginals, Plan
from cospace_core.transport.sparse import (
    likely_pairs,
    pair_costs,
    sparse_sinkhorn,
)

_PARTNERS = 12
_COOLING = 4.0
_COLD_START = 0.02
# Below this, float32 products no longer resolve the costs.
LEAST_DENSE_EPSILON = 2e-5


class Coupler:
    """Keeps the potential and the likely pairs from one plan to the next.

    Rows should be centred and of about unit size.
    """

    def __init__(
        self, marginals: Marginals, pairs: csr_array | None = None, rough: bool = False
    ) -> None:
        """Given `pairs`, only those may carry mass. `rough` is as in `likely_pairs`."""
        self.marginals, self._rough = marginals, rough
        self.dense = pairs is None and len(marginals.a) * len(marginals.b) <= DENSE_ENTRIES
        self._potential: Array | None = None
        self._pairs = pairs

    def forget_pairs(self) -> None:
        """Have the likely pairs listed anew, for sets that have moved far."""
        self._pairs = None

    def plan(self, x: Array, y: Array, epsilon: float, tol: float, iterations: int) -> Plan[Matrix]:
        if not self.dense:
            # Listed pairs may allow no exact plan, and then the potential drifts: it is not reused.
            return sparse_sinkhorn(self.costs(x, y), self.marginals, epsilon, None, tol, iterations)
        epsilon = max(epsilon, LEAST_DENSE_EPSILON)
        if self._potential is None:
            self._cool(x, y, epsilon)
        plan = sinkhorn(x, y, self.marginals, epsilon, self._potential, tol, iterations)
        self._potential = plan.potential
        return plan

    def candidates(self, x: Array, y: Array) -> csr_array:
        """The likely pairs, as last listed."""
        if self._pairs is None:
            self._pairs = likely_pairs(x, y, _PARTNERS, self._rough)
        return self._pairs

    def costs(self, x: Array, y: Array) -> csr_array:
        """The squared distances of the likely pairs."""
        return pair_costs(x, y, self.candidates(x, y))

    def final_plan(self, x: Array, y: Array, epsilon: float) -> Plan[Matrix]:
        """A plan that meets its marginals as closely as a bounded amount of work allows."""
        if not self.dense:
            return self.plan(x, y, epsilon, 1e-3, int(np.clip(2e7 / (len(x) + len(y)), 16, 40)))
        return self.plan(x, y, epsilon, 2e-4, int(np.clip(1e9 / (len(x) * len(y)), 200, 600)))

    def _cool(self, x: Array, y: Array, epsilon: float) -> None:
        """Sinkhorn crawls from a cold start at a small epsilon, so come down to it in steps."""
        steps = int(np.log(max(_COLD_START / epsilon, 1)) / np.log(_COOLING))
        for step in range(steps, 0, -1):
            warm = sinkhorn(
                x, y, self.marginals, epsilon * _COOLING**step, self._potential, 3e-3, 30
            )
            self._potential = warm.potential
