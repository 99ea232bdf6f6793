"""Guesses which rows lack a counterpart, where `overlap` says how many do.

In a loose fit, partial transport prefers the densest parts of the wrong clusters to the whole of
the right ones. But what one sample lacks is usually a whole kind, such as a type of cell. So each
cluster of about the right size is left out in turn, and the rest must match in full.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

import numpy as np

from cospace_core.alignment.search.result import SearchResult
from cospace_core.alignment.space import SearchSpace
from cospace_core.alignment.spacing import gaps_to
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.clustering import k_means

_CLUSTER_COUNTS = (2, 3, 4, 5, 6, 8, 10, 13, 16)
_TRIES = 3
_ROWS, _FEWEST_ROWS = 4000, 50
_SIZE_FACTOR = 1.35
_SAME_FROM = 0.7
_MOST_A_SIDE, _MOST = 4, 6
# Partial transport picks its rows, which flatters it, so a guess need not explain as much.
_EXPLAINED_ENOUGH = 0.6


def without_a_cluster(space: SearchSpace, rng: np.random.Generator) -> list[tuple[Table, Table]]:
    """Pairs of tables in which the guessed rows have no weight, the likeliest first."""
    x, y = (sample.rows_at(np.arange(sample.table.rows)) for sample in space.samples)
    first, second = (
        list(enumerate(islice(_guesses(sample.table, points, share, rng), _MOST_A_SIDE)))
        for sample, points, share in zip(
            space.samples, space.place(x, y), space.constraints.shares, strict=True
        )
    )
    pairs = sorted(product(first, second), key=lambda pair: pair[0][0] + pair[1][0])
    return [(source, target) for (_, source), (_, target) in pairs[:_MOST]]


def best_absence(tries: list[SearchResult], partial: SearchResult) -> SearchResult:
    """The best of the results without a cluster, or the partial one if none of them fits."""
    if not tries:
        return partial
    best = min(tries, key=lambda result: result.measures.score)
    if best.measures.explained < _EXPLAINED_ENOUGH * partial.measures.explained:
        return partial
    return best


def _guesses(
    table: Table, points: Array, share: float, rng: np.random.Generator
) -> Iterator[Table]:
    if share == 1:
        yield table
        return
    weights = table.shares_of_weight()
    tried: list[Array] = []
    for inside, outside in _clusters(points, weights, 1 - share, rng):
        absent = _lightest(gaps_to(points, inside) - gaps_to(points, outside), weights, 1 - share)
        if all(weights @ (absent & other) < _SAME_FROM * (1 - share) for other in tried):
            tried.append(absent)
            yield replace(table, weights=np.where(absent, 0, weights))


def _clusters(
    points: Array, weights: Array, mass: float, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """The centre of each cluster of about this mass, with the other centres. Cleanest first."""
    points, weights = (thinned(values[weights > 0], _ROWS) for values in (points, weights))
    weights = weights / weights.sum()
    found = []
    for clusters in _CLUSTER_COUNTS * _TRIES if len(points) >= _FEWEST_ROWS else ():
        centres, masses = k_means(points, weights, rng.permutation(points)[:clusters], 15)
        for index in np.flatnonzero(np.abs(np.log(masses / mass)) < np.log(_SIZE_FACTOR)):
            inside, outside = centres[[index]], np.delete(centres, index, axis=0)
            if len(outside):
                found.append((_border(points, inside, outside), inside, outside))
    return [(inside, outside) for _, inside, outside in sorted(found, key=lambda one: one[0])]


def _border(points: Array, inside: Array, outside: Array) -> float:
    """How crowded a cluster's border is: near 0 if it stands apart, and 1 if it was cut out."""
    own, other = gaps_to(points, inside), gaps_to(points, outside)
    margins = (own - other) / (own + other + 1e-12)
    return float((np.abs(margins) < 0.2).sum() / max((margins < 0).sum(), 1))


def _lightest(scores: Array, weights: Array, mass: float) -> Array:
    """Marks the rows of lowest score, up to this mass."""
    order, marked = np.argsort(scores), np.zeros(len(scores), bool)
    marked[order] = np.cumsum(weights[order]) <= mass
    return marked
