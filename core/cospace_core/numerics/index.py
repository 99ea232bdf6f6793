"""Near neighbours in sets too large to compare every pair of rows."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cospace_core.numerics.arrays import Array, squared_lengths
from cospace_core.numerics.clustering import k_means
from cospace_core.numerics.neighbors import (
    Neighbors,
    Screen,
    keep_best,
    no_neighbors,
    squared_distances,
    top_products,
)
from cospace_core.numerics.parallel import blocks, parallel_map

if TYPE_CHECKING:
    from scipy.spatial import KDTree

_TREE_AXES = 6
_LEAF_ROWS = 32
_TREE_FROM_ROWS = 1500
_ROWS_COMPARED = 20_000
_QUERIES_A_LIST = 400


def closest(queries: Array, corpus: Array, k: int) -> Array:
    return Index(corpus).closest(queries, k)


class Index:
    """Finds each query's nearest corpus rows, by `|q - y_j|^2 - discounts[j]`.

    It is exact in few dimensions, and up to 30,000 rows. Beyond that, many queries at once each
    meet about 20,000 rows: those of the clusters nearest to them.
    """

    def __init__(self, corpus: Array, discounts: Array | None = None) -> None:
        self.corpus, self._discounts = corpus, discounts
        self._trees: dict[int, tuple[KDTree[Any, Any], Array]] = {}

    def closest(self, queries: Array, k: int) -> Array:
        return self.nearest(queries, k).indices

    def nearest(self, queries: Array, k: int, exact: bool = False) -> Neighbors:
        """Scores are minus those values, which are exact even where the search is not."""
        corpus, k = self.corpus, min(k, len(self.corpus))
        worth_a_tree = len(corpus) >= _TREE_FROM_ROWS and len(queries) > _LEAF_ROWS
        if corpus.shape[1] <= _TREE_AXES and worth_a_tree and self._discounts is None:
            return self._by_tree(queries, k)
        if exact or self.is_exact(len(queries)):
            return self._screen.nearest(queries, k)
        screen = self._screen
        found = _by_clusters(screen.prepare(queries)[0], screen.rows, k, screen.bonus)
        squares = squared_distances(queries, corpus, found) - screen.discounts[found]
        order = np.argsort(squares, axis=1, kind="stable")
        return Neighbors(*(np.take_along_axis(part, order, 1) for part in (found, -squares)))

    def is_exact(self, queries: int) -> bool:
        rows, axes = self.corpus.shape
        return bool(axes <= _TREE_AXES or rows <= 1.5 * _ROWS_COMPARED or queries < 2000)

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.corpus, self._discounts)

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


def _few_copies(rows: Array, most: int) -> Array:
    """The row numbers that are left when each distinct row is kept at most this often."""
    order = np.argsort(rows @ np.random.default_rng(0).normal(size=rows.shape[1]))
    surplus = (rows[order[most:]] == rows[order[:-most]]).all(axis=1)
    return np.delete(np.arange(len(rows)), order[most:][surplus])


def _by_clusters(queries: Array, corpus: Array, k: int, bonus: Array) -> Array:
    corpus = corpus.astype(np.float32, copy=False)
    centres, members = _clusters(corpus)
    lists = parallel_map(lambda rows: corpus[rows], members)
    probes = int(np.ceil(len(centres) * _ROWS_COMPARED / len(corpus)))
    nearness = -squared_lengths(centres) / 2
    found = no_neighbors(len(queries), k)

    def search(block: slice) -> None:
        part = queries[block].astype(np.float32, copy=False)
        probed = top_products(part, centres, probes, nearness).indices
        # A query's own cluster goes first, so that little from the others displaces its finds.
        for visits in (probed[:, :1], probed[:, 1:]):
            for cluster, places in enumerate(_groups(visits.ravel(), len(centres))):
                rows, columns = places // max(visits.shape[1], 1), members[cluster]
                for tile in blocks(len(rows), max(16, (1 << 20) // len(columns))):
                    products = part[rows[tile]] @ lists[cluster].T
                    keep_best(products, bonus[columns], rows[tile] + block.start, columns, *found)

    size = min(_QUERIES_A_LIST * len(centres) // probes, -(-len(queries) // 2))
    parallel_map(search, blocks(len(queries), size))
    return found.indices


def _clusters(corpus: Array) -> tuple[Array, list[Array]]:
    count = int(np.sqrt(len(corpus)))
    sample = corpus[np.random.default_rng(0).permutation(len(corpus))[: 30 * count]]
    centres, _ = k_means(sample, np.ones(len(sample)), sample[:count], 5)
    homes = top_products(corpus, centres, 1, -squared_lengths(centres) / 2).indices[:, 0]
    members = _groups(homes, len(centres))
    used = [cluster for cluster, rows in enumerate(members) if len(rows)]
    return centres[used], [members[cluster] for cluster in used]


def _groups(labels: Array, count: int) -> list[Array]:
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels, minlength=count))[:-1])
