"""The best rows of one set for the rows of another, in a common space. Jobs and queries share it.

In many dimensions a few central rows, called hubs, are near everything. CSLS (Conneau et al., "Word
Translation Without Parallel Data", ICLR 2018) corrects for them. With a row's `crowding` c, its
mean squared distance to its ten nearest rows of the other set, a pair scores

    (c(x) + c(y)) / 2 - |x - y|^2.

For rows of length 1 that is twice the cosine, less each row's mean cosine with those ten.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cospace_core.model.support import Support
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.index import Index, mutual_nearest
from cospace_core.numerics.neighbors import Neighbors, nearest, squared_distances

_NEIGHBORHOOD = 10
# Where a job has not measured the hubs, a query does it with this many pairs of rows, or with the
# fewest rows that show them.
_HUB_PAIRS = 10**9
_FEWEST_HUB_ROWS = 2000


class Ranking(NamedTuple):
    """For each query, its best rows and their scores (n, k), best first, and its support (n,)."""

    indices: Array
    scores: Array
    support: Array


@dataclass(frozen=True)
class BestMatches:
    """One set's rows, matched in another set.

    `match` (n,) is each row's best counterpart, at `distance` (n,). `neighbors` and `distances`
    (n, up to 10) are its nearest rows by plain distance, nearest first.
    """

    match: Array
    distance: Array
    neighbors: Array
    distances: Array

    @property
    def crowding(self) -> Array:
        return np.asarray((self.distances**2).mean(axis=1))


class Matcher:
    """A corpus, ready for queries. Scores are CSLS given its `crowding`, else minus distances.

    `support` judges the queries against this corpus.
    """

    def __init__(self, corpus: Array, support: Support, crowding: Array | None = None) -> None:
        self._crowding, self._support = crowding, support
        self._index = Index(corpus, None if crowding is None else crowding / 2)

    def search(self, queries: Array, k: int) -> Ranking:
        """Exact, and no query's answer depends on the others."""
        if self._crowding is None:
            indices, scores = self._index.nearest(queries, k, exact=True)
            distances = np.sqrt(-scores)
            return Ranking(indices, -distances, self._support.of(queries, distances[:, 0]))
        indices, scores = self._index.nearest(queries, max(k, _NEIGHBORHOOD), exact=True)
        # The query's own term orders nothing, so its best matches stand in for its nearest rows.
        first = slice(None), slice(_NEIGHBORHOOD)
        squares = (self._crowding[indices[first]] / 2 - scores[first]).clip(0)
        scores += squares.mean(axis=1, keepdims=True) / 2
        supports = self._support.of(queries, np.sqrt(squares.min(axis=1)))
        return Ranking(indices[:, :k], scores[:, :k], supports)


def crowding_among(corpus: Array, others: Array) -> Array:
    """The corpus rows' crowding. Past about 30,000 rows a side, a sample of `others` gives it."""
    step = -(-len(others) // max(_FEWEST_HUB_ROWS, _HUB_PAIRS // len(corpus)))
    near = nearest(corpus, others[::step], max(3, _NEIGHBORHOOD // step))
    return np.asarray(-near.scores.mean(axis=1))


def best_matches(x: Array, y: Array, hubness: bool) -> tuple[BestMatches, BestMatches]:
    """The rows of x (m, d) matched in y (n, d), and those of y in x, as `Matcher` would.

    Past 30,000 rows a side in many dimensions, `mutual_nearest` is no longer exact.

    >>> forward, backward = best_matches(np.array([[0.0], [5]]), np.array([[4.0], [1], [9]]), False)
    >>> forward.match, backward.match
    (array([1, 0]), array([1, 0, 1]))
    """
    near = mutual_nearest(x, y, _NEIGHBORHOOD)

    def one_way(queries: Array, corpus: Array, own: Neighbors, other: Neighbors) -> BestMatches:
        best = _best_by_csls(queries, corpus, own, other) if hubness else own.indices[:, 0]
        distance = np.sqrt(squared_distances(queries, corpus, best[:, None])[:, 0])
        return BestMatches(best, distance, own.indices, np.sqrt(-own.scores))

    return one_way(x, y, *near), one_way(y, x, *near[::-1])


def _best_by_csls(queries: Array, corpus: Array, own: Neighbors, other: Neighbors) -> Array:
    """Chooses among pairs in which either row is near the other, and searches again if in doubt.

    In any other pair, `|x - y|^2` is at least c(y), and at least r^2, the squared distance to the
    query's last neighbour. So `c(y) / 2 - |x - y|^2` is at most `-r^2 / 2`.
    """
    discounts = -other.scores.mean(axis=1) / 2
    gains = own.scores + discounts[own.indices]
    best, top = own.indices[np.arange(len(gains)), gains.argmax(axis=1)], gains.max(axis=1)
    gains = other.scores + discounts[:, None]
    rows, places = np.nonzero(gains > top[other.indices])
    asked, gains = other.indices[rows, places], gains[rows, places]
    np.maximum.at(top, asked, gains)
    won = np.flatnonzero(gains == top[asked])[::-1]
    best[asked[won]] = rows[won]
    doubtful = np.flatnonzero(top < own.scores[:, -1] / 2)
    index = Index(corpus, discounts)
    if doubtful.size and index.is_exact(len(queries)):
        best[doubtful] = index.nearest(queries[doubtful], 1).indices[:, 0]
    return np.asarray(best)
