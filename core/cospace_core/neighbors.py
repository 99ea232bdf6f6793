"""Exact nearest neighbours, one cache-sized block of scores at a time."""

from dataclasses import dataclass

import numpy as np

from cospace_core.arrays import Array, squared_lengths
from cospace_core.jit import kernel
from cospace_core.parallel import blocks, parallel_map

_QUERY_BLOCK = 512
_CORPUS_BLOCK = 2048
_STRIDE = 64


@dataclass(frozen=True)
class Neighbors:
    """For each query, its best corpus rows and their scores, best first."""

    indices: Array
    scores: Array


def top_products(queries: Array, corpus: Array, k: int, bonus: Array | None = None) -> Neighbors:
    """The k rows j with the highest `query . corpus[j] + bonus[j]`. Ties go to the first row."""
    queries, corpus = np.asarray(queries, np.float32), np.asarray(corpus, np.float32)
    offsets = np.zeros(len(corpus), np.float32) if bonus is None else bonus.astype(np.float32)
    k = min(k, len(corpus))
    indices = np.zeros((len(queries), k), np.int64)
    scores = np.full((len(queries), k), -np.inf, np.float32)

    def search(rows: slice) -> None:
        for columns in blocks(len(corpus), _CORPUS_BLOCK):
            products = queries[rows] @ corpus[columns].T
            _keep_best(products, offsets[columns], columns.start, indices[rows], scores[rows])

    parallel_map(search, blocks(len(queries), _QUERY_BLOCK))
    return Neighbors(indices, scores)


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
def _keep_best(products: Array, bonus: Array, first: int, indices: Array, scores: Array) -> None:
    last = scores.shape[1] - 1
    for row in range(products.shape[0]):
        for start in range(0, products.shape[1], _STRIDE):
            part, extra = products[row, start : start + _STRIDE], bonus[start : start + _STRIDE]
            # Counting vectorises, and most stretches hold nothing better.
            better, worst = np.int32(0), scores[row, last]
            for j in range(len(part)):
                better = np.int32(better + np.int32(part[j] + extra[j] > worst))
            if better == 0:
                continue
            for j in range(len(part)):
                score = part[j] + extra[j]
                if score > scores[row, last]:
                    place = last
                    while place > 0 and scores[row, place - 1] < score:
                        scores[row, place] = scores[row, place - 1]
                        indices[row, place] = indices[row, place - 1]
                        place -= 1
                    scores[row, place] = score
                    indices[row, place] = first + start + j
