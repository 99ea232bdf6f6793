"""The search where the columns mean the same on both sides, so that no change is a candidate.

A difference in make-up looks much like a batch effect, and a map that removes it does harm. So each
freer map must remove most of the misfit that the stiffer one leaves: first none, then a shift
learnt from mutual nearest neighbours (Haghverdi et al., Nature Biotechnology 2018), and then a
rotation.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cospace_core.alignment.alternate import alternate
from cospace_core.alignment.problem import Constraints, Estimate, Problem
from cospace_core.alignment.samples import Samples
from cospace_core.alignment.search.multistart import measure
from cospace_core.alignment.search.result import SearchResult
from cospace_core.alignment.search.scorer import Scorer
from cospace_core.alignment.space import Preconditioning, SearchSpace
from cospace_core.alignment.spacing import NEIGHBORS, distances_to, probes
from cospace_core.alignment.task import Task
from cospace_core.numerics.arrays import Array, squared_lengths

_SHIFT_ROUNDS = 8
# The share of the log misfit that a freer map may leave.
_LEFT = 0.5
# Up to this misfit the sides mix as well as two samples of one set do.
_MIXED = 1.15
# A rotation that moves rows further, squared and over the spread, has changed their partners.
_FURTHEST = 0.5
_ALL_AXES = Preconditioning(whitening=0, axes=768)


def stiffest(task: Task, samples: Samples, rotated: Callable[[], SearchResult]) -> SearchResult:
    """`rotated` runs the usual search from the identity, which is only needed if a shift fails."""
    options = task.options
    if options.whitening is not None or options.beta:
        return rotated()
    source, target = samples
    factor = 1.0 if source.normalize == "standard" else source.spread / target.spread
    constraints = Constraints(options.shares, factor, shared_features=True)
    space = SearchSpace.of(samples, _ALL_AXES, constraints, task.training)
    problem = space.evaluation
    unchanged = _unchanged(space, factor)
    shifted = alternate(problem, unchanged, _mutual_pairs, _fit_shift, range(_SHIFT_ROUNDS))[-1]
    before, after = (misfit(problem, estimate) for estimate in (unchanged, shifted))
    best, least = (shifted, after) if _gains(before, after) else (unchanged, before)
    if least > _MIXED and not (free := rotated()).space.whole.spherical:
        moved = _in_space(space, free)
        near = np.median(moved.residuals(problem.x, shifted.move(problem.x))) < _FURTHEST
        if near and misfit(problem, moved) < _MIXED and _gains(after, misfit(problem, moved)):
            return free
    scorer = Scorer(space)
    measures = replace(measure(scorer, candidate := scorer.score(best)), knn_ratio=least)
    return SearchResult(space, candidate.estimate, measures, final=True)


def misfit(problem: Problem, estimate: Estimate) -> float:
    """The median k-NN distance ratio of the side that is better covered, or that of the anchors.

    Each row's distances to the other side are set against those of its nearest row there.
    """
    sets, ratios = (estimate.move(problem.x), problem.y), []
    for own, other in (sets, sets[::-1]):
        k = min(NEIGHBORS // 2, len(other) - 1)
        found, between = distances_to(probes(own), other, k)
        within = distances_to(other[found[:, 0]], other, k + 1)[1].sum(axis=1) / k + 1e-30
        ratios.append(np.median(between.mean(axis=1) / within))
    missed = estimate.residuals(*problem.anchors)
    return float(max(min(ratios), np.median(missed) / np.median(within) if len(missed) else 0))


def _gains(before: float, after: float) -> bool:
    return before > _MIXED and after < before**_LEFT


def _unchanged(space: SearchSpace, factor: float) -> Estimate:
    source, target = space.samples
    offset = 0 * source.mean if source.normalize == "standard" else target.like_rows(source.mean)
    offset = offset if target.reduction is None else offset @ target.reduction
    shift = (offset @ space.target.vectors).astype(np.float32)
    return Estimate(np.float32(factor) * np.eye(len(shift), dtype=np.float32), shift, "no change")


def _mutual_pairs(problem: Problem, estimate: Estimate, _: int) -> tuple[Array, Array]:
    """Rows that are among each other's nearest, by CSLS, since hubs would draw the shift."""
    x, y = estimate.move(problem.x), problem.y
    squares = squared_lengths(x)[:, None] + squared_lengths(y) - 2 * x @ y.T
    k = min(NEIGHBORS, *squares.shape)

    def nearest(values: Array) -> tuple[Array, Array]:
        return np.partition(values, k - 1)[:, :k], np.partition(values.T, k - 1)[:, :k]

    by_row, by_column = nearest(squares)
    squares -= (by_row.mean(axis=1)[:, None] + by_column.mean(axis=1)) / 2
    by_row, by_column = nearest(squares)
    rows, columns = np.nonzero((squares <= by_row[:, -1:]) & (squares <= by_column[:, -1]))
    return rows, columns


def _fit_shift(
    problem: Problem, estimate: Estimate, pairs: tuple[Array, Array], _: int
) -> Estimate:
    x, y = (
        problem.anchors if len(problem.anchors[0]) else (problem.x[pairs[0]], problem.y[pairs[1]])
    )
    return Estimate(estimate.matrix, np.mean(y - x @ estimate.matrix, axis=0), "shift")


def _in_space(space: SearchSpace, other: SearchResult) -> Estimate:
    rows = probes(space.source.sample.rows)
    free = replace(space, constraints=replace(space.constraints, factor=None))
    return free.estimate_from(rows, other.space.images(other.estimate, rows).astype(rows.dtype))
