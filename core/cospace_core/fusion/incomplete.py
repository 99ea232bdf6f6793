"""Views as surveys and field notes give them: with text columns, and with gaps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cospace_core.data.categories import indicator_names, with_indicators
from cospace_core.data.join import Join
from cospace_core.data.table import check_lengths
from cospace_core.data.views import View
from cospace_core.numerics.arrays import Array


def encode_categories(views: Sequence[View], join: Join) -> tuple[list[View], list[str]]:
    """The views with their text columns as numbers, and notes on what was done."""
    for view in views:
        columns = {f"entries in {n!r}": it for n, it in (view.table.categories or {}).items()}
        check_lengths(view.table.rows, view.place, **columns)
    encoded, notes = [], []
    for index, view in enumerate(views):
        names: list[str] = []
        for column, entries in (view.table.categories or {}).items():
            levels = indicator_names(column, entries) if view.options.kind == "features" else []
            if not levels:
                fate = "is left out: its entries are all alike, or too seldom so"
            elif _is_repeated(views, join, index, column):
                fate = "is left out: another view has it too, and the two would agree by design"
            else:
                fate, names = f"is used as {len(levels)} columns of 0 and 1", names + levels
            notes.append(f"{view.place} has the text column {column[:60]!r}, which {fate}.")
        options = view.options
        if names and view.table.columns and options.metric is None:
            options = options.model_copy(update={"metric": "seuclidean"})
            notes.append(f"{view.place} mixes text and numbers, so its columns are standardised.")
        encoded.append(replace(view, table=with_indicators(view.table, names), options=options))
    return encoded, notes


def _is_repeated(views: Sequence[View], join: Join, index: int, column: str) -> bool:
    """Whether another view has a text column with the same entries, such as a batch or a site."""
    own = (views[index].table.categories or {})[column]
    for other, view in enumerate(views):
        rows = join.rows[[index, other]]
        shared = rows[:, (rows >= 0).all(axis=0)].T.tolist() if view.table.categories else []
        for entries in (view.table.categories or {}).values() if other != index and shared else ():
            if all(own[i] == entries[j] or None in (own[i], entries[j]) for i, j in shared):
                return True
    return False


def missing_values(view: View) -> Array:
    """How many values each row lacks."""
    values = view.table.values
    if isinstance(values, np.ndarray) and np.isnan(values.min(initial=0)):
        return np.asarray(np.isnan(values).sum(axis=1))
    return np.zeros(view.table.rows, np.int64)
