"""How well two embeddings agree with known pairs. No matrix is larger than a block."""

from collections.abc import Sequence

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.neighbors import Screen, nearest

_LEAST_NOISE = 0.05


def partner_ranks(queries: Array, corpus: Array, partners: Array | None = None) -> Array:
    """How many corpus rows are closer to each query than its partner; a tie counts half.

    Without `partners`, query i belongs with corpus row i.
    """
    own = np.arange(len(queries)) if partners is None else partners
    return Screen(corpus).ranks(queries, own)


def foscttm(first: Array, second: Array, pairs: Array | None = None) -> float:
    """The share of rows closer than the true partner, over both directions. Chance is 0.5.

    `pairs` holds (row of first, row of second); without it, rows pair by position.
    """
    left, right = (np.arange(len(first)),) * 2 if pairs is None else pairs.T
    forward = partner_ranks(first[left], second, right).mean() / max(len(second) - 1, 1)
    backward = partner_ranks(second[right], first, left).mean() / max(len(first) - 1, 1)
    return float(forward + backward) / 2


def precision_at(found: Array, pairs: Array, ks: Sequence[int] = (1,)) -> dict[int, float]:
    """For each k, the share of queries with one of their partners among their first k finds.

    `found[q]` is query q's corpus rows, best first. `pairs` holds (query, corpus row), many to
    many; queries in no pair are not counted.
    """
    hits = found[pairs[:, 0]] == pairs[:, 1:]
    queries = len(np.unique(pairs[:, 0]))
    return {k: len(np.unique(pairs[hits[:, :k].any(axis=1), 0])) / queries for k in ks}


def neighbor_recall(queries: Array, corpus: Array, partners: Array, k: int = 10) -> float:
    """The share of its partner's k nearest corpus rows that a query finds, the partner aside."""
    k = min(k, len(corpus) - 1)
    if k < 1:
        return 1.0
    wanted = without_own(nearest(corpus[partners], corpus, k + 1).indices, partners)
    found = without_own(nearest(queries, corpus, k + 1).indices, partners)
    return float((wanted[:, :, None] == found[:, None, :]).any(axis=2).mean())


def without_own(found: Array, own: Array) -> Array:
    """Each row of finds less one: its own row if that was found, else the last."""
    order = np.argsort(found == own[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, order[:, :-1], axis=1)


def unshared_spread(correlations: Array) -> Array:
    """The noise on axes of variance 1 that correlate so well, with a floor for exact ones.

    Dividing by it makes an axis that matches almost exactly worth many that match loosely.
    """
    return np.asarray(np.sqrt(1 + _LEAST_NOISE - correlations**2))
