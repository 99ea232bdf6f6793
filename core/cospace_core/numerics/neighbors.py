"""Exact nearest neighbours, one cache-sized block of scores at a time."""

from typing import NamedTuple

import numpy as np

from cospace_core.numerics.arrays import Array, squared_lengths
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.parallel import blocks, parallel_map

_QUERY_BLOCK = 512
_CORPUS_BLOCK = 2048
_STRIDE = 64
_WORTH_SHARING = 1 << 27


class Neighbors(NamedTuple):
    """For each query, its best corpus rows and their scores, best first."""

    indices: Array
    scores: Array


def top_products(queries: Array, corpus: Array, k: int, bonus: Array | None = None) -> Neighbors:
    """The k rows j with the highest `query . corpus[j] + bonus[j]`. Ties go to the first row."""
    queries, corpus = np.asarray(queries, np.float32), np.asarray(corpus, np.float32)
    offsets = np.zeros(len(corpus), np.float32) if bonus is None else bonus.astype(np.float32)
    found = no_neighbors(len(queries), min(k, len(corpus)))
    rows, columns = np.arange(len(queries)), np.arange(len(corpus))

    def search(block: slice) -> None:
        for part in blocks(len(corpus), _CORPUS_BLOCK):
            products = queries[block] @ corpus[part].T
            keep_best(products, offsets[part], rows[block], columns[part], *found)

    # Even a few hundred queries are worth two cores, against a large corpus.
    halves = queries.shape[0] * corpus.size >= _WORTH_SHARING
    size = min(_QUERY_BLOCK, -(-len(queries) // 2)) if halves else _QUERY_BLOCK
    parallel_map(search, blocks(len(queries), size))
    return found


def no_neighbors(count: int, k: int) -> Neighbors:
    return Neighbors(np.zeros((count, k), np.int64), np.full((count, k), -np.inf, np.float32))


def nearest(queries: Array, corpus: Array, k: int) -> Neighbors:
    """The k nearest rows by Euclidean distance. Scores are minus the squared distances."""
    centre = corpus.mean(axis=0)
    queries, corpus = queries - centre, corpus - centre
    # Searching at unit size keeps any units within float32's range.
    size = float(np.abs(corpus).max()) or 1.0
    queries, corpus = queries / size, corpus / size
    found = top_products(queries, corpus, k, -squared_lengths(corpus) / 2)
    scores = np.minimum(2.0 * found.scores - squared_lengths(queries)[:, None], 0)
    return Neighbors(found.indices, scores.astype(np.float64) * size**2)


@kernel
def keep_best(
    products: Array, bonus: Array, rows: Array, columns: Array, indices: Array, scores: Array
) -> None:
    """Merge a block of scores into the best so far. `rows` and `columns` say whose they are."""
    last = scores.shape[1] - 1
    for i in range(products.shape[0]):
        line, best, names = products[i], scores[rows[i]], indices[rows[i]]
        for start in range(0, len(line), _STRIDE):
            stop = min(start + _STRIDE, len(line))
            # Counting vectorises, and most stretches hold nothing better.
            better, worst = np.int32(0), best[last]
            for j in range(np.uint64(start), np.uint64(stop)):
                better = np.int32(better + np.int32(line[j] + bonus[j] > worst))
            if better == 0:
                continue
            for j in range(np.uint64(start), np.uint64(stop)):
                score = line[j] + bonus[j]
                if score > worst:
                    place = last
                    while place > 0 and best[place - 1] < score:
                        best[place], names[place] = best[place - 1], names[place - 1]
                        place -= 1
                    best[place], names[place] = score, columns[j]
                    worst = best[last]
