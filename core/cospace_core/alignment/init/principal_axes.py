"""Principal axes onto principal axes, which leaves only their signs to find."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cospace_core.alignment.problem import Estimate, Problem
from cospace_core.alignment.procrustes import cheapest, descend, nearest_rotation
from cospace_core.alignment.space import SearchSpace

# Later axes have like variances and mix freely, so they come several at a time.
_AXES = (1, 2, 3, 4, 5, 6, 8, 10, 14, 18)
_BEAM = 8
_EPSILONS = np.geomspace(0.15, 0.05, 5)


def skewness(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """Each axis points the way that it is skewed. This is exact for two copies of one set."""
    whole = space.whole
    first, second = whole.marginals.a @ whole.x**3, whole.marginals.b @ whole.y**3
    return [nearest_rotation(whole, np.diag(np.where(first * second < 0, -1.0, 1.0)))]


def beam_search(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """Adds one axis at a time, pointing either way, and keeps the cheapest maps.

    It finds sets that agree less on each later axis, such as two assays of the same cells.
    """
    top, beam = space.whole.axes[0], [Estimate(np.zeros((0, 0)), np.zeros(0))]
    for count in [*(count for count in _AXES if count < top), top]:
        problem = _leading(space.coreset, count)
        beam = [_extended(problem, estimate, sign) for estimate in beam for sign in (1, -1)]
        beam = cheapest(problem, descend(problem, beam, _EPSILONS), _BEAM)
    return beam


def _leading(problem: Problem, count: int) -> Problem:
    x, y, first, second = (rows[:, :count] for rows in (problem.x, problem.y, *problem.anchors))
    oriented = problem.oriented and count == problem.axes[0]
    return replace(problem, x=x, y=y, anchors=(first, second), oriented=oriented)


def _extended(problem: Problem, estimate: Estimate, sign: int) -> Estimate:
    known, extended = len(estimate.matrix), estimate.resized(problem.axes)
    extended.matrix[known, known] = sign
    return extended
