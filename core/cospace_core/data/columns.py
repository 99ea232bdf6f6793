"""Pairs columns by their names, where both sides have names that say something."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from cospace_core.data.table import Id, Table
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array

# R and databases rewrite these in the names that they are given.
_SEPARATORS = str.maketrans(" _-", "...")
_FIRST_COUNTER = re.compile(r"(\D*)(0{0,8}[0-3])")
_SHOWN = 5


class SharedColumns(NamedTuple):
    """For each table, where the shared columns stand in it, or None if it stays as it is."""

    indices: dict[str, Array | None]
    note: str | None = None


def shared_columns(tables: Mapping[str, Table]) -> SharedColumns:
    """The named columns that all the tables have, in the last one's order.

    Names that only count the columns, or that no other table has, leave them paired by position.

    >>> a = Table(np.eye(3), column_names=["CD4", "CD8", "XIST"])
    >>> shared_columns({"a": a, "b": Table(np.eye(2), column_names=["cd8", "cd4"])}).indices
    {'a': array([1, 0]), 'b': None}
    """
    indices: dict[str, Array | None] = dict.fromkeys(tables)
    named = {place: list(it.column_names) for place, it in tables.items() if it.column_names}
    if len(named) < 2 or any(_counter_prefix(names) == "" for names in named.values()):
        return SharedColumns(indices)
    keys = _keys(list(named.values()))
    everywhere = set(keys[0]).intersection(*keys) - {""}
    alike = all(set(side) == set(keys[0]) for side in keys)
    counted = any(map(_counter_prefix, named.values())) or len(named) < len(tables)
    if all(side == keys[0] for side in keys) or (counted and not alike):
        return SharedColumns(indices)
    places = ", ".join(list(named)[:-1]), list(named)[-1]
    if not everywhere and all(set(a).isdisjoint(filter(None, b)) for a, b in combinations(keys, 2)):
        return SharedColumns(indices)
    # A name that a table repeats could mean either of its columns.
    repeated = {key for side in keys for key, count in Counter(side).items() if count > 1}
    shared = [key for key in keys[-1] if key in everywhere and key not in repeated]
    if alike and repeated:
        raise _mismatch(places, f"the name {min(repeated)[:60]!r} repeats")
    if len(shared) < 2:
        raise _mismatch(places, f"all of them share only {len(shared)} of their names")
    for place, side in zip(named, keys, strict=True):
        position = {key: index for index, key in enumerate(side)}
        indices[place] = None if side == shared else np.array([position[key] for key in shared])
    left = [
        f"{len(side) - len(shared):,} of {place}'s ({_missing(named[place], side, shared)})"
        for place, side in zip(named, keys, strict=True)
        if len(side) > len(shared)
    ]
    used = f"Only the {len(shared):,} columns that all sides name are used. Left out: "
    note = (
        used + "; ".join(left) + "." if left else "The columns were paired by name, not by order."
    )
    return SharedColumns(indices, note)


def axis_order(tables: Mapping[str, Table]) -> SharedColumns:
    """Pairs axes called x, y and z by name: in another order, a shape would be its mirror image."""
    axes = {
        "".join(sorted(name.lower() for name in table.column_names or []))
        for table in tables.values()
    }
    alike = axes in ({"xy"}, {"xyz"})
    return shared_columns(tables) if alike else SharedColumns(dict.fromkeys(tables))


def column_order(
    given: Sequence[Id] | None,
    wanted: Sequence[Id] | None,
    places: tuple[str, str],
    subset: bool = False,
) -> Array | None:
    """Where each wanted column stands among the given ones, or None to go by position.

    `places` name the two sides in a refusal. With `subset`, more columns may be given than wanted.

    >>> column_order(["y", "z", "x"], ["x", "y", "z"], ("data", "the model")).tolist()
    [2, 0, 1]
    """
    if not given or not wanted or given == wanted:
        return None
    names = [str(name) for name in given], [str(name) for name in wanted]
    counted = {_counter_prefix(side) for side in names} - {None}
    first, second = _keys(names)
    if "" in counted or first == second or set(first).isdisjoint(filter(None, second)):
        return None
    if subset and set(first) > set(second):
        counts = Counter(first)
        if all(counts[key] == 1 for key in second):
            position = {key: index for index, key in enumerate(first)}
            return np.array([position[key] for key in second])
    if set(first) != set(second):
        if counted:
            return None
        own = _missing(names[0], first, second), _missing(names[1], second, first)
        faults = [f"only {place} has {it}" for place, it in zip(places, own, strict=True) if it]
        raise _mismatch(places, "; ".join(faults))
    for place, side in zip(places, names, strict=True):
        if len(set(side)) < len(side):
            raise _mismatch(places, f"{place} repeats {Counter(side).most_common(1)[0][0][:60]!r}")
    position = {key: index for index, key in enumerate(first)}
    return np.array([position[key] for key in second])


def take_columns(table: Table, order: Array | None) -> Table:
    if order is None or table.column_names is None:
        return table
    values = table.values
    # Indexing would give column-major values, and the solvers read rows.
    values = values.take(order, axis=1) if isinstance(values, np.ndarray) else values[:, order]
    return replace(table, values=values, column_names=[table.column_names[at] for at in order])


def in_row_order(table: Table, place: str) -> Table:
    """A labelled square matrix, with its columns in the order of its rows."""
    if table.column_names is None or table.rows != table.columns:
        return table
    names, ids = list(table.column_names), [str(name) for name in table.ids or []]
    numbers = sorted(names, key=lambda name: (len(name), name))
    if ids in ([], numbers) and _counter_prefix(numbers) == "":
        # The rows are only numbered, and the header has those numbers in some order.
        return table if names == numbers else take_columns(table, np.argsort(list(map(int, names))))
    if len(ids) != table.rows:
        return table
    own, rows = _keys((names, ids))
    shared = set(own) & set(rows)
    # A header may spell some names in its own way, which is harmless while none has moved.
    if all(name == row for name, row in zip(own, rows, strict=True) if name in shared):
        return table
    return take_columns(table, column_order(names, ids, (f"{place}'s header", "its id column")))


def _counter_prefix(names: list[str]) -> str | None:
    """`V` for V1, V2, V3, and None for names that do more than count the columns."""
    if first := _FIRST_COUNTER.fullmatch(names[0]):
        prefix, digits = first.groups()
        if all(
            name == f"{prefix}{at:0{len(digits)}}" for at, name in enumerate(names, int(digits))
        ):
            return prefix
    return None


def _keys(sides: Sequence[list[str]]) -> Sequence[list[str]]:
    """Names without their case and separators, unless those tell two columns apart."""
    keys = [
        [normalize("NFC", name).strip().casefold().translate(_SEPARATORS) for name in side]
        for side in sides
    ]
    apart = all(len(set(a)) == len(set(b)) for a, b in zip(keys, sides, strict=True))
    return keys if apart else sides


def _missing(names: list[str], keys: list[str], others: list[str]) -> str:
    known = set(others)
    own = [name for name, key in zip(names, keys, strict=True) if key not in known]
    more = f" and {len(own) - _SHOWN} more" if len(own) > _SHOWN else ""
    return ", ".join(repr(name[:60]) for name in own[:_SHOWN]) + more


def _mismatch(places: tuple[str, str], cause: str) -> InputError:
    return InputError(
        "column_mismatch",
        f"The columns of {places[0]} and {places[1]} cannot be paired by name: {cause}. "
        "Give both the same columns, or leave the names out to pair them by position.",
    )
