"""Decides what each column is for, in every format: values, ids, labels, pairs, or nothing.

A reader first asks `bulk_columns` which columns are surely values, and parses those as it goes.
It keeps the others as written, and `assign_roles` judges them by all of their rows.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, permutations

from cospace_app.readers import names
from cospace_app.readers.columns import NUMERIC, Column, Entries, without
from cospace_app.readers.keys import (
    choose_ids,
    is_index,
    keys_and_labels_by_name,
    numbered_from,
    numbers_the_rows,
    repeats,
)
from cospace_app.readers.options import ROLE_OPTIONS
from cospace_app.readers.source import Source, listing, quoted

_WIDEST_EDGE_LIST = 6
_BESIDE_POINTS = ({"r", "g", "b"}, {"red", "green", "blue"}, {"nx", "ny", "nz"})
# A column of these is neither numbers nor names, and must not be dropped as text.
_DECORATED_NUMBER = re.compile(
    r"(?!\[[^,]+,[^,]+\)$)(?:[-+(]?[$€£¥<>~\[] ?-?[\d.,]+\)?|-?[\d.,]+ ?[%$€£¥\]°-]|\(\d[\d.,]*\)"
    r"|-?\d+[.,]\d+ ?[^\W\d]{1,3}|.* -?\d+\.\d{4,}|[\w.]+\(\[?-?\d.*\)|\d+:-?\d*\.\d+)"
)


@dataclass(frozen=True)
class Roles:
    """`given` holds the columns of ids, labels, weights and groups, by the name of their option.

    In a long table, `pivot` is the column of samples and the column of features.
    """

    values: Sequence[Column]
    given: dict[str, Column] = field(default_factory=dict)
    pair: Sequence[Column] = ()
    pivot: Sequence[Column] = ()
    categories: Sequence[Column] = ()
    numbered_from: int | None = None


def bulk_columns(source: Source, columns: Sequence[Column]) -> list[Column]:
    """A column of vectors, or else the columns of numbers that can have no other role."""
    source.check_shape(0, len(columns))
    given, free = _set_aside(source, columns)
    if key := given.get("key"):
        return [key]
    plain = plain_numbers(source, free)
    vectors = [column for column in free if column.kind == "vector"]
    # The numbers beside a vector describe the rows, unless there are more of them.
    if any(it.width >= len(plain) or names.is_vector_name(it.name or "") for it in vectors):
        if len(vectors) > 1:
            titles = listing(column.title for column in vectors)
            complaint = f"has several columns of vectors: {titles}. Choose one with `key`."
            raise source.error("ambiguous_file", complaint)
        return vectors
    first = _first(columns)
    return [column for column in plain if column is not first or column.kind != "whole"]


def plain_numbers(source: Source, columns: Sequence[Column]) -> list[Column]:
    """The columns of numbers whose names, and the options, suggest nothing else."""
    free = without(columns, filter(is_index, columns))
    ends = _named_ends(free) or (free[:2] if source.options.pairs else [])
    numbers = [it for it in without(free, ends) if it.kind in ("whole", "real")]
    return [column for column in numbers if not names.suggests_role(column.name or "")]


def assign_roles(
    source: Source, columns: Sequence[Column], bulk: Sequence[Column], entries: Entries
) -> Roles:
    given, free = _set_aside(source, columns)
    alone = list(bulk) if given.pop("key", None) or (bulk and bulk[0].kind == "vector") else []
    indexes = [it for it in without(free, bulk) if is_index(it) and len(columns) > 1]
    free = without(free, [*indexes, *alone])
    numbering = {it: numbered_from(it, entries(it)) for it in indexes}
    indexes = [column for column in indexes if numbering[column] is None]
    if not alone and (paired := _paired(source, free, entries)):
        return replace(paired, given=given)

    keys, labels = keys_and_labels_by_name(
        source, without(free, bulk), indexes, bool(alone), free, entries
    )
    free = without(free, keys + labels)
    first = _first(columns)
    if (
        first in without(free, bulk)
        and first.kind != "vector"
        and numbers_the_rows(source, first, free + alone, entries)
    ):
        numbering[first] = numbered_from(first, entries(first))
        # A database's export numbers its rows from 1, and those numbers are its keys.
        if numbering[first] is None or (alone and numbering[first] == 1):
            indexes.append(first)
        free.remove(first)
    texts = [column for column in free if column.kind == "text"]
    if source.options.id_column is None and (ids := choose_ids(keys, indexes, texts, entries)):
        given["id_column"] = ids
    others = without([*indexes, *texts], given.values())
    classes = [it for it in others if it.kind == "text" and repeats(entries(it))]
    classes = [column for column in classes if len(set(entries(column))) > 1]
    if source.options.label_column is None and (labels or len(classes) == 1):
        given["label_column"] = min(labels, key=_label_rank) if labels else classes.pop()

    values = alone or _points_only(source, [it for it in free if it.kind in ("whole", "real")])
    categories = [] if alone else classes
    if source.options.key is None:
        _refuse_lost_numbers(source, free, values)
    if not values and not categories:
        titles = listing(column.title for column in columns)
        raise source.error("no_numbers", f"has no column of numbers. Its columns are {titles}.")
    start = next((number for number in numbering.values() if number is not None), None)
    return Roles(values, given, (), (), categories, None if "id_column" in given else start)


def _first(columns: Sequence[Column]) -> Column | None:
    return next((it for it in columns if it.kind != "empty" and not is_index(it)), None)


def _set_aside(source: Source, columns: Sequence[Column]) -> tuple[dict[str, Column], list[Column]]:
    """The columns that options name, and those that are left."""

    def find(option: str, name: str) -> Column:
        tests: list[Callable[[Column], bool]] = [
            lambda column: name in (column.name, column.path),
            lambda column: (column.name or "").casefold() == name.strip().casefold(),
            lambda column: str(column.position) == name.strip(),
        ]
        if column := next((it for test in tests for it in columns if test(it)), None):
            return column
        titles = listing(column.title for column in columns)
        complaint = f"has no column {quoted(name)}. Set `{option}` from {titles}."
        raise source.error("bad_read_option", complaint)

    wanted = {option: getattr(source.options, option) for option in (*ROLE_OPTIONS, "key")}
    given = {key: find(key, name) for key, name in wanted.items() if name and name != "none"}
    listed = (source.options.ignore_columns or "").split(",")
    ignored = [find("ignore_columns", it) for it in listed if it.strip() not in ("", "none")]
    return given, without(columns, [*given.values(), *ignored])


def _named_ends(free: list[Column]) -> list[Column]:
    """The columns called `source` and `target`, or the like, of a narrow table."""
    ends = [it for it in free if it.kind != "real"] if len(free) <= _WIDEST_EDGE_LIST else []
    return next(([a, b] for a, b in permutations(ends, 2) if names.are_ends(a.name, b.name)), [])


def _paired(source: Source, free: list[Column], entries: Entries) -> Roles | None:
    """The roles in a dictionary, an edge list or a long table, if it is one."""
    wanted, ends = source.options.pairs, _named_ends(free)
    if wanted and len(free) < 2:
        raise source.error("bad_read_option", "needs two columns of names for `pairs`.")
    if not wanted and not ends and (long := _long(free, entries)):
        return long
    pair = ends or free[:2]
    texts = [column.kind == "text" for column in pair]
    rest = [column for column in without(free, pair) if column.kind != "empty"]
    numbers = [column for column in rest if column.kind in NUMERIC]
    weights = [column for column in numbers if (column.name or "").lower() == "weight"]
    if ends:
        # Graph editors also write each edge's id, and other attributes beside its weight.
        numbers = weights or [it for it in numbers if not names.is_id_name(it.name or "", True)]
    if wanted is None and ends and not any(texts):
        values = [*ends, *numbers]
        return Roles(values if numbers == weights else [it for it in free if it in values])
    if wanted is None and len(pair) == 2:
        weighted = len(numbers) == 1 and not names.is_label_name(pair[1].name or "")
        keyed = names.is_id_name(pair[0].name or "", numbers=True)
        weighted &= not keyed or names.is_id_name(pair[1].name or "")
        wanted = bool(ends) or (all(texts) and (weighted or not rest))
        if wanted:
            _refuse_lost_numbers(source, pair, free)
    return Roles(numbers, pair=pair) if wanted else None


def _long(free: list[Column], entries: Entries) -> Roles | None:
    """One value a line, beside names of samples and of features that fill most of their grid."""
    naming = [
        column
        for column in free
        if column.kind == "text"
        or (column.kind == "whole" and names.is_key_name(column.name or ""))
    ]
    numbers = [column for column in without(free, naming) if column.kind in NUMERIC]
    if len(numbers) != 1 or len(free) > _WIDEST_EDGE_LIST:
        return None
    for pivot in combinations(naming, 2):
        first, second = map(entries, pivot)
        samples, features = set(first), set(second)
        cells = len(samples) * len(features)
        full = len(first) == cells or (2 * len(first) > cells and pivot[0].name is not None)
        # Names that stand in both columns are the nodes of a graph.
        grid = full and min(len(samples), len(features)) > 1 and samples.isdisjoint(features)
        if grid and len(set(zip(first, second, strict=True))) == len(first):
            turned = [names.is_key_name(it.name or "") for it in pivot] == [False, True]
            return Roles(numbers, pivot=pivot[::-1] if turned else pivot)
    return None


def _label_rank(column: Column) -> bool:
    """`cell_type` comes before `author_cell_type`."""
    return not names.is_label_name(column.name or "", bare=True)


def _points_only(source: Source, numbers: list[Column]) -> list[Column]:
    """Colours and normals are in other units than a point's position, and would swamp it."""
    if source.options.ignore_columns is not None or len(numbers) < 6:
        return numbers
    called = {(column.name or "").lower(): column for column in numbers}
    if called.keys() >= set("xyz") and any(called.keys() >= extra for extra in _BESIDE_POINTS):
        return [column for name, column in called.items() if name in ("x", "y", "z")]
    cloud = source.ending in ("xyz", "xyzrgb", "xyzn", "pts") and called.keys() == {""}
    return numbers[:3] if cloud else numbers


def _refuse_lost_numbers(source: Source, unused: Sequence[Column], values: list[Column]) -> None:
    """Numbers that could not be read must not leave the rest to be taken for the data."""
    width = sum(column.width for column in values)
    plain = not values or values[0].kind != "vector"
    for column in unused:
        decorated = [cell for cell in column.sample if _DECORATED_NUMBER.fullmatch(cell[:200])]
        if plain and column.kind == "text" and 2 * len(decorated) > len(column.sample):
            raise source.error(
                "not_a_number",
                f"has values like {quoted(decorated[0])} in column {quoted(column.title)}. Save "
                "them as plain numbers, or name the column in `ignore_columns` or `id_column`.",
            )
        if column.kind in ("text", "nested") and column.width >= max(width, 3):
            raise source.error(
                "not_a_matrix",
                f"has most of its numbers in column {quoted(column.title)}, in a form that is not "
                f"one vector a row: {quoted(column.sample[0])}. Save them as one list of numbers "
                "a row, or leave them out with `ignore_columns`.",
            )
