"""Near neighbours in sets too large to compare every pair of rows."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from cospace_core.numerics.arrays import Array, squared_lengths
from cospace_core.numerics.clustering import k_means
from cospace_core.numerics.neighbors import keep_best, no_neighbors, top_products
from cospace_core.numerics.parallel import blocks, parallel_map

_TREE_AXES = 6
_TREE_FROM_ROWS = 1500
_ROWS_COMPARED = 20_000
_QUERIES_A_LIST = 400


def closest(queries: Array, corpus: Array, k: int) -> Array:
    return Index(corpus).closest(queries, k)


class Index:
    """Finds each query's nearest corpus rows. Rows should be centred and of about unit size.

    It is exact in few dimensions, and up to 30,000 rows. Beyond that, a query meets about 20,000
    rows: those of the clusters nearest to it.
    """

    def __init__(self, corpus: Array) -> None:
        self.corpus = corpus

    def closest(self, queries: Array, k: int) -> Array:
        corpus, k = self.corpus, min(k, len(self.corpus))
        if corpus.shape[1] <= _TREE_AXES and len(corpus) >= _TREE_FROM_ROWS:
            tree, parts = self._tree, blocks(len(queries), 8192)
            found = parallel_map(lambda rows: tree.query(queries[rows], k)[1], parts)
            return np.concatenate(found).reshape(-1, k)
        bonus = (-squared_lengths(corpus) / 2).astype(np.float32)
        if len(corpus) <= 1.5 * _ROWS_COMPARED or len(queries) < 2000:
            return top_products(queries, corpus, k, bonus).indices
        return _by_clusters(queries, corpus, k, bonus)

    @cached_property
    def _tree(self) -> KDTree:
        # Copies of one row cannot be split between leaves, so every query would scan them all.
        jitter = np.random.default_rng(0).uniform(-1e-9, 1e-9, self.corpus.shape)
        return KDTree(self.corpus + jitter, 32, compact_nodes=False, balanced_tree=False)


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
