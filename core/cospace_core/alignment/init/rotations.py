"""Random rotations, which cover a space of a few dimensions."""

from collections.abc import Sequence

import numpy as np

from cospace_core.alignment.problem import Estimate, Problem
from cospace_core.alignment.procrustes import cheapest, descend, nearest_rotation
from cospace_core.alignment.space import SearchSpace

# Beyond this, the basin of the right map is too small a share of all rotations.
_MOST_AXES = 8
_ROTATIONS, _KEPT = 40, 6
# A partial match must find a shift too, and a side with fewer axes must find its plane.
_MORE_IF_PARTIAL, _MORE_IF_UNEQUAL = 8, 3
_COARSE, _FINE = np.geomspace(0.4, 0.1, 5), np.geomspace(0.1, 0.03, 8)


def random_rotations(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """Anneals many on the coreset, and goes on with the better third."""
    if max(space.whole.axes) > _MOST_AXES:
        return []
    problem = space.coreset
    partial, unequal = problem.marginals.partial, problem.axes[0] != problem.axes[1]
    count = _ROTATIONS * _MORE_IF_PARTIAL**partial * _MORE_IF_UNEQUAL**unequal
    estimates = [nearest_rotation(problem, rng.normal(size=problem.axes)) for _ in range(count)]
    if partial:
        estimates = [_displaced(problem, estimate, rng) for estimate in estimates]
    estimates = cheapest(problem, descend(problem, estimates, _COARSE), count // 3)
    return cheapest(problem, descend(problem, estimates, _FINE), _KEPT, apart=0.1)


def _displaced(problem: Problem, estimate: Estimate, rng: np.random.Generator) -> Estimate:
    """A part lies off the centre of its whole, and is smaller than equal spreads would say."""
    first, second = problem.marginals.shares
    growth = 1.0 if problem.constraints.factor else (second / first) ** rng.uniform(0.1, 0.6)
    reach = (1 - min(first, second)) * max(growth, 1) / np.sqrt(problem.axes[1])
    return Estimate(estimate.matrix * growth, rng.normal(0, reach, problem.axes[1]))
