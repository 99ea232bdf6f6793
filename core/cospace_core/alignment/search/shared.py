"""The search where the columns mean the same on both sides, so that no change is a candidate.

A difference in make-up looks much like a batch effect, and a map that removes it does harm. So each
freer map must remove most of the misfit that the stiffer one leaves: first none, then a shift
learnt from mutual nearest neighbours (Haghverdi et al., Nature Biotechnology 2018), and then a
rotation.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cospace_core.alignment.flexible.pairing import make_up_line, offsets
from cospace_core.alignment.problem import Constraints, Estimate, Problem
from cospace_core.alignment.samples import Samples, evenly_by_radius
from cospace_core.alignment.search.multistart import measure
from cospace_core.alignment.search.result import SearchResult
from cospace_core.alignment.search.scorer import Scorer
from cospace_core.alignment.space import Basis, Preconditioning, SearchSpace
from cospace_core.alignment.spacing import BROAD_FROM, NEIGHBORS, distances_to, probes
from cospace_core.alignment.task import Task
from cospace_core.numerics.arrays import Array, participation_ratio, squared_lengths, unit_rows
from cospace_core.numerics.index import Index

# More rows would only sharpen the misfit, until no batch effect seemed to be a shift.
_ROWS = 600
_SHIFT_ROUNDS = 12
# A round that removes less than this share of the pairs' squared distance is the last.
_SETTLED = 0.01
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
    whole = SearchSpace.of(samples, axes, constraints, task.training)
    first, second = map(_thinned, (whole.source, whole.target), whole.distinct_rows)
    space = replace(whole, source=first, target=second)
    problem = space.evaluation
    unchanged = _unchanged(space, factor)
    best, least = unchanged, _misfit(problem, unchanged)
    after, shifted = least, unchanged
    # From afar, mutual neighbours are only the ends that face each other, so centring is tried too.
    centred = replace(unchanged, shift=0 * unchanged.shift)
    for start, bar in ((unchanged, _MIXED), (centred, _CLOSE)):
        if least > bar and (left := _misfit(problem, found := _shifted(problem, start))) < after:
            if _gains(after, left) and (start is unchanged or left < _CLOSE):
                least, best = left, _safer(problem, unchanged, found, left)
            after, shifted = left, found
    if least > _CLOSE and not known and not (free := rotated()).space.whole.spherical:
        turned = _in_space(space, free)
        moves = turned.residuals(problem.x, shifted.move(problem.x))
        # A rotation is learnt as if the make-up were equal, so all of both sides must then mix.
        near = np.median(moves) < _FURTHEST and free.measures.knn_ratio <= _MIXED
        if near and _misfit(problem, turned) < min(_CLOSE, after**_LEFT):
            return replace(free, measures=replace(free.measures, move=float(moves.mean() ** 0.5)))
    scorer = Scorer(space)
    if scorer.is_exact(centred) and not scorer.is_exact(unchanged):
        # Rows land on rows, so the make-up is the same, and the means give the shift exactly.
        best, least = replace(centred, initializer="shift"), _misfit(problem, centred)
    measures = measure(scorer, candidate := scorer.score(best))
    move = _move_along(problem, unchanged, best)
    mixing, worst = _mixing(problem, best, bool(known))
    measures = replace(measures, knn_ratio=least, move=move, mixing=mixing, worst_mixing=worst)
    return SearchResult(whole, candidate.estimate, measures, final=True)


def _thinned(basis: Basis, distinct: Array) -> Basis:
    sample = basis.sample
    kept = distinct[evenly_by_radius(squared_lengths(sample.rows)[distinct], _ROWS)]
    weights = sample.weights[kept] / sample.weights[kept].sum()
    fewer = replace(sample, index=sample.index[kept], weights=weights, rows=sample.rows[kept])
    return replace(basis, sample=fewer)


def _safer(problem: Problem, unchanged: Estimate, shifted: Estimate, left: float) -> Estimate:
    """The shift, whose misfit is `left`, less any needless part that the make-up could explain."""
    line = make_up_line(shifted.move(problem.x), problem.y)
    if line is None or len(problem.anchors[0]):
        return shifted
    across = replace(shifted, shift=shifted.shift - (shifted.shift - unchanged.shift) @ line * line)
    rest = _misfit(problem, across)
    return shifted if rest > _CLOSE and _gains(rest, left) else across


def _move_along(problem: Problem, unchanged: Estimate, estimate: Estimate) -> float:
    """A shift changes which rows are nearest only as far as it runs along the rows' spread."""
    shift, sides = estimate.shift - unchanged.shift, (unchanged.move(problem.x), problem.y)
    spread = max(side.var(axis=0).sum() for side in sides)
    return float(max((side @ shift).std() for side in sides) / spread)


def _mixing(problem: Problem, estimate: Estimate, cosine: bool) -> tuple[float, float | None]:
    """The share of a row's neighbours that are of the other side, over that share by chance.

    It is the median on the side that is better covered, or 0 if a quarter of each side has no such
    neighbour: then the rest may only be similar kinds. In broad sets, where an absent kind of row
    does not stand apart, the other side is measured too.
    """
    x, y = estimate.move(problem.x), problem.y
    both = np.vstack([x, y])
    index = Index(unit_rows(both - both.mean(axis=0)) if cosine else both)
    shares = []
    for own, is_first in zip(np.split(index.corpus, [len(x)]), (True, False), strict=True):
        found = index.closest(probes(own), 3 * NEIGHBORS + 1)[:, 1:]
        others = np.mean((found < len(x)) != is_first, axis=1) / (1 - len(own) / len(both))
        shares.append(np.median(others) if np.quantile(others, 0.25) else 0.0)
    broad = cosine or participation_ratio(both) >= BROAD_FROM
    return float(max(shares)), float(min(shares)) if broad else None


def _known_axes(samples: Samples) -> int | None:
    """How many axes the rows pin down, if they spread over twice as many: the rest is noise."""
    known = round(_AXES_A_ROOT * min(len(sample.rows) for sample in samples) ** 0.5)
    noisy = min(participation_ratio(sample.rows) for sample in samples) > 2 * known
    return known if noisy else None


def _misfit(problem: Problem, estimate: Estimate) -> float:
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


def _shifted(problem: Problem, start: Estimate) -> Estimate:
    """Shifts by the mean offset of mutual neighbours, for as long as that brings them nearer.

    Further rounds would slide one set along the other, towards its denser kinds of row.
    """
    if len(problem.anchors[0]):
        x, y = problem.anchors
        return Estimate(start.matrix, np.mean(y - x @ start.matrix, axis=0), "shift")
    x, y, shift = problem.x @ start.matrix, problem.y, start.shift
    for _ in range(_SHIFT_ROUNDS):
        left = offsets(x + shift, y)
        shift = shift + (step := left.mean(axis=0))
        if step @ step < _SETTLED * squared_lengths(left).mean():
            break
    return Estimate(start.matrix, shift, "shift")


def _in_space(space: SearchSpace, other: SearchResult) -> Estimate:
    rows = probes(space.source.sample.rows)
    free = replace(space, constraints=replace(space.constraints, factor=None))
    return free.estimate_from(rows, other.space.images(other.estimate, rows).astype(rows.dtype))
