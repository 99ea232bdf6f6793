"""From the few dozen axes of a search on the sphere to the few hundred that the sides share."""

from dataclasses import replace

from cospace_core.alignment.alternate import alternate
from cospace_core.alignment.fit.couplings import dual_softmax, entropic
from cospace_core.alignment.fit.settings import Tie
from cospace_core.alignment.problem import Estimate, Problem
from cospace_core.alignment.procrustes import fit_to_plan
from cospace_core.alignment.space import SearchSpace
from cospace_core.alignment.spacing import across, natural_epsilon
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.transport.coupler import Coupler

# The axes of each round of Wasserstein Procrustes. True partners keep teaching for longer.
_AMONG_NEIGHBORS = (128, 128, 256, 256)
_AMONG_PARTNERS = (128, 128, 128, 192, 192, 192, 320, 320, 320)


def grow(
    space: SearchSpace, start: Estimate, rows: tuple[Array, Array], coupler: Coupler, tie: Tie
) -> Estimate:
    """The map on more axes, learnt from these rows. Off the sphere it has all that it needs."""
    if not space.whole.spherical:
        return start
    wanted = _AMONG_NEIGHBORS if tie == "neighbors" else _AMONG_PARTNERS
    schedule = [min(axes, space.rank) for axes in wanted]
    problems = {axes: space.problem(axes).subset(*rows) for axes in {*schedule, len(start.matrix)}}

    def couple(problems: dict[int, Problem], estimate: Estimate, axes: int) -> Matrix:
        if axes > len(estimate.matrix):
            coupler.forget_pairs()
        x, y = estimate.overlay(problems[len(estimate.matrix)])
        method = entropic if tie == "neighbors" else dual_softmax
        return method(coupler, x, y, natural_epsilon(across(x, y)))

    def fit(problems: dict[int, Problem], estimate: Estimate, plan: Matrix, axes: int) -> Estimate:
        # The learnt metric speeds a search, but here it would starve the new axes.
        return replace(fit_to_plan(problems[axes], estimate, plan), metric=None)

    grown = alternate(problems, start, couple, fit, schedule)[-1]
    if tie != "neighbors":
        coupler.forget_pairs()
    return grown
