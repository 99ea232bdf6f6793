"""The smooth correction that moves one set onto another, if held-out rows gain by one.

Pairing and fitting alternate, as in robust point matching (Chui and Rangarajan, CVIU 2003).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cospace_core.alignment.flexible.bumps import Bumps
from cospace_core.alignment.flexible.pairing import mutual_neighbors, pulls, transport_plan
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
# A known pair counts as this many rows.
_KNOWN_WEIGHT = 4.0
# Points have landed on points if they are within this share of the distance between neighbours.
_LANDED = 0.5
# A looser correction must bring held-out rows this share closer, and beat chance by this many
# standard errors.
_LEAST_GAIN, _SURE = 0.002, 2.0


class Stiffness(NamedTuple):
    """The bumps' width, the penalty for each neighbour, and the neighbours paired in each round."""

    width: float
    penalty: float
    neighbors: Sequence[int]


# Samples of a population pair with a neighbourhood, and points of a shape with a point.
_FOR_POPULATIONS = [Stiffness(0.5, penalty, [10] * 6) for penalty in (1.0, 0.1)]
# For shapes, widths and penalties.
_FOR_SHAPES = ((2, 0.1), (0.5, 0.1), (0.5, 0.01), (0.15, 0.03))


@dataclass(frozen=True)
class _Problem:
    """Rows of x (m, d) start from `start`. Those that are not `free` are held where they are,
    unless `known` (m, d), which is NaN elsewhere, has their partner."""

    x: Array
    start: Array
    free: Array
    known: Array
    y: Array
    unit: bool

    def some(self, rows: Array | slice, others: int | None = None) -> "_Problem":
        x, start, free, known = (it[rows] for it in (self.x, self.start, self.free, self.known))
        return _Problem(x, start, free, known, self.y[:others], self.unit)

    def moved(self, correction: Residual) -> Array:
        moved = self.x + correction.correction(self.x)
        return unit_rows(moved) if self.unit else moved

    def solve(self, stiffness: Stiffness, pairing: PairRows = mutual_neighbors) -> Residual:
        bumps, at = Bumps(self.x, stiffness.width, self.unit), self.start
        tied = ~np.isnan(self.known[:, 0])
        moves, weights = np.zeros(self.x.shape), np.ones(len(self.x))
        for k in stiffness.neighbors:
            if self.free.any() and not tied.all():
                free, y = at[self.free], self.y[: _ROWS if k > 1 else None]
                pull, weights[self.free] = pulls(free, y, pairing(free, y, k))
                moves[self.free] = free + pull - self.x[self.free]
            moves[tied], weights[tied] = (self.known - self.x)[tied], _KNOWN_WEIGHT
            correction = bumps.fit(moves, weights, stiffness.penalty * k)
            at = self.x + bumps.heights @ correction.weights
            at = (unit_rows(at) if self.unit else at).astype(self.x.dtype)
        return correction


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
    trials = list(_trials(whole))
    tested = np.arange(len(whole.x)) % 5 == 0
    others = Index(whole.y)

    def log_gaps(at: Array, rows: Array) -> Array:
        squares = squared_lengths(at - whole.known[rows])
        squares = np.where(np.isnan(squares), gaps_to(at, others), squares)
        return np.asarray(np.log(squares + 1e-10 * whole.y.var(axis=0).sum()) / 2)

    def test(trial: tuple[_Problem, Stiffness, float]) -> Array:
        problem, stiffness, _ = trial
        return log_gaps(problem.some(tested).moved(problem.some(~tested).solve(stiffness)), tested)

    best, least = None, log_gaps(whole.x[tested], tested)
    for trial, gaps in zip(trials, parallel_map(test, trials), strict=True):
        judged = (trial[0].free | ~np.isnan(whole.known[:, 0]))[tested]
        if judged.sum() > 2 and np.median(gaps) < trial[2] and _gains((least - gaps)[judged]):
            best, least = trial, gaps
    if best is None or (best[1] in _FOR_POPULATIONS and not _both_gain(*best[:2])):
        return None
    return best[0].solve(best[1])


def would_gain(x: Array, y: Array, unit: bool) -> bool:
    """A quick look at a sample. Sets that already mix end it at once."""
    rng = np.random.default_rng(0)
    x, y = (rows[rng.choice(len(rows), min(len(rows), _COARSE_ROWS), False)] for rows in (x, y))
    if min(len(x), len(y)) < _FEWEST_ROWS or not _lie_apart(x, y):
        return False
    return find_correction(x, y, np.empty((0, 2), np.int64), unit) is not None


def _both_gain(problem: _Problem, stiffness: Stiffness) -> bool:
    """Whether held-out rows of y gain too. They do not where x merely crowds in on them."""
    if not problem.free.any() or (~np.isnan(problem.known[:, 0])).sum() >= _FEWEST_ROWS:
        return True
    tested, taught = problem.y[::3], np.delete(problem.y, np.s_[::3], axis=0)
    moved = problem.moved(replace(problem, y=taught).solve(stiffness))
    before, after = (distances_to(tested, x, 3)[1].sum(axis=1) for x in (problem.x, moved))
    return _gains(np.log((before + 1e-300) / (after + 1e-300)) / 2)


def _sampled(x: Array, y: Array, pairs: Array, unit: bool, rng: np.random.Generator) -> _Problem:
    """Shuffled, so that the first rows are a sample. Known pairs are the last to be left out."""
    partners = np.full(len(x), -1)
    partners[pairs[:, 0]] = pairs[:, 1]
    order = rng.permutation(len(x))
    rows = rng.permutation(order[np.argsort(partners[order] < 0, kind="stable")][:_ROWS])
    known = np.where(partners[rows, None] >= 0, y[partners[rows]], np.nan)
    others = rng.permutation(len(y))[: _SHAPE_ROWS if x.shape[1] <= _SHAPE_AXES else _ROWS]
    return _Problem(x[rows], x[rows], np.ones(len(rows), bool), known, y[others], unit)


def _trials(whole: _Problem) -> Iterator[tuple[_Problem, Stiffness, float]]:
    """Stiffest first, each with the median log gap that it must get held-out rows under."""
    # A batch may be tighter than its counterpart, so the looser set's spacing serves both.
    reach = max(spacing(whole.x), spacing(whole.y))
    free, kept = has_support(whole.x, whole.y, reach), has_support(whole.y, whole.x, reach)
    supported = replace(whole, free=free, y=whole.y[kept])
    if min(supported.free.sum(), len(supported.y)) < _FEWEST_ROWS / 2:
        supported = replace(whole, free=~whole.free)
    if _lie_apart(whole.x, whole.y) or not np.isnan(whole.known).all():
        yield from ((supported, stiffness, np.inf) for stiffness in _FOR_POPULATIONS)
    if whole.x.shape[1] > _SHAPE_AXES and np.isnan(whole.known).any():
        return
    # A plan can bring a part from afar, and would as gladly bring one that has no counterpart.
    # So it counts only if points then land on points.
    apart = np.median(distances_to(whole.y[:_ROWS], whole.y, 2)[1][:, 1]) + 1e-300
    landed = np.log(_LANDED) + np.log(apart) / 2
    for problem, pairing, bar in (
        (supported, mutual_neighbors, np.inf),
        (whole, transport_plan, landed),
    ):
        coarse = problem.some(slice(_COARSE_ROWS), _COARSE_ROWS)
        annealed = _annealed(min(len(coarse.x), len(coarse.y)) / 5, 16)
        stiffness = Stiffness(2 if pairing is mutual_neighbors else 0.5, 0.02, annealed)
        started = replace(problem, start=problem.moved(coarse.solve(stiffness, pairing)))
        # The coarse start is right to within about one of its own points.
        narrowing = _annealed(3 * len(whole.x) / _COARSE_ROWS, 6) + [1] * 3
        yield from ((started, Stiffness(wide, firm, narrowing), bar) for wide, firm in _FOR_SHAPES)


def _lie_apart(x: Array, y: Array) -> bool:
    """Whether rows are further from the other set than from their own (Schilling, JASA 1986).

    If not, the sets are as mixed as two samples of one population, and nothing is left to correct.
    """
    count = min(len(x), len(y), _COARSE_ROWS * 3)

    def excess(own: Array, other: Array) -> Array:
        across = distances_to(own[:count], other[1:count], 3)[1].sum(axis=1)
        within = distances_to(own[:count], own[:count], 4)[1].sum(axis=1)
        return np.asarray(np.log((across + 1e-300) / (within + 1e-300)) / 2)

    return _gains(np.concatenate([excess(x, y), excess(y, x)]))


def _annealed(neighbors: float, rounds: int) -> list[int]:
    return [round(k) for k in np.geomspace(max(neighbors, 1), 1, rounds)]


def _gains(gains: Array) -> bool:
    return bool(gains.mean() > max(_LEAST_GAIN, _SURE * gains.std() / np.sqrt(len(gains))))
