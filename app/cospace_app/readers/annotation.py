"""Makes a table of the values and of the columns that have other roles, and names the rest."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cospace_app.readers import names
from cospace_app.readers.columns import Column, Entries, without
from cospace_app.readers.roles import Roles
from cospace_app.readers.source import Reading, Source, listing, quoted
from cospace_core.data.categories import MOST_LEVELS
from cospace_core.data.table import Id, Label, Table
from cospace_core.numerics.arrays import Array, Matrix


def annotate(
    source: Source,
    columns: Sequence[Column],
    roles: Roles,
    values: Matrix,
    entries: Entries,
    numbers: Callable[[Column], Any],
) -> Reading:
    def ids(column: Column) -> list[Id]:
        return (names.to_ids if column.typed else names.as_written)(entries(column))

    def labels(column: Column) -> list[Label]:
        return names.to_labels(entries(column), column.typed)

    def weights(column: Column) -> Array:
        return _checked_weights(source, np.array(numbers(column), np.float64))

    def read(option: str, convert: Callable[[Column], Any]) -> Any:
        return convert(roles.given[option]) if option in roles.given else None

    ends = [ids(column) for column in (*roles.pair, *roles.pivot)]
    if gaps := [end.index("") for end in ends if "" in end]:
        raise source.error("ragged_rows", f"lacks a name in row {min(gaps)} (counting from 0).")
    titles = [column.name or "" for column in roles.values if column.kind != "vector"]
    texts = without([it for it in columns if it.kind == "text"], [*roles.categories, *roles.pair])
    table = Table(
        values,
        read("id_column", ids),
        read("label_column", labels),
        read("weight_column", weights),
        list(zip(*ends, strict=True)) or None,
        titles if any(titles) else None,
        read("group_column", labels),
        {column.title: labels(column) for column in roles.categories} or None,
        roles.numbered_from,
        {it.title: labels(it) for it in texts if titles and _has_few_levels(entries(it))} or None,
    )
    return _account(Reading(_pivoted(source, table) if roles.pivot else table), columns, roles)


def _has_few_levels(entries: list[Any]) -> bool:
    return all(len(set(part)) <= MOST_LEVELS for part in (entries[: 2 * MOST_LEVELS], entries))


def _checked_weights(source: Source, weights: Array) -> Array:
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise source.error(
            "bad_weights",
            f"has the weight {quoted(weights[bad[0]])} at row {bad[0]} (counting from 0). "
            "Weights must be 0 or more.",
        )
    return weights


def _pivoted(source: Source, long: Table) -> Table:
    """Samples and features keep the order in which they first appear."""
    ids: dict[Id, int] = {}
    features: dict[Id, int] = {}
    rows = [ids.setdefault(name, len(ids)) for name, _ in long.pairs or []]
    columns = [features.setdefault(name, len(features)) for _, name in long.pairs or []]
    source.check_shape(len(ids), len(features), 8)
    values = np.full((len(ids), len(features)), np.nan)
    values[rows, columns] = np.ravel(np.asarray(long.values))
    wide = long.take(np.unique(rows, return_index=True)[1])
    titles = list(map(str, features))
    return Table(values, list(ids), wide.labels, wide.weights, None, titles, wide.groups)


def _account(reading: Reading, columns: Sequence[Column], roles: Roles) -> Reading:
    """Every column is either used or named."""
    found = {option: column.title for option, column in roles.given.items()}
    if roles.values and roles.values[0].kind == "vector":
        found["key"] = roles.values[0].title
        if packed := roles.values[0].packed:
            reading = reading.adding(f"The bytes were read as little-endian {np.dtype(packed)}.")
    if roles.pivot:
        found["id_column"], features = (column.title for column in roles.pivot)
        reading = reading.adding(
            f"A long table: each {quoted(found['id_column'])} became a row, and each "
            f"{quoted(features)} a column. With `pairs`, it is an edge list."
        )
    if categories := [column.title for column in roles.categories]:
        reading = reading.adding(f"Text that only an embedding uses: {listing(categories)}.")
    used = [*roles.values, *roles.pair, *roles.pivot, *roles.categories, *roles.given.values()]
    left = [
        column.title
        for column in without(columns, used)
        if (column.name or column.kind != "empty") and column.name != names.RANGE_INDEX
    ]
    notes = [f"Columns left out: {listing(left)}."] if left else []
    return reading.adding(
        *notes, **found, ignore_columns=left, category_columns=categories, pairs=bool(roles.pair)
    )
