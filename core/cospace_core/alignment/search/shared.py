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
from cospace_core.alignment.spacing import BROAD_FROM, NEIGHBORS, distances_to, probes
from cospace_core.alignment.task import Task
from cospace_core.numerics.arrays import Array, participation_ratio, squared_lengths, unit_rows

_SHIFT_ROUNDS = 8
# The share of the log misfit that a freer map may leave: half as much, unless it ends close.
_LEFT, _CLOSE = 0.5, 1.5
# Up to this misfit the sides mix as well as two samples of one set do.
_MIXED = 1.15
# A rotation that moves rows further, squared and over the spread, has changed their partners.
_FURTHEST = 0.5
# n rows pin down about this many times sqrt(n) principal axes.
_AXES_A_ROOT = 1.5


def stiffest(task: Task, samples: Samples, rotated: Callable[[], SearchResult]) -> SearchResult:
    """`rotated` runs the usual search from the identity, which is only needed if a shift fails."""
    options = task.options
    if options.whitening is not None or options.beta:
        return rotated()
    source, target = samples
    factor = 1.0 if source.normalize == "standard" else source.spread / target.spread
    constraints = Constraints(options.shares, factor, shared_features=True)
    known = _known_axes(samples)
    axes = Preconditioning(0, known or len(source.mean))
    space = SearchSpace.of(samples, axes, constraints, task.training)
    problem = space.evaluation
    unchanged = _unchanged(space, factor)
    best, least = unchanged, misfit(problem, unchanged)
    shifts = []
    # From afar, mutual neighbours are only the ends that face each other, so centring is tried too.
    for start in (unchanged, replace(unchanged, shift=0 * unchanged.shift)):
        if least > _MIXED:
            shifted = alternate(problem, start, _mutual_pairs, _fit_shift, range(_SHIFT_ROUNDS))[-1]
            shifts.append((after := misfit(problem, shifted), shifted))
            if _gains(least, after) and (start is unchanged or after < _CLOSE):
                best, least = shifted, after
    if least > _CLOSE and not known and not (free := rotated()).space.whole.spherical:
        after, shifted = min(shifts, key=lambda it: it[0])
        turned = _in_space(space, free)
        near = np.median(turned.residuals(problem.x, shifted.move(problem.x))) < _FURTHEST
        if near and misfit(problem, turned) < min(_CLOSE, after**_LEFT):
            return free
    scorer = Scorer(space)
    measures = measure(scorer, candidate := scorer.score(best))
    move = float(np.linalg.norm(best.shift - unchanged.shift))
    mixing, worst = _mixing(problem, best, bool(known))
    measures = replace(measures, knn_ratio=least, move=move, mixing=mixing, worst_mixing=worst)
    return SearchResult(space, candidate.estimate, measures, final=True)


def _mixing(problem: Problem, estimate: Estimate, cosine: bool) -> tuple[float, float | None]:
    """The share of a row's neighbours that are of the other side, over that share by chance.

    It is the median on the side that is better covered. In broad sets, where an absent kind of row
    does not stand apart from the rest, the other side is measured too.
    """
    x, y = estimate.move(problem.x), problem.y
    both = np.vstack([x, y])
    both = unit_rows(both - both.mean(axis=0)) if cosine else both
    shares = []
    for own, sign in ((both[: len(x)], 1), (both[len(x) :], -1)):
        found = distances_to(probes(own), both, 3 * NEIGHBORS + 1)[0][:, 1:]
        shares.append(
            np.median((sign * (found - len(x) + 0.5) > 0).mean(axis=1)) / (1 - len(own) / len(both))
        )
    broad = cosine or participation_ratio(both) >= BROAD_FROM
    return float(max(shares)), float(min(shares)) if broad else None


def _known_axes(samples: Samples) -> int | None:
    """How many axes the rows pin down, if they spread over twice as many: the rest is noise."""
    known = round(_AXES_A_ROOT * min(len(sample.rows) for sample in samples) ** 0.5)
    noisy = min(participation_ratio(sample.rows) for sample in samples) > 2 * known
    return known if noisy else None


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
    return bool(after < max(min(before**_LEFT, _CLOSE), before ** (_LEFT / 2)))


def _unchanged(space: SearchSpace, factor: float) -> Estimate:
    source, target = space.samples
    offset = 0 * source.mean if source.normalize == "standard" else target.like_rows(source.mean)
    offset = offset if target.reduction is None else offset @ target.reduction
    shift = (offset @ space.target.vectors[:, : space.whole.axes[1]]).astype(np.float32)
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
