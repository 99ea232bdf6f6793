"""Which rows of different views are the same object."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cospace_core.data.table import Id
from cospace_core.numerics.arrays import Array


@dataclass(frozen=True)
class Join:
    """`rows[view, object]` is the object's row in that view, or -1. Objects are numbered in
    order of first appearance, so the first view's rows come first."""

    rows: Array
    ids: Sequence[Id] | None

    def objects_of(self, view: int) -> Array:
        """The object in each of a view's rows."""
        present = np.flatnonzero(self.rows[view] >= 0)
        return present[np.argsort(self.rows[view, present])]


def join_views(ids: Sequence[Sequence[Id] | None], sizes: Sequence[int]) -> Join:
    """Join by id when all views have ids, else by position. The id 7 is the id "7"."""
    named = [names for names in ids if names is not None]
    if len(named) < len(ids):
        positions = np.arange(max(sizes))
        rows = np.stack([np.where(positions < size, positions, -1) for size in sizes])
        return Join(rows, named[0] if named else None)
    numbers: dict[str, int] = {}
    objects = [[numbers.setdefault(str(name), len(numbers)) for name in names] for names in named]
    rows = np.full((len(ids), len(numbers)), -1)
    for view, found in enumerate(objects):
        rows[view, found] = np.arange(len(found))
    return Join(rows, list(numbers))
