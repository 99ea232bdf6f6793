"""What a search finds, against what the new model's own search would."""

from typing import NamedTuple

import numpy as np

from cospace_core.numerics.arrays import Array, squared_lengths, unit_rows

_TOP = 10
# Native rows take more of the hits in a larger index. Its top 10 are a small one's top few, so a
# small index counts one hit a query for each so many rows.
_ROWS_A_HIT = 1000


class Mixed(NamedTuple):
    """Each query's recall in an index of which half is mapped, and that half's share of hits."""

    recalls: Array
    share: float


class Retrieval:
    """Native `queries` (m, q) and `corpus` (n, q), and each query's true ten nearest rows."""

    def __init__(self, queries: Array, corpus: Array, by_cosine: bool) -> None:
        self._queries, self._by_cosine = queries, by_cosine
        self._native = self.scores(corpus)
        self._truth = _top(self._native)

    def scores(self, corpus: Array) -> Array:
        """Of these queries against a stand-in for the corpus, (m, n)."""
        return search_scores(self._queries, corpus, self._by_cosine)

    def recalls(self, scores: Array) -> Array:
        """For each query, the share of its true ten among the ten that score highest."""
        return self._found(_top(scores))

    def mixed(self, scores: Array) -> Mixed:
        """Every other row keeps its native vector."""
        scores = scores.copy()
        scores[:, ::2] = self._native[:, ::2]
        top = _top(scores)
        hits = max(scores.shape[1] // _ROWS_A_HIT, 2)
        # The half that is mapped may hold more than half of the true hits, by chance.
        excess = (top[:, :hits] % 2).mean() - (self._truth[:, :hits] % 2).mean()
        return Mixed(self._found(top), 0.5 + float(excess))

    def depth(self, scores: Array, share: float) -> int:
        """How long a list of the highest scores must be, to hold this share of the true ten."""
        wanted = np.take_along_axis(scores, self._truth, axis=1)
        ranks = [(scores >= wanted[:, [place]]).sum(axis=1) for place in range(wanted.shape[1])]
        return max(int(np.quantile(ranks, share, method="higher")), _TOP)

    def _found(self, top: Array) -> Array:
        return np.asarray((top[:, :, None] == self._truth[:, None, :]).any(axis=2).mean(axis=1))


def search_scores(queries: Array, corpus: Array, by_cosine: bool) -> Array:
    """Scores (m, n) that order each query's rows as the cosine does, or as the distance does."""
    if by_cosine:
        return np.asarray(queries @ unit_rows(corpus).T, np.float32)
    centre = queries.mean(axis=0)
    corpus = corpus - centre
    return np.asarray((queries - centre) @ corpus.T - squared_lengths(corpus) / 2, np.float32)


def standard_error(values: Array) -> float:
    return float(values.std() / np.sqrt(len(values)))


def _top(scores: Array) -> Array:
    """Each row's ten highest columns, best first."""
    count = min(_TOP, scores.shape[1])
    top = np.argpartition(scores, -count, axis=1)[:, -count:]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1)
