"""Tells the columns that name, number or label the rows from those that measure them."""

from itertools import pairwise
from typing import Any

import numpy as np

from cospace_app.readers import names
from cospace_app.readers.columns import NUMERIC, Column, Entries, without
from cospace_app.readers.source import Source

# Fewer whole numbers than this may well rise, or fill a range, by chance.
_ROWS_TO_SHOW_A_KEY = 8


def is_index(column: Column) -> bool:
    """Whether this is the index that pandas or R wrote beside the data."""
    return column.is_index or (column.kind == "whole" and names.is_index_name(column.name or ""))


def numbered_from(column: Column, entries: list[Any]) -> int | None:
    """Row numbers are no ids: R's start at 1 and pandas' at 0, so they would join wrongly."""
    # A data frame's own index starts at 1 only if someone made it so.
    first = str(entries[0]).removesuffix(".0")
    if first not in (("0",) if column.is_index and column.typed else ("0", "1")):
        return None
    numbers = names.as_written(list(map(str, entries)))
    return int(first) if numbers == list(range(int(first), int(first) + len(entries))) else None


def repeats(entries: list[Any]) -> bool:
    """Whether they are classes. A list of words may hold a few twice, and still name its rows."""
    # On many names, sorting their hashes takes a quarter of the time that a set does.
    hashes = np.sort(np.fromiter(map(hash, entries), np.int64, len(entries)))
    return 4 * (1 + int(np.count_nonzero(np.diff(hashes)))) <= 3 * len(entries)


def keys_and_labels_by_name(
    source: Source,
    kept: list[Column],
    indexes: list[Column],
    vectors: bool,
    free: list[Column],
    entries: Entries,
) -> tuple[list[Column], list[Column]]:
    """The columns whose names say that they are keys, and that they are labels."""
    indexed = any(column.kind == "text" for column in indexes)

    def is_key(column: Column) -> bool:
        name, written = column.name or "", column.kind == "text"
        if column.kind not in ("whole", "real", "text") or not names.suggests_role(name):
            return False
        if written or names.is_qualified_key(name):
            return names.is_id_name(name) or (not written and not _measures(entries(column)))
        # Genes are called IDS and pk, and a column of numbers called `words` counts them.
        distinct = len(set(entries(column))) == len(entries(column))
        if names.is_id_name(name, numbers=True):
            return not indexed and (distinct or name.lower() == "id")
        whole = column.kind == "whole" and names.is_key_name(name)
        return whole and column is free[0] and not indexed and (distinct or not _like_edges(free))

    def is_label(column: Column) -> bool:
        name = column.name or ""
        if not names.is_label_name(name) and name.lower() != "target":
            return False
        # An edge list with weights is often written as floats throughout.
        if (
            column.kind == "real"
            and len(free) <= 4
            and any(names.are_ends(it.name, name) for it in free if it.kind == "real")
        ):
            return False
        return column.kind == "text" or (
            column.kind in ("whole", "real") and names.are_whole(entries(column))
        )

    keys = list(filter(is_key, kept))
    labels = list(filter(is_label, without(kept, keys)))
    rest = [column.kind for column in without(free, keys + labels)]
    if not vectors and not NUMERIC.intersection(rest) and rest.count("text") < 2:
        keys, labels = ([it for it in found if it.kind == "text"] for found in (keys, labels))
    return (
        [] if source.options.id_column == "none" else keys,
        [] if source.options.label_column == "none" else labels,
    )


def _measures(entries: list[Any]) -> bool:
    return not names.are_whole(entries) and len(set(entries)) < len(entries)


def _like_edges(free: list[Column]) -> bool:
    """Two columns of whole numbers, perhaps with weights, are edges or anchors."""
    kinds = [column.kind for column in free if column.kind in NUMERIC]
    return len(kinds) <= 3 and kinds[:2] == ["whole", "whole"]


def numbers_the_rows(source: Source, column: Column, free: list[Column], entries: Entries) -> bool:
    """Whether a first column of whole numbers, whatever its name, shows that it numbers rows."""
    others = [it for it in without(free, [column]) if it.kind in NUMERIC]
    vectors = any(it.kind == "vector" for it in others)
    if source.options.id_column or column.kind not in NUMERIC or _like_edges(free):
        return False
    if (len(others) < 2 and not vectors and column.name is None) or not others:
        return False
    numbers = names.as_written(list(map(str, entries(column))))
    rows = len(numbers)
    if not isinstance(numbers[0], int) or len(set(numbers)) < rows:
        return False
    if vectors and column.name is None:
        return True
    # A square table's first column holds distances, which along a path count up too.
    if rows == len(others) + 1 or (column.name or "").lower() == "x":
        return False
    if rows >= 5 and numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + rows)):
        return True
    if rows < _ROWS_TO_SHOW_A_KEY:
        return False
    low, high = min(numbers), max(numbers)
    measured = vectors or all(it.kind == "real" for it in others)
    # Ages and positions on a grid may be sorted too, but they are small and start anywhere.
    rises = all(a < b for a, b in pairwise(numbers)) and (low >= 100 or 0 <= low < 10)
    in_order = (rises or high - low < 1.25 * rows) and (low >= 100 or len(others) > 2 or vectors)
    long_codes = len(str(low)) == len(str(high)) > 5
    return (in_order and (measured or column.name is not None)) or (long_codes and measured)


def choose_ids(
    keys: list[Column], indexes: list[Column], texts: list[Column], entries: Entries
) -> Column | None:
    """The first that does not repeat. A column of ids that does is for the job to refuse."""
    # In the output of a batch of requests, `id` is the service's and `custom_id` the user's.
    keys = sorted(keys, key=lambda it: (it.name != "custom_id", it.title.lower() != "id"))
    if len(keys) > 1:
        keys.sort(key=lambda it: -len(set(entries(it))))
    spare = sorted([*indexes, *texts], key=lambda column: column.kind != "text")
    distinct = (column for column in [*keys, *spare] if not repeats(entries(column)))
    return next(distinct, next((it for it in keys if names.is_id_name(it.name or "")), None))
