"""For independent samples of one distribution: match the clusters of one to those of the other.

One matching of two clusterings is mostly wrong, but the right parts of many add up. The idea is
from mini-vec2vec (Dar, 2025).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cospace_core.alignment.init.assignment import match_graphs
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.procrustes import cheapest, descend, nearest_rotation
from cospace_core.alignment.space import SearchSpace
from cospace_core.numerics.arrays import Array, unit_rows
from cospace_core.numerics.clustering import k_means
from cospace_core.numerics.parallel import parallel_map
from cospace_core.transport.problem import Marginals

_FEWEST_AXES = 7
_AXES = 32
_CLUSTERINGS = 12
_CLUSTERS = 64
_ROWS = 8000
_EPSILONS = [0.16] * 10


def clusters(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    problem = space.problem(_AXES)
    count = min(_CLUSTERS, len(problem.x) // 8, len(problem.y) // 8)
    if space.rank < _FEWEST_AXES or count < 8:
        return []

    def match(own: np.random.Generator) -> tuple[Array, Array]:
        batch = problem.batch(_ROWS, own)
        x = k_means(batch.x, batch.marginals.a, batch.x[:count], 15)[0]
        y = k_means(batch.y, batch.marginals.b, batch.y[:count], 15)[0]
        x, y = x[: len(y)], y[: len(x)]
        y = y[match_graphs(_angles(x), _angles(y), own)]
        return (unit_rows(x), unit_rows(y)) if problem.spherical else (x, y)

    matches = parallel_map(match, rng.spawn(_CLUSTERINGS))
    crosses = [x.T @ y for x, y in matches]
    # All centres together are the dense places of each set, free of the rows' own noise.
    x, y = (np.concatenate(centres) for centres in zip(*matches, strict=True))
    even = np.full(len(x), 1 / len(x))
    pooled = replace(problem, x=x, y=y, marginals=Marginals(even, even, problem.marginals.shares))
    estimates = [nearest_rotation(pooled, cross) for cross in (np.sum(crosses, axis=0), *crosses)]
    return cheapest(pooled, descend(pooled, estimates, _EPSILONS), 2, apart=0.5)


def _angles(centres: Array) -> Array:
    """The standardised cosines between centres."""
    directions = unit_rows(centres - centres.mean(axis=0))
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, 0)
    return np.asarray(cosines / max(cosines.std(), 1e-9), np.float32)
