"""How far apart neighbouring rows are, which sets every scale that the solver chooses."""

from dataclasses import dataclass

import numpy as np

from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.index import Index
from cospace_core.numerics.parallel import blocks

_PROBES, _FEWEST_PROBES = 400, 128
# This many multiplications take a hundredth of a second.
_PRODUCTS = 3 * 10**8
NEIGHBORS = 10
# Sets that spread over more directions than this are broad: all their distances are much alike.
BROAD_FROM = 20.0
# Under this many, any two sets of like skew can be laid over each other.
FEWEST_DIRECTIONS = 1.2
# The furthest rows, such as a protein's loose tail, say little about a fit.
_KEPT = 0.9
# So a side with more than this share in place counts as whole.
WHOLE = 0.92
# At this epsilon a row's tenth neighbour gets a thousandth of its first one's mass.
_EPSILON_A_GAP = 0.15
# Groups of near copies are noticed up to this size, where over a tenth of the rows are in one.
_MOST_COPIES = 32
# A row's copies are looked for among this many rows of the nearest clusters.
_ROWS_NEAR_A_COPY = 500
# Rows are near copies if so close that only this share would be by chance, given the dimension,
_CHANCE_OF_A_COPY = 0.02
# and under this share of the squared distance that the dimension predicts for the nearest row.
_FURTHEST_COPY = 1 / 3


@dataclass(frozen=True)
class Spacing:
    """Typical squared distances: to the nearest row, and from that one on to the tenth."""

    nearest: float
    gap: float


def distances_to(queries: Array, corpus: Array | Index, k: int = 1) -> tuple[Array, Array]:
    """Each query's k nearest rows, nearest first, and its squared distances to them: (n, k)."""
    found = (corpus if isinstance(corpus, Index) else Index(corpus)).nearest(queries, k)
    return found.indices, -found.scores


def gaps_to(queries: Array, corpus: Array | Index) -> Array:
    """Each query's squared distance to its nearest row."""
    return distances_to(queries, corpus)[1][:, 0]


def probes(points: Array, corpus: Array | None = None) -> Array:
    """Some rows to measure: fewer, if each is to be compared with a large `corpus`."""
    affordable = _PROBES if corpus is None else _PRODUCTS // corpus.size
    return thinned(points, int(np.clip(affordable, _FEWEST_PROBES, _PROBES)))


def distinct_rows(points: Array) -> Array:
    """The first of each group of equal rows, in order."""
    weights, parts = np.sqrt(np.arange(2, points.shape[1] + 2)), blocks(max(len(points), 1), 4096)
    keys = np.concatenate([points[block] @ weights for block in parts])
    return np.sort(np.unique(keys, return_index=True)[1])


def without_copies(points: Array) -> Array:
    """Each row once. Under 1% of copies change no median, and are not worth copying a set for."""
    rows = distinct_rows(points)
    return points if len(rows) > 0.99 * len(points) else points[rows]


def representatives(points: Array) -> Array:
    """The first of each group of equal or nearly equal rows, in order.

    In D dimensions the squared distance to the k-th neighbour grows as k^(2/D). The 32nd and 64th
    neighbours give that power, and so the distance at which a first neighbour is to be expected.

    >>> rng = np.random.default_rng(0)
    >>> rows = rng.normal(size=(100, 30)).repeat(4, axis=0) + rng.normal(0, 0.05, (400, 30))
    >>> representatives(rows)[:4].tolist()
    [0, 4, 8, 12]
    """
    rows = distinct_rows(points)
    k = min(_MOST_COPIES, len(rows) // 4)
    if k < NEIGHBORS:
        return rows
    index = Index(points[rows])
    squares = distances_to(probes(index.corpus), index, 2 * k + 1)[1]
    near, far = np.median(squares[:, [k, 2 * k]], axis=0) + 1e-300
    power = np.log2(far / near)
    limit = near / k**power * min(_CHANCE_OF_A_COPY**power, _FURTHEST_COPY)
    if np.quantile(squares[:, 1], 1 - _KEPT) >= limit:
        return rows
    group = int(np.quantile((squares[:, :k] < limit).sum(axis=1), 0.98)) + 1
    found, scores = index.nearest(index.corpus, group, compared=_ROWS_NEAR_A_COPY)
    return np.asarray(rows[~((-scores < limit) & (found < np.arange(len(rows))[:, None])).any(1)])


def trimmed(distances: Array, share: float = 1.0) -> Array:
    """The smallest nine tenths of the `share` of them that must have a counterpart."""
    return np.asarray(distances[distances <= np.quantile(distances, _KEPT * share)])


def spacing_of(points: Array) -> Spacing:
    """The spacing within one set, with copies of a row counted once."""
    distinct = without_copies(points)
    if len(distinct) < 2:
        return Spacing(1.0, 1.0)
    distances = distances_to(probes(distinct), distinct, NEIGHBORS + 1)[1][:, 1:]
    gap = np.median(distances[:, -1] - distances[:, 0])
    return Spacing(float(trimmed(distances[:, 0]).mean()), float(gap))


def natural_epsilon(squares: Array) -> float:
    """An epsilon as sharp as the fit, from rows' squared distances (n, k) to the other side."""
    gap = float(np.median(squares[:, -1] - squares[:, 0])) or float(squares.mean()) or 1.0
    return max(min(float(np.median(squares[:, 0])), _EPSILON_A_GAP * gap), 1e-3 * gap)


def epsilon_between(x: Array, y: Array) -> float:
    return natural_epsilon(across(x, y))


def across(x: Array, y: Array) -> Array:
    """Squared distances (n, 10) from some rows of the smaller set to the larger one's nearest."""
    few, many = sorted((x, y), key=len)
    return distances_to(probes(few, many), many, NEIGHBORS)[1]


def mean_cost(x: Array, y: Array) -> float:
    """The mean squared distance over all pairs, to which the option `epsilon` is relative."""
    x, y = (thinned(points, 4000) for points in (x, y))
    apart = np.sum((x.mean(axis=0) - y.mean(axis=0)) ** 2)
    return max(float(x.var(axis=0).sum() + y.var(axis=0).sum() + apart), 1e-12)
