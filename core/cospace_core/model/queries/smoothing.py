"""Lets a row's neighbours in its own view vote on its scores.

Labels cross a gap between views with some error, but neighbours within a view still tend to
share a class. Neighbours are always fitted rows, so no answer depends on its batch.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cospace_core.numerics.arrays import Array, neighbor_matrix
from cospace_core.numerics.neighbors import nearest

_NEIGHBORS = 10
_ROUNDS = 10
_SHARE = 0.7


@dataclass(frozen=True)
class Smoother:
    """`settled` holds the smoothed scores of `rows`. `say` is the neighbours' share of the vote,
    by the class that a row's own scores favour."""

    rows: Array
    settled: Array
    say: Array

    def apply(self, rows: Array, scores: Array) -> Array:
        votes = _neighbor_means(rows, self.rows) @ self.settled
        return np.asarray(scores + self.say[scores.argmax(axis=1), None] * (votes - scores))


def fit_smoother(rows: Array, scores: Array) -> Smoother:
    """Mix each row's scores with its neighbours' until they stop moving."""
    favoured = scores.argmax(axis=1)
    # A class too small to fill half a neighbourhood would simply be outvoted.
    say = _SHARE * (np.bincount(favoured, minlength=scores.shape[1]) > _NEIGHBORS / 2)
    means = _neighbor_means(rows, rows)
    # Counting links both ways keeps hubs from dictating.
    links = means + means.T
    degrees = links.sum(axis=1)[:, None]
    settled = scores
    for _ in range(_ROUNDS):
        settled = scores + say[favoured, None] * ((links @ settled) / degrees - scores)
    return Smoother(rows, settled, say)


def _neighbor_means(rows: Array, among: Array) -> csr_array:
    """The matrix that averages over each row's nearest rows of `among`."""
    found = nearest(rows, among, _NEIGHBORS + 1).indices
    return csr_array(neighbor_matrix(found, len(among)) / found.shape[1])
