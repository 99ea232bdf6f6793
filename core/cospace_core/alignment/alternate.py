"""The one loop of the solver: a coupling under the map, then a map under the coupling."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Problem = TypeVar("Problem")
Estimate = TypeVar("Estimate")
Coupling = TypeVar("Coupling")
Step = TypeVar("Step")


def alternate(
    problem: Problem,
    estimate: Estimate,
    couple: Callable[[Problem, Estimate, Step], Coupling],
    fit: Callable[[Problem, Estimate, Coupling, Step], Estimate],
    schedule: Iterable[Step],
    until: Callable[[Sequence[Estimate]], bool] | None = None,
) -> list[Estimate]:
    """Block coordinate descent on `sum_ij G_ij |f(x_i) - g(y_j)|^2`, over G and the maps f and g.

    It makes one round for each step of the `schedule`, such as an epsilon, and returns each
    round's estimate. It ends early once `until` holds for those. With entropic transport and
    Procrustes this is Wasserstein Procrustes; with nearest neighbours it is ICP.

    >>> nearest = lambda points, shift, _: min(points, key=lambda point: abs(point - shift))
    >>> halfway = lambda points, shift, partner, _: (shift + partner) / 2
    >>> alternate([-8, 4], 0, nearest, halfway, range(3))
    [2.0, 3.0, 3.5]
    """
    path: list[Estimate] = []
    for step in schedule:
        estimate = fit(problem, estimate, couple(problem, estimate, step), step)
        path.append(estimate)
        if until and until(path):
            break
    return path
