"""Near neighbours in sets too large to compare every pair of rows, and both ways at once."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.candidates import candidates
from cospace_core.numerics.neighbors import Neighbors, Screen, squared_distances
from cospace_core.numerics.parallel import blocks, parallel_map

if TYPE_CHECKING:
    from scipy.spatial import KDTree

# A tree pays in this few dimensions, for this many rows.
_TREE_AXES = 6
_TREE_FROM_ROWS = 1500
_LEAF_ROWS = 32
# Clustering costs more than it saves on a smaller corpus, or for fewer queries.
_EXACT_ROWS = 30_000
_EXACT_QUERIES = 2000
_WORTH_CLUSTERS = 8
# Candidates beyond the k that are wanted: to prove an exact search, and to mend a rough one.
_SPARE_EXACT, _SPARE_ROUGH = 2, 4


def closest(queries: Array, corpus: Array, k: int) -> Array:
    return Index(corpus).closest(queries, k)


class Index:
    """Finds each query's nearest corpus rows, by `|q - y_j|^2 - discounts[j]`.

    It is exact in few dimensions, and up to 30,000 rows. Beyond that, many queries at once are
    compared only with their `candidates`.
    """

    def __init__(self, corpus: Array, discounts: Array | None = None) -> None:
        self.corpus, self._discounts = corpus, discounts
        self._trees: dict[int, tuple[KDTree[Any, Any], Array]] = {}

    def closest(self, queries: Array, k: int) -> Array:
        return self.nearest(queries, k).indices

    def nearest(
        self, queries: Array, k: int, exact: bool = False, compared: int | None = None
    ) -> Neighbors:
        """Scores are minus those values, which are exact even where the search is not.

        With `compared`, a query of a far larger corpus need meet only that many rows.
        """
        k = min(k, len(self.corpus))
        if self._suits_a_tree(len(queries)):
            return self._by_tree(queries, k)
        few = compared is not None and len(self.corpus) > _WORTH_CLUSTERS * compared
        if exact or (self.is_exact(len(queries)) and not few):
            return self.screen.nearest(queries, k)
        screen = self.screen
        rows = screen.prepare(queries)[0]
        found = candidates(
            rows, screen.rows, (None, screen.bonus), k + _SPARE_ROUGH, True, compared
        )
        return self.best_of(queries, found[0], k)

    def is_exact(self, queries: int) -> bool:
        rows, axes = self.corpus.shape
        return bool(axes <= _TREE_AXES or rows <= _EXACT_ROWS or queries < _EXACT_QUERIES)

    def best_of(
        self, queries: Array, found: Neighbors, k: int, unseen: Array | None = None
    ) -> Neighbors:
        """The k best of each query's candidates, by exact distances.

        A query is searched again if it has too few, or if a row that it has not seen could be
        better: such rows are at a squared distance of at least `unseen`.
        """
        squares = squared_distances(queries, self.corpus, found.indices)
        squares -= 0 if self._discounts is None else self._discounts[found.indices]
        squares[found.scores == -np.inf] = np.inf
        order = np.lexsort((found.indices, squares))[:, :k]
        best = Neighbors(*(np.take_along_axis(p, order, 1) for p in (found.indices, -squares)))
        again = np.flatnonzero(-best.scores[:, -1] >= (np.inf if unseen is None else unseen))
        if again.size:
            best.indices[again], best.scores[again] = self.screen.nearest(queries[again], k)
        return best

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.corpus, self._discounts)

    def _suits_a_tree(self, queries: int) -> bool:
        rows, axes = self.corpus.shape
        plain = self._discounts is None
        return bool(
            plain and axes <= _TREE_AXES and rows >= _TREE_FROM_ROWS and queries > _LEAF_ROWS
        )

    def _by_tree(self, queries: Array, k: int) -> Neighbors:
        from scipy.spatial import KDTree  # Slow to import, and seldom needed.

        copies = max(k, _LEAF_ROWS)
        if copies not in self._trees:
            # Copies of one row cannot be split between leaves, so every query would scan them all.
            rows = _few_copies(self.corpus, copies)
            tree = KDTree(self.corpus[rows], _LEAF_ROWS, compact_nodes=False, balanced_tree=False)
            self._trees[copies] = tree, rows
        tree, rows = self._trees[copies]
        parts = parallel_map(lambda part: tree.query(queries[part], k), blocks(len(queries), 8192))
        distances, found = (np.concatenate(p).reshape(-1, k) for p in zip(*parts, strict=True))
        return Neighbors(rows[found], -(distances**2))


def mutual_nearest(x: Array, y: Array, k: int) -> tuple[Neighbors, Neighbors]:
    """Each row of x's k nearest rows of y, and each row of y's of x, from one set of products.

    It is exact where an `Index` of the smaller set is.

    >>> forward, backward = mutual_nearest(np.array([[0.0], [5]]), np.array([[4.0], [1], [9]]), 1)
    >>> forward.indices.ravel(), backward.indices.ravel()
    (array([1, 0]), array([1, 0, 1]))
    """
    if len(x) < len(y):
        return mutual_nearest(y, x, k)[::-1]
    of_x, of_y = Index(x), Index(y)
    if x.shape[1] <= _TREE_AXES:
        return of_y.nearest(x, k), of_x.nearest(y, k)
    screen, rough = of_y.screen, not of_y.is_exact(len(x))
    rows, floors = screen.prepare(x)
    bonuses = (-floors / 2).astype(np.float32), screen.bonus
    found = candidates(
        rows, screen.rows, bonuses, k + (_SPARE_ROUGH if rough else _SPARE_EXACT), rough
    )

    def best(side: int, queries: Array, index: Index) -> Neighbors:
        unseen = -2 * screen.size**2 * (found[side].scores[:, -1].astype(float) + bonuses[side])
        sure = rough or found[side].scores.shape[1] == len(index.corpus)
        return index.best_of(queries, found[side], k, None if sure else unseen)

    return best(0, x, of_y), best(1, y, of_x)


def _few_copies(rows: Array, most: int) -> Array:
    """The row numbers that are left when each distinct row is kept at most this often."""
    keys = rows @ np.random.default_rng(0).normal(size=rows.shape[1])
    # A plain sort is several times faster, and mostly shows that there is nothing to drop.
    if not ((ordered := np.sort(keys))[most:] == ordered[:-most]).any():
        return np.arange(len(rows))
    order = np.argsort(keys, kind="stable")
    surplus = (rows[order[most:]] == rows[order[:-most]]).all(axis=1)
    return np.delete(np.arange(len(rows)), order[most:][surplus])
