"""Which rows have a counterpart: those within reach of the other side's nearest row.

`model.support` turns a distance and a reach into a number from 0 to 1. The fit learns from the
rows that have support, and the result reports it.
"""

from typing import NamedTuple

import numpy as np

from cospace_core.alignment.spacing import (
    NEIGHBORS,
    distances_to,
    distinct_rows,
    gaps_to,
    probes,
    without_copies,
)
from cospace_core.model.support import spacing, spread, support
from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.index import Index

# A row has landed on another if it is within this share of the distance between neighbours,
_LANDED = 0.35
# and the sides share items if this many more rows land than do within one side.
_EXCESS_LANDED = 0.25
# Noise seldom takes a row further from its partner than this many times the median.
NOISE_REACH = 3.0
# A loose fit leaves like rows side by side. So the reach is at least this many times the median
# distance to the other side, up to this share of the spread.
_MISFIT_REACH, _LOOSEST = 4.0, 0.3
# In this few axes a tight fit shows finer detail than the spacing, down to this share of it.
_SHAPE_AXES, _FINEST = 3, 0.4
# A neighbourhood is this many rows of a sample of this many. It speaks for its rows if it leaves
# less than this share of their variance unexplained.
_AROUND, _LANDMARKS, _UNEXPLAINED = 20, 1000, 0.6


class Reach(NamedTuple):
    """How far a row of each side may lie from the other, and whether the sides share items."""

    source: float
    target: float
    same_items: bool

    def contradicts(self, residuals: Array) -> Array:
        """Where rows land on rows, an anchor that does not is wrong, however many are like it."""
        return np.asarray(self.same_items & (residuals > (2 * self.source) ** 2))


def reach_of(x: Array, y: Array) -> Reach:
    """The size of a neighbourhood of the other side, or of the noise where rows land on rows.

    >>> line = np.arange(50.0)[:, None] ** 1.5
    >>> reach_of(line, line[:30]).same_items, reach_of(line[::2], line[1::2]).same_items
    (True, False)
    """
    few, many = sorted(map(without_copies, (x, y)), key=len)
    index = Index(many)
    own, others = (probes(it, many) for it in (many, few))
    within = np.sqrt(distances_to(own, index, 2)[1][:, -1])
    between, near = np.sqrt(gaps_to(others, index)), _LANDED * float(np.median(within))
    wide = _wide_reach(y, between), _wide_reach(x, between)
    if (between < near).mean() < (within < near).mean() + _EXCESS_LANDED:
        return Reach(*wide, False)
    noise = max(NOISE_REACH * float(np.median(between[between < 2 * near])), near)
    return Reach(min(wide[0], noise), min(wide[1], noise), True)


def _wide_reach(rows: Array, between: Array) -> float:
    reach = spacing(rows)
    if rows.shape[1] <= _SHAPE_AXES:
        radii = np.sqrt(distances_to(probes(rows), rows, NEIGHBORS + 1)[1][:, -1])
        reach = float(np.clip(np.quantile(radii, 0.75), _FINEST * reach, reach))
    return max(reach, min(_MISFIT_REACH * float(np.median(between)), _LOOSEST * spread(rows)))


def has_support(rows: Array, others: Array, reach: float) -> Array:
    """Whether each row has a support of at least 0.5 from `others`."""
    return np.asarray(support(np.sqrt(gaps_to(rows, others)), reach) >= 0.5)


def supported(x: Array, y: Array, reach: Reach) -> tuple[Array, Array]:
    """The numbers of the rows of x, and of y, that have support. With under three, all of them."""

    def one_way(own: Array, other: Array, limit: float) -> Array:
        # Most sets need no search of every row.
        whole = has_support(probes(own), other, limit).all()
        kept = np.arange(len(own)) if whole else np.flatnonzero(has_support(own, other, limit))
        return kept if len(distinct_rows(own[kept])) > 2 else np.arange(len(own))

    return one_way(x, y, reach.source), one_way(y, x, reach.target)


def declared_support(rows: Array, carried: Array, by_distance: Array) -> Array:
    """Support under a declared overlap, from the share of each row's weight that the plan carries.

    Where whole regions go uncarried, rows of different items are interchangeable, and which of
    them the plan takes is chance. Each then gets the mean of its neighbourhood.
    """
    some = thinned(np.arange(len(rows)), _LANDMARKS)
    k, landmarks = min(_AROUND, len(some) // 10), Index(rows[some])
    if k < 2:
        return carried
    around = carried[some][distances_to(rows[some], landmarks, k + 1)[0][:, 1:]].mean(axis=1)
    if np.mean((carried[some] - around) ** 2) >= _UNEXPLAINED * carried[some].var():
        return carried
    smooth = carried[some][distances_to(rows, landmarks, k)[0]].mean(axis=1)
    return np.asarray(np.minimum(smooth, np.maximum(carried, by_distance)))
