"""The nearest rows of another view, corrected for hubs where the model has them.

In many dimensions a few central rows are near everything. CSLS (Conneau et al., "Word Translation
Without Parallel Data") scores a pair by twice its similarity, less each row's mean similarity to
its ten nearest rows of the other view. Similarity here is minus half the squared distance, which
for rows of length 1 gives the same scores as the cosine.
"""

from dataclasses import dataclass

import numpy as np

from cospace_core.model.fitted import Model
from cospace_core.model.queries.memo import remember
from cospace_core.model.queries.transform import embed_rows, find_view
from cospace_core.numerics.arrays import Array, Matrix, squared_lengths
from cospace_core.numerics.neighbors import Neighbors, nearest, top_products

_NEIGHBORHOOD = 10
# Finding hubs compares every corpus row with as many of the view's rows as this allows.
_HUB_PAIRS = 10**9
_FEWEST_HUB_ROWS = 2000


@dataclass(frozen=True)
class _Index:
    """The corpus, centred and at unit size, where float32 is safe. `crowding` is each row's mean
    squared distance to its nearest rows of the queries' view, or None to leave hubs alone."""

    centre: Array
    size: float
    rows: Array
    crowding: Array | None
    bonus: Array

    def search(self, queries: Array, k: int) -> Neighbors:
        queries = ((queries - self.centre) / self.size).clip(-1e15, 1e15)
        wanted = k if self.crowding is None else max(k, _NEIGHBORHOOD)
        found = top_products(queries, self.rows, wanted, self.bonus)
        squares = squared_lengths(queries)[:, None] - 2 * found.scores.astype(np.float64)
        if self.crowding is None:
            return Neighbors(found.indices, -np.sqrt(squares.clip(0)) * self.size)
        squares += self.crowding[found.indices] / 2
        # The query's own term orders nothing, so its best matches stand in for its nearest rows.
        own = squares[:, :_NEIGHBORHOOD].mean(axis=1, keepdims=True)
        scores = (own + self.crowding[found.indices]) / 2 - squares
        return Neighbors(found.indices[:, :k], scores[:, :k] * self.size**2)


def match(
    model: Model,
    view: str,
    to: str,
    k: int,
    data: Matrix | None = None,
    corpus: Matrix | None = None,
) -> Neighbors:
    """For each row of `data`, the best k rows of `corpus`; either defaults to the fitted rows.

    Higher scores are better: CSLS if the model has hubs, else minus the distance.
    """
    target = find_view(model, to, "to")
    queries = embed_rows(model, view, data)
    if corpus is not None:
        return match_embedded(model, view, queries, embed_rows(model, to, corpus, "corpus"), k)
    index = remember(model, ("index", view, to), lambda: _index(model, view, target.embedding))
    return index.search(queries, k)


def match_embedded(model: Model, view: str, queries: Array, corpus: Array, k: int) -> Neighbors:
    """`match`, for rows that are already in the common space."""
    return _index(model, view, corpus).search(queries, k)


def _index(model: Model, view: str, corpus: Array) -> _Index:
    centre = corpus.mean(axis=0)
    rows = corpus - centre
    size = float(max(rows.max(), -rows.min())) or 1.0
    rows /= size
    rows = rows.astype(np.float32, copy=False)
    bonus = -squared_lengths(rows) / 2
    if not model.hubness:
        return _Index(centre, size, rows, None, bonus)
    # Measured against the fitted rows, not the queries, so that no answer depends on its batch.
    others = model.views[view].embedding
    step = -(-len(others) // max(_FEWEST_HUB_ROWS, _HUB_PAIRS // len(corpus)))
    near = nearest(corpus, others[::step], max(3, _NEIGHBORHOOD // step))
    crowding = -near.scores.mean(axis=1) / size**2
    return _Index(centre, size, rows, crowding, bonus + crowding / 4)
