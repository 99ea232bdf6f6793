"""Text columns as numbers: one column of 0 and 1 for each level, named COLUMN=LEVEL."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, hstack

from cospace_core.data.table import Label, Table

# More levels than this are names or free text, which no other row can learn from.
MOST_LEVELS = 100


def indicator_names(column: str, entries: Sequence[Label]) -> list[str]:
    """The columns that a text column becomes; none if it has one level, or mostly unique ones.

    >>> indicator_names("sex", ["m", "f", None, "m", "f"])
    ['sex=f', 'sex=m']
    """
    counts = Counter(str(entry) for entry in entries if entry is not None)
    usable = 2 <= len(counts) <= min(MOST_LEVELS, counts.total() // 2)
    return [f"{column}={level}" for level in sorted(counts)] if usable else []


def with_indicators(table: Table, names: Sequence[str] | None) -> Table:
    """The table with those of the columns in `names` that its categories give, after its own.

    An empty entry is NaN in all of its columns, and a level that `names` lacks is 0 in all.
    Sparse values hold no NaN, so there an empty entry is 0 too.
    """
    categories = {**(table.other_text or {}), **(table.categories or {})}
    own = set(table.column_names or ())
    added = {
        name: column
        for name in names or ()
        for column in categories
        if name.startswith(f"{column}=") and name not in own
    }
    if not added:
        return table
    texts = {
        column: np.array(["" if it is None else f"{column}={it}" for it in categories[column]])
        for column in set(added.values())
    }
    flags = [np.where(texts[it] == "", np.nan, texts[it] == name) for name, it in added.items()]
    values, block = table.values, np.column_stack(flags).astype(table.values.dtype)
    if isinstance(values, np.ndarray):
        values = np.hstack([values, block])
    else:
        values = csr_array(hstack([values, csr_array(np.nan_to_num(block))]))
    numbers = table.column_names or [str(column) for column in range(table.columns)]
    return replace(table, values=values, column_names=[*numbers, *added], categories=None)
