"""From the few dozen axes of a search on the sphere to the few hundred that the sides share."""

from dataclasses import replace

from cospace_core.alignment.alternate import alternate
from cospace_core.alignment.fit.couplings import coupling
from cospace_core.alignment.fit.settings import Tie, softness
from cospace_core.alignment.problem import Estimate, Problem
from cospace_core.alignment.procrustes import fit_to_plan
from cospace_core.alignment.space import Preconditioning, Stage
from cospace_core.alignment.spacing import epsilon_between
from cospace_core.numerics.arrays import Matrix
from cospace_core.transport.coupler import Coupler

# The axes of the two stages, and the rounds of Wasserstein Procrustes at each.
FIRST_AXES, SECOND_AXES, _ROUNDS = 128, 256, 2
# The power of its variance by which each axis is divided.
_WHITENING = 0.4


def grow(stage: Stage, axes: int, coupler: Coupler, tie: Tie) -> Stage:
    """The map on more axes. What sets neighbours apart lies on weak ones, so it whitens further."""
    space = replace(stage.space, preconditioning=Preconditioning(_WHITENING, axes, spherical=True))

    def couple(problem: Problem, estimate: Estimate, number: int) -> Matrix:
        # Partners that one round has drawn together teach the next, as mere neighbours do not.
        if number == 0 or tie == "partners":
            coupler.forget_pairs()
        x, y = estimate.overlay(problem) if number else stage.overlay
        return coupling(coupler, x, y, softness(tie) * epsilon_between(x, y), tie)

    def fit(problem: Problem, estimate: Estimate, plan: Matrix, number: int) -> Estimate:
        return fit_to_plan(problem, estimate, plan)

    problem = space.problem(axes).subset(*stage.rows)
    estimate = alternate(problem, stage.estimate, couple, fit, range(_ROUNDS))[-1]
    return Stage(space, estimate, stage.rows, estimate.overlay(problem))
