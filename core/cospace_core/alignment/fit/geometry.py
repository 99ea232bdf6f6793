"""The paper's geometry term, which asks a map to keep neighbours together."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.alignment.moments import plan_moments
from cospace_core.alignment.spacing import spacing_of
from cospace_core.numerics.arrays import Array, thinned
from cospace_core.transport.problem import Marginals
from cospace_core.transport.sparse import likely_pairs, pair_costs, sparse_sinkhorn

_ROWS = 4000
_NEIGHBORS = 12


def dirichlet_energy(points: Array) -> Array:
    """X'LX for the Laplacian L of an entropic coupling of the set with itself.

    No row may couple with itself: it would, entirely, and L would be zero.
    """
    points = thinned(points, _ROWS)
    near = likely_pairs(points, points, _NEIGHBORS).tocoo()
    others = near.row != near.col
    pairs = csr_array((near.data[others], (near.row[others], near.col[others])), near.shape)
    costs = pair_costs(points, points, csr_array(pairs + pairs.T))
    even = np.full(len(points), 1 / len(points))
    spacing = spacing_of(points)
    epsilon = max(spacing.gap / 2, spacing.nearest / 20)
    plan = sparse_sinkhorn(costs, Marginals(even, even), epsilon, tol=1e-2, iterations=30)
    sums = plan_moments(points, points, plan.mass)
    return np.asarray((sums.xx + sums.yy - sums.xy - sums.xy.T) / 2)
