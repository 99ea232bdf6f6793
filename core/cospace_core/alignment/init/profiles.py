"""For sets that hold mostly the same items: an item's sorted similarities name it in any space.

The idea is from Artetxe, Labaka and Agirre (ACL 2018).
"""

from collections.abc import Sequence

import numpy as np

from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.procrustes import descend, fit_to_plan, nearest_rotation
from cospace_core.alignment.space import EVALUATION_ROWS, SearchSpace
from cospace_core.numerics.arrays import Array, unit_rows
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.transport.coupler import Coupler

_QUANTILES = 192
_PROFILE_EPSILON = 0.04
_EPSILONS = [0.09] * 8


def profiles(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """On the first rows, which two vocabularies in order of frequency have in common."""
    if space.rank < 2:
        return []
    rows = [sample.rows[:EVALUATION_ROWS] for sample in space.samples]
    problem = space.whole.subset(*(np.arange(len(side)) for side in rows))
    x, y = map(_profiles, space.place(rows[0], rows[1], (space.source.rank, space.target.rank)))
    votes = Coupler(problem.marginals).plan(x, y, _PROFILE_EPSILON, tol=0.05, iterations=5).mass
    estimate = fit_to_plan(problem, nearest_rotation(problem, np.eye(*problem.axes)), votes)
    # These rows have their partners among them, which a batch from all rows has not.
    return descend(problem, [estimate], _EPSILONS) if problem.spherical else [estimate]


def _profiles(points: Array) -> Array:
    """Quantiles of each row of the Gram matrix's square root, with most of them in the tails."""
    variances, axes = np.linalg.eigh(points.T @ points)
    root = points @ (axes * np.maximum(variances, 1e-6 * variances[-1]) ** -0.25)
    places = (1 - np.cos(np.linspace(0, np.pi, _QUANTILES))) / 2 * (len(points) - 1)
    picks = np.rint(places).astype(np.int64)
    parts = parallel_map(lambda b: np.sort(root[b] @ root.T)[:, picks], blocks(len(root), 256))
    quantiles = unit_rows(np.concatenate(parts))
    return unit_rows(quantiles - quantiles.mean(axis=0))
