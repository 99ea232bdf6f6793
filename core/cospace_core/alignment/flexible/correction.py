"""The smooth correction that moves one set onto another, if held-out rows gain by one.

Pairing and fitting alternate, as in robust point matching (Chui and Rangarajan, CVIU 2003).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from cospace_core.alignment.flexible.bumps import Bumps
from cospace_core.alignment.flexible.pairing import (
    make_up_line,
    mutual_neighbors,
    offsets,
    pulls,
    transport_plan,
)
from cospace_core.alignment.spacing import distances_to, gaps_to
from cospace_core.alignment.support import has_support
from cospace_core.model.maps import Residual
from cospace_core.model.support import spacing
from cospace_core.numerics.arrays import Array, Matrix, squared_lengths, unit_rows
from cospace_core.numerics.index import Index
from cospace_core.numerics.parallel import parallel_map

PairRows = Callable[[Array, Array, int], Matrix]

# The correction is learnt from this many rows a side, and its coarse start from this many.
_ROWS, _COARSE_ROWS = 3000, 400
# Sets of at most this many axes may be shapes. Their points seek partners among this many.
_SHAPE_AXES, _SHAPE_ROWS = 4, 30_000
_FEWEST_ROWS = 20
# One row in this many is held out.
_TESTED = 5
# A known pair counts as this many rows.
_KNOWN_WEIGHT = 4.0
# Points have landed on points if they are within this share of the distance between neighbours.
_LANDED = 0.5
# Sets are mixed if the logs of their distances across, over those within, add up to less.
_MIXED = 0.1
# A looser correction must bring held-out rows this share closer, and beat chance by this many
# standard errors.
_LEAST_GAIN, _SURE = 0.002, 2.0


class Stiffness(NamedTuple):
    """The bumps' width, the penalty for each neighbour, and the neighbours paired in each round."""

    width: float
    penalty: float
    neighbors: Sequence[int]


# Samples of a population pair with a neighbourhood, and points of a shape with a point.
_FOR_POPULATIONS = [Stiffness(0.5, 1.0, [10] * 2), Stiffness(0.5, 0.1, [10] * 3)]
# Where the make-up differs among rows in reach, a looser one would fold one kind onto another.
_FOR_UNEQUAL = [Stiffness(0.5, 3.0, [10] * 2)]
# For shapes, widths and penalties.
_FOR_SHAPES = ((2, 0.1), (0.5, 0.1), (0.5, 0.01), (0.15, 0.03))


@dataclass(frozen=True)
class _Problem:
    """Rows of x (m, d) start from `start`. Those that are not `free` are held where they are,
    unless `known` (m, d), which is NaN elsewhere, has their partner. None moves along `barred`."""

    x: Array
    start: Array
    free: Array
    known: Array
    y: Array
    unit: bool
    barred: Array | None = None

    @property
    def tied(self) -> Array:
        return np.asarray(~np.isnan(self.known[:, 0]))

    def some(self, rows: Array | slice, others: int | None = None) -> "_Problem":
        x, start, free, known = (it[rows] for it in (self.x, self.start, self.free, self.known))
        return _Problem(x, start, free, known, self.y[:others], self.unit, self.barred)

    def moved(self, correction: Residual) -> Array:
        moved = self.x + correction.correction(self.x)
        return unit_rows(moved) if self.unit else moved

    def solve(self, stiffness: Stiffness, pairing: PairRows = mutual_neighbors) -> Residual:
        bumps, at, tied = Bumps(self.x, stiffness.width, self.unit), self.start, self.tied
        moves, weights = np.zeros(self.x.shape), np.ones(len(self.x))
        for k in stiffness.neighbors:
            if self.free.any() and not tied.all():
                free, y = at[self.free], self.y[: _ROWS if k > 1 else None]
                pull, weights[self.free] = pulls(free, y, pairing(free, y, k))
                moves[self.free] = free + pull - self.x[self.free]
            if self.barred is not None:
                moves -= np.outer(moves @ self.barred, self.barred)
            moves[tied], weights[tied] = (self.known - self.x)[tied], _KNOWN_WEIGHT
            correction = bumps.fit(moves, weights, stiffness.penalty * k)
            at = self.x + bumps.heights @ correction.weights
            at = (unit_rows(at) if self.unit else at).astype(self.x.dtype)
        return correction


class _Trial(NamedTuple):
    """Where a fit without them puts the `tested` rows, whose median log gap must be under `bar`.

    One that `mixes` the sets better has passed its test already.
    """

    problem: _Problem
    stiffness: Stiffness
    tested: Array
    bar: float = np.inf
    mixes: bool = False


def find_correction(x: Array, y: Array, pairs: Array, unit: bool, seed: int = 0) -> Residual | None:
    """The correction for x (m, d), given y (n, d) and known `pairs` (p, 2) of their rows.

    Rows without support in the other set take no part, and those of x are held in place.

    >>> line = np.column_stack([np.linspace(-1, 1, 60) ** 3 + np.linspace(-1, 1, 60), np.zeros(60)])
    >>> bow = line + np.outer(line[:, 0] ** 2, [0, 0.1])
    >>> correction = find_correction(line, bow, np.empty((0, 2), int), unit=False)
    >>> bool(np.abs(correction(line) - bow).max() < 0.03)
    True
    """
    if min(len(x), len(y)) < _FEWEST_ROWS:
        return None
    whole = _sampled(x, y, pairs, unit, np.random.default_rng(seed))
    tested, others = np.arange(len(whole.x)) % _TESTED == 0, Index(whole.y)
    supported, floor = _supported(whole), 1e-10 * whole.y.var(axis=0).sum()

    def log_gaps(at: Array) -> Array:
        squares = squared_lengths(at - whole.known[tested])
        squares = np.where(np.isnan(squares), gaps_to(at, others), squares)
        return np.asarray(np.log(squares + floor) / 2)

    best, least = None, log_gaps(whole.x[tested])
    for trial in chain(*(it(whole, supported, tested) for it in (_as_populations, _as_shapes))):
        gaps, judged = log_gaps(trial.tested), (trial.problem.free | whole.tied)[tested]
        closer = judged.sum() > 2 and np.median(gaps) < trial.bar and _gains((least - gaps)[judged])
        if closer or trial.mixes:
            best, least = trial, gaps
    return None if best is None else best.problem.solve(best.stiffness)


def would_gain(x: Array, y: Array, unit: bool) -> bool:
    """A quick look at a sample. Sets that already mix end it at once."""
    rng = np.random.default_rng(0)
    x, y = (rows[rng.choice(len(rows), min(len(rows), _COARSE_ROWS), False)] for rows in (x, y))
    if min(len(x), len(y)) < _FEWEST_ROWS or not _lie_apart(x, y):
        return False
    return find_correction(x, y, np.empty((0, 2), np.int64), unit) is not None


def _sampled(x: Array, y: Array, pairs: Array, unit: bool, rng: np.random.Generator) -> _Problem:
    """Shuffled, so that the first rows are a sample. Known pairs are the last to be left out."""
    partners = np.full(len(x), -1)
    partners[pairs[:, 0]] = pairs[:, 1]
    order = rng.permutation(len(x))
    rows = rng.permutation(order[np.argsort(partners[order] < 0, kind="stable")][:_ROWS])
    known = np.where(partners[rows, None] >= 0, y[partners[rows]], np.nan)
    others = rng.permutation(len(y))[: _SHAPE_ROWS if x.shape[1] <= _SHAPE_AXES else _ROWS]
    return _Problem(x[rows], x[rows], np.ones(len(rows), bool), known, y[others], unit)


def _supported(whole: _Problem) -> _Problem:
    # A batch may be tighter than its counterpart, so the looser set's spacing serves both.
    x, y = whole.x, whole.y
    reach = max(spacing(x), spacing(y))
    free, kept = has_support(x, y, reach), has_support(y, x, reach)
    if min(free.sum(), kept.sum()) < _FEWEST_ROWS / 2:
        return replace(whole, free=~whole.free)
    return replace(whole, free=free, y=y[kept])


def _as_populations(whole: _Problem, problem: _Problem, tested: Array) -> Iterator[_Trial]:
    """Each goes on from the last. Without known pairs, held-out rows of both sets must mix better.

    Folding rows of other kinds onto y helps x alone, and leaves the sets apart. So the stiffest
    must help y too, and any looser one must end mixed.
    """
    if not (whole.tied.any() or _lie_apart(whole.x, whole.y)):
        return
    guided, steps = not problem.free.any() or whole.tied.sum() >= _FEWEST_ROWS, _FOR_POPULATIONS
    if not guided and (tested & problem.free).sum() < 3:
        return
    x, y = problem.x[problem.free][:_COARSE_ROWS], problem.y[:_COARSE_ROWS]
    if not guided and (line := make_up_line(x + offsets(x, y).mean(axis=0), y)) is not None:
        problem, steps = replace(problem, barred=line), _FOR_UNEQUAL
    taught = replace(problem.some(~tested), y=np.delete(problem.y, np.s_[::_TESTED], axis=0))

    def apart(at: Array) -> tuple[Array, Array]:
        x, y = at[problem.free], problem.y[:_ROWS]
        return _excess(at[tested & problem.free], x, y), _excess(y[::_TESTED], y, x)

    before = None if guided else apart(whole.x)
    for stiffness in steps:
        at = problem.moved(taught.solve(stiffness))
        taught, last = replace(taught, start=at[~tested]), stiffness.neighbors[-1:]
        trial = _Trial(replace(problem, start=at), stiffness._replace(neighbors=last), at[tested])
        if before is None:
            yield trial
            continue
        left = apart(at)
        gains = [first - then for first, then in zip(before, left, strict=True)]
        mixed = sum(abs(side.mean()) for side in left) < _MIXED
        if _gains(np.append(*gains)) and (mixed or (stiffness is steps[0] and _gains(gains[1]))):
            yield trial._replace(mixes=True)


def _as_shapes(whole: _Problem, supported: _Problem, tested: Array) -> list[_Trial]:
    if whole.x.shape[1] > _SHAPE_AXES and not whole.tied.all():
        return []
    # A plan can bring a part from afar, and would as gladly bring one that has no counterpart.
    # So it counts only if points then land on points.
    apart = np.median(distances_to(whole.y[:_ROWS], whole.y, 2)[1][:, 1]) + 1e-300
    landed, starts = np.log(_LANDED) + np.log(apart) / 2, []
    for problem, pairing, width, bar in (
        (supported, mutual_neighbors, 2, np.inf),
        (whole, transport_plan, 0.5, landed),
    ):
        coarse = problem.some(slice(_COARSE_ROWS), _COARSE_ROWS)
        stiffness = Stiffness(width, 0.02, _annealed(min(len(coarse.x), len(coarse.y)) / 5, 16))
        start = problem.moved(coarse.solve(stiffness, pairing))
        starts.append((replace(problem, start=start), bar))
    # The first wins a tie. Where every row has support, that is the plan, which strands none.
    if supported.free.all() and len(supported.y) == len(whole.y):
        starts.reverse()
    # The coarse start is right to within about one of its own points.
    narrowing = _annealed(3 * len(whole.x) / _COARSE_ROWS, 6) + [1] * 3

    def trial(choice: tuple[tuple[_Problem, float], tuple[float, float]]) -> _Trial:
        (problem, bar), stiffness = choice[0], Stiffness(*choice[1], narrowing)
        moved = problem.some(tested).moved(problem.some(~tested).solve(stiffness))
        return _Trial(problem, stiffness, moved, bar)

    return parallel_map(trial, list(product(starts, _FOR_SHAPES)))


def _lie_apart(x: Array, y: Array) -> bool:
    """Whether rows are further from the other set than from their own (Schilling, JASA 1986).

    If not, the sets are as mixed as two samples of one population, and nothing is left to correct.
    """
    count = min(len(x), len(y), _COARSE_ROWS)
    x, y = x[:count], y[:count]
    return _gains(np.append(_excess(x, x, y[1:]), _excess(y, y, x[1:])))


def _excess(rows: Array, own: Array, other: Array) -> Array:
    """The log of each row's distance to the other set, over that to the rest of its own."""
    across, within = (distances_to(rows, *it)[1].sum(axis=1) for it in ((other, 3), (own, 4)))
    return np.asarray(np.log((across + 1e-300) / (within + 1e-300)) / 2)


def _annealed(neighbors: float, rounds: int) -> list[int]:
    return [round(k) for k in np.geomspace(max(neighbors, 1), 1, rounds)]


def _gains(gains: Array) -> bool:
    return bool(gains.mean() > max(_LEAST_GAIN, _SURE * gains.std() / np.sqrt(len(gains))))
