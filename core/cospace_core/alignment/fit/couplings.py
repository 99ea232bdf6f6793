"""The first block of the iteration: the coupling from which the next map learns."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.alignment.fit.settings import Tie
from cospace_core.alignment.support import NOISE_REACH
from cospace_core.model.support import support
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.transport.coupler import Coupler
from cospace_core.transport.sparse import pair_costs, per_entry, pruned, with_values


def coupling(coupler: Coupler, x: Array, y: Array, epsilon: float, tie: Tie) -> Matrix:
    """A plan (m, n) of mass 1 between x (m, d) and y (n, d)."""
    return (_entropic if tie == "neighbors" else _dual_softmax)(coupler, x, y, epsilon)


def _entropic(coupler: Coupler, x: Array, y: Array, epsilon: float) -> Matrix:
    """Entropic transport, loosely converged: for rows that have only neighbours."""
    plan = coupler.plan(x, y, epsilon, tol=5e-3, iterations=30 if coupler.dense else 10).mass
    return plan if isinstance(plan, np.ndarray) else pruned(plan)


def _dual_softmax(coupler: Coupler, x: Array, y: Array, epsilon: float) -> csr_array:
    """`softmax_j(-C_ij / epsilon) softmax_i(-C_ij / epsilon)`: for rows that have partners.

    Keeping both marginals would force a confident partner on every row that has none. Pairs also
    count by their cosine, and not at all beyond the reach of the noise.
    """
    if coupler.dense:
        coupler.forget_pairs()
    costs = coupler.costs(x, y)
    squares = costs.data.astype(float)
    rows, columns = per_entry(costs, np.arange(len(x))), costs.indices
    mass = np.sqrt(coupler.marginals.a[rows] * coupler.marginals.b[columns])
    for owners, count in ((rows, len(x)), (columns, len(y))):
        least = np.full(count, np.inf)
        np.minimum.at(least, owners, squares)
        gibbs = np.exp(np.maximum((least[owners] - squares) / epsilon, -60))
        mass *= gibbs / np.bincount(owners, gibbs)[owners]
    plan = pruned(with_values(costs, mass * np.maximum(1 - squares / 2, 1e-3) ** 2))
    distances = np.sqrt(pair_costs(x, y, plan).data)
    usual = float(np.quantile(distances, 0.5, weights=plan.data, method="inverted_cdf"))
    reach = NOISE_REACH * max(usual, epsilon**0.5)
    return pruned(with_values(plan, plan.data * support(distances, reach)))
