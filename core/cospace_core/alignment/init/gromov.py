"""Gromov-Wasserstein on the coreset (Peyre, Cuturi and Solomon, ICML 2016)."""

from collections.abc import Sequence

import numpy as np

from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.procrustes import fit_to_plan, nearest_rotation
from cospace_core.alignment.space import SearchSpace
from cospace_core.numerics.arrays import Array


def gromov_wasserstein(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """The coupling that best keeps distances between centres. It needs no common axes at all."""
    from ot.gromov import gromov_wasserstein as solve  # POT takes over half a second to import.

    problem = space.coreset
    a, b = problem.marginals.a, problem.marginals.b
    plan = solve(_distances(problem.x), _distances(problem.y), a, b, max_iter=50)
    return [fit_to_plan(problem, nearest_rotation(problem, np.eye(*problem.axes)), plan)]


def _distances(points: Array) -> Array:
    distances = np.linalg.norm(points[:, None] - points.astype(float), axis=2)
    return np.asarray(distances / max(distances.mean(), 1e-12))
