"""An alignment's answer as a table: each row of one view, beside its partner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from cospace_core.data.table import Id, Label
from cospace_core.errors import InputError
from cospace_core.model.fitted import FittedView, Model
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

Order: TypeAlias = Literal["row", "confidence", "-confidence", "distance", "-distance"]

# Differences are taken this many values at a time, so that no embedding is copied whole.
_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True)
class Matches:
    """`partners` (n,) holds a row of `target` for each row of `source`, or -1 for none.

    `confidence` and `support` are (n,) too. Results in store format 1 have no `support`.
    """

    source: FittedView
    target: FittedView
    partners: Array
    confidence: Array
    support: Array | None = None

    @classmethod
    def of(cls, model: Model, arrays: Mapping[str, Array], view: str | None = None) -> "Matches":
        """A view's partners are in the first view, and those of the first are in the second."""
        view = matched_view(model, view)
        other = next(name for name in model.views if name != view)
        return cls(
            model.views[view],
            model.views[other],
            arrays[f"{view}.match"],
            arrays[f"{view}.confidence"],
            arrays.get(f"{view}.support"),
        )

    def columns(self, rows: Array | None = None, details: bool = False) -> dict[str, list[Any]]:
        """`source`, `target`, `confidence` and `distance` of these rows, or of all.

        A view without ids is named by row numbers. A row without a partner has None for `target`
        and `distance`. `details` adds the row numbers, and the support and labels that exist.
        """
        rows = np.arange(len(self.partners)) if rows is None else rows
        partners = self.partners[rows]
        table = {
            "source": _entries(self.source.ids, rows),
            "target": _entries(self.target.ids, partners),
            "confidence": _decimals(self.confidence[rows]),
            "distance": _decimals(self.distances(rows)),
        }
        if not details:
            return table
        if self.support is not None:
            table["support"] = _decimals(self.support[rows])
        for side, view, index in (("source", self.source, rows), ("target", self.target, partners)):
            table[f"{side}_row"] = _entries(None, index)
            if view.labels is not None:
                table[f"{side}_label"] = _entries(view.labels, index)
        return table

    def distances(self, rows: Array) -> Array:
        """From each row to its partner, Euclidean in the common space. NaN without a partner."""
        x, y, partners = self.source.embedding, self.target.embedding, self.partners[rows]
        distances = np.empty(len(rows))
        for block in blocks(len(rows), max(1, _BLOCK_VALUES // x.shape[1])):
            gaps = x[rows[block]].astype(np.float64) - y[partners[block]]
            distances[block] = np.linalg.norm(gaps, axis=1)
        return np.where(partners >= 0, distances, np.nan)

    def select(self, search: str = "", order: Order = "row") -> Array:
        """The rows where an id or label on either side holds `search`, in any case, sorted.

        In row order, a row whose id is just that text comes first, and then its partner's rows.
        """
        rows = np.arange(len(self.partners))
        if search:
            own = _search(self.source, search)
            # The appended 0 is what a partner of -1 picks.
            theirs = np.append(_search(self.target, search), 0)[self.partners]
            rank = np.select([own == 2, theirs == 2, own + theirs > 0], [3, 2, 1], 0)
            rows = np.argsort(-rank, kind="stable")[: np.count_nonzero(rank)]
        if order == "row":
            return rows
        values = self.confidence[rows] if order.endswith("confidence") else self.distances(rows)
        return rows[np.argsort(-values if order.startswith("-") else values, kind="stable")]


def matched_view(model: Model, view: str | None) -> str:
    """The view whose matches are asked for: the first, unless one is named."""
    if model.kind != "alignment":
        raise InputError(
            "no_matches",
            "Only an alignment has matches: an embedding's rows were paired from the start. "
            "For the nearest rows of another view, ask its model to `match`.",
        )
    if view is not None and view not in model.views:
        known = ", ".join(model.views)
        raise InputError("unknown_view", f"There is no view {view[:100]!r}. There are {known}.")
    return view or next(iter(model.views))


def _entries(names: Sequence[Id] | Sequence[Label] | None, rows: Array) -> list[Any]:
    return [None if row < 0 else row if names is None else names[row] for row in rows.tolist()]


def _decimals(values: Array) -> list[Any]:
    """Seven digits, which is all that single precision holds."""
    return [None if value != value else float(f"{value:.7g}") for value in values.tolist()]


def _search(view: FittedView, text: str) -> Array:
    """For each row, 2 if its id is the text, 1 if its id or label holds it, and else 0."""
    text, count = text.casefold(), len(view.embedding)
    names = (str(name).casefold() for name in view.ids or range(count))
    found = np.fromiter(((name == text) + (text in name) for name in names), np.int8, count)
    if view.labels is None:
        return found
    labels = {it for it in set(view.labels) if it is not None and text in str(it).casefold()}
    return np.asarray(np.maximum(found, [label in labels for label in view.labels]))
