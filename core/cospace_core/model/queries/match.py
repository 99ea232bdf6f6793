"""The nearest rows of another view, corrected for hubs where the model has them."""

from cospace_core.model.fitted import Model
from cospace_core.model.matching import Matcher, Ranking, crowding_among
from cospace_core.model.queries.memo import remember
from cospace_core.model.queries.transform import embed_rows, find_view, fitted_rows
from cospace_core.model.support import Support
from cospace_core.numerics.arrays import Array, Matrix


def match(
    model: Model,
    view: str,
    to: str,
    k: int,
    data: Matrix | None = None,
    corpus: Matrix | None = None,
) -> Ranking:
    """For each row of `data`, the best k rows of `corpus`; either defaults to the fitted rows.

    Higher scores are better: CSLS if the model has hubs, else minus the distance.
    """
    find_view(model, to, "to")
    queries = embed_rows(model, view, data)
    rows = None if corpus is None else embed_rows(model, to, corpus, "corpus")
    return matcher_for(model, view, to, rows).search(queries, k)


def matcher_for(model: Model, view: str, to: str, corpus: Array | None = None) -> Matcher:
    """Searches `corpus`, which is in the common space, or else the fitted rows of `to`."""
    if corpus is not None:
        return _matcher(model, view, corpus)
    rows, target = fitted_rows(model, to, "corpus"), model.views[to]
    known = target.crowding.get(view), target.reach.get(view)
    return remember(model, ("matcher", view, to), lambda: _matcher(model, view, rows, *known))


def _matcher(
    model: Model,
    view: str,
    corpus: Array,
    crowding: Array | None = None,
    reach: float | None = None,
) -> Matcher:
    # Hubs are measured against the fitted rows, not the queries, so no answer depends on its batch.
    others = model.views[view].embedding
    support = Support(others, corpus, reach)
    if not (model.hubness and len(others)):
        return Matcher(corpus, support)
    crowding = crowding_among(corpus, others) if crowding is None else crowding
    return Matcher(corpus, support, crowding)
