"""Wasserstein Procrustes (Grave, Joulin and Berthet, AISTATS 2019), on many estimates at once.

Its maps are a rotation, a shift and a factor, so unlike the final map they cannot collapse.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cospace_core.alignment.alternate import alternate
from cospace_core.alignment.anchors import anchor_weights
from cospace_core.alignment.moments import (
    Moments,
    pair_moments,
    paired_axes,
    plan_moments,
    spread_ratio,
)
from cospace_core.alignment.problem import Estimate, Problem
from cospace_core.numerics.arrays import Array, Matrix, thinned
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.transport.rough import RoughSinkhorn

# A stack of plans this large stays in the cache.
_ENTRIES_A_STACK = 1 << 18
# Potentials carry over between rounds, so each round needs few Sinkhorn iterations.
_ITERATIONS = 4
# Rounds creep along one direction, so each goes this much further the way that the last went.
MOMENTUM = 0.6
# Enough rows to compare two maps, or to measure an axis.
_FEW_ROWS = 400
_ROWS_FOR_A_SPREAD = 2000


class _Step(NamedTuple):
    epsilon: float
    momentum: float


def descend(
    problem: Problem, estimates: Sequence[Estimate], epsilons: Sequence[float] | Array
) -> list[Estimate]:
    """One round of entropic transport and Procrustes for each epsilon, from every estimate."""
    schedule = [_Step(float(epsilon), MOMENTUM) for epsilon in epsilons]
    schedule[-1] = schedule[-1]._replace(momentum=0.0)

    def of_stack(block: slice) -> list[Estimate]:
        stack = [estimate.resized(problem.axes) for estimate in estimates[block]]
        transport = RoughSinkhorn(len(stack), problem.marginals)

        def couple(problem: Problem, stack: list[Estimate], step: _Step) -> Array:
            x, y = zip(*(estimate.overlay(problem) for estimate in stack), strict=True)
            targets = np.stack(y) if problem.spherical else problem.y
            return transport.plans(np.stack(x), targets, step.epsilon, _ITERATIONS)

        return alternate(problem, stack, couple, _fit_stack, schedule)[-1]

    size = max(1, _ENTRIES_A_STACK // (len(problem.x) * len(problem.y)))
    return [one for stack in parallel_map(of_stack, blocks(len(estimates), size)) for one in stack]


def _fit_stack(
    problem: Problem, stack: list[Estimate], plans: Array, step: _Step
) -> list[Estimate]:
    return _fit(problem, stack, plan_moments(problem.x, problem.y, plans), step.momentum)


def fit_to_plan(problem: Problem, estimate: Estimate, plan: Matrix) -> Estimate:
    """The map that fits a coupling (m, n) and the anchors best."""
    moments = plan_moments(problem.x, problem.y, plan, _ROWS_FOR_A_SPREAD).stacked()
    return _fit(problem, [estimate.resized(problem.axes)], moments)[0]


def fit_to_pairs(
    problem: Problem, estimate: Estimate, x: Array, y: Array, weights: Array
) -> Estimate:
    """The map that takes each row of x to the same row of y, as far as it fits the anchors too."""
    return _fit(problem, [estimate], pair_moments(x, y, weights[None] / weights.sum()))[0]


def nearest_rotation(problem: Problem, cross: Array, initializer: str = "given") -> Estimate:
    """The estimate that turns about the centre, by the orthogonal map nearest to `cross` (p, q)."""
    rotations, metrics = _rotations(problem, cross[None])
    matrix = (rotations[0] * (problem.constraints.factor or 1)).astype(np.float32)
    return Estimate(matrix, np.zeros(problem.axes[1], np.float32), initializer, metric=metrics[0])


def _fit(
    problem: Problem, stack: Sequence[Estimate], moments: Moments, momentum: float = 0.0
) -> list[Estimate]:
    plain = central = moments.central()
    if len(problem.anchors[0]):
        residuals = np.stack([estimate.residuals(*problem.anchors) for estimate in stack])
        weights = anchor_weights(residuals, problem.y, min(len(problem.x), len(problem.y)))
        known = pair_moments(*problem.anchors, weights * moments.mass[:, None])
        central = (moments + known).central()
    cross = (central.pulled() if problem.constraints.shared_features else central).xy
    earlier = [estimate.cross for estimate in stack if estimate.cross is not None]
    if momentum and earlier:
        cross = cross + momentum * (moments.xy - np.stack(earlier))
    rotations, metrics = _rotations(problem, cross)
    factors = problem.constraints.factor or spread_ratio(central, rotations)[:, None, None]
    matrices = rotations * factors
    shifts = (central.y - (central.x[:, None] @ matrices)[:, 0]).astype(np.float32)
    costs, matrices = plain.relative_cost(matrices), matrices.astype(np.float32)
    return [
        replace(
            old,
            matrix=matrices[at],
            shift=shifts[at],
            cost=float(costs[at]),
            metric=metrics[at],
            cross=moments.xy[at],
        )
        for at, old in enumerate(stack)
    ]


def _rotations(problem: Problem, crosses: Array) -> tuple[Array, Sequence[Array | None]]:
    proper = problem.oriented and not problem.constraints.allow_reflection
    left, strengths, right = paired_axes(crosses, proper)
    if not problem.spherical:
        return left @ right, [None] * len(crosses)
    x, y = (np.square(points[:_FEW_ROWS]).mean(axis=0) for points in (problem.x, problem.y))
    correlations = strengths / np.sqrt((x @ left**2) * (right**2 @ y) + 1e-30)
    weights = np.sqrt(correlations / (correlations.max(axis=1, keepdims=True) + 1e-30) + 1e-6)
    return left @ right, list((right.mT @ (weights[..., None] * right)).astype(np.float32))


def cheapest(
    problem: Problem, estimates: Sequence[Estimate], count: int, apart: float = 0.03
) -> list[Estimate]:
    """The `count` cheapest, less any within a mean squared distance of `apart` of a cheaper one."""

    def log_cost(estimate: Estimate) -> float:
        residuals = np.minimum(estimate.residuals(*problem.anchors), 2)
        missed = residuals.mean() if len(residuals) else 0
        return float(np.log(max(estimate.cost, 0) + 1e-3) + estimate.penalty(problem) + missed)

    kept: list[tuple[Estimate, Array]] = []
    x = thinned(problem.x, _FEW_ROWS)
    for estimate in sorted(estimates, key=log_cost):
        moved = estimate.move(x)
        if all(((moved - other) ** 2).sum() > apart * len(x) for _, other in kept):
            kept.append((estimate, moved))
        if len(kept) == count:
            break
    return [estimate for estimate, _ in kept]
