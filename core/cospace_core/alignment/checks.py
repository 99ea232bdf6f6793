"""What can be said about two tables of features before aligning them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import (
    Id,
    Table,
    check_finite,
    check_lengths,
    check_spread,
    find_rows,
    read_pairs,
)
from cospace_core.errors import InputError
from cospace_core.model.fitted import check_counts
from cospace_core.model.maps import unit_length
from cospace_core.numerics.arrays import Array, dense
from cospace_core.numerics.parallel import blocks
from cospace_core.transport.problem import DENSE_ENTRIES

DENSE_COUPLING_ENTRIES = DENSE_ENTRIES
_WIDEST_ROTATION = 4096
# A side with more columns than this is first cut to so many leading axes.
MOST_COLUMNS, REDUCED_AXES = 1100, 512
_SIZES = (1e-30, 1e30)
SIDES = ("source", "target")


@dataclass(frozen=True)
class Anchors:
    """Known pairs (k, 2) as source and target rows, and how many named rows that do not exist."""

    pairs: Array
    skipped: int = 0


def check_alignment(
    source: Table, target: Table, options: AlignmentOptions, anchors: Table | None = None
) -> Anchors:
    """Refuse what cannot be aligned, and turn the anchors into row numbers."""
    check_side(source, "source", options)
    check_side(target, "target", options)
    check_options({"source": source.columns, "target": target.columns}, options)
    return find_anchors(source, target, anchors, options.anchor_ids)


def estimate_alignment_bytes(source: tuple[int, int], target: tuple[int, int]) -> int:
    """Peak memory of the solver beyond its inputs, from each side's (rows, columns)."""
    widths = [
        REDUCED_AXES if columns > MOST_COLUMNS else columns for _, columns in (source, target)
    ]
    dimension = min(source[0], target[0], *widths, 1024)
    per_row = 8 * dimension + 600
    bases = sum(24 * min(rows, 20_000) * columns for rows, columns in (source, target))
    entries = min(source[0] * target[0], 16_000 * 16_000)
    return (source[0] + target[0]) * per_row + bases + 2 * entries + (64 << 20)


def check_options(widths: Mapping[str, int], options: AlignmentOptions) -> None:
    """Refuse options that do not suit each other, or sides with so many columns."""
    if options.shared_features and len(set(widths.values())) > 1:
        counts = " and ".join(f"{name} has {width}" for name, width in widths.items())
        raise InputError(
            "column_mismatch",
            f"shared_features needs the same columns on every side, but {counts}. Name the "
            "columns, and those that all sides have are used.",
        )
    if options.keeps_shapes and options.normalize == "standard":
        raise InputError(
            "conflicting_options",
            f'map "{options.map}" keeps shapes, but normalize "standard" stretches them. '
            "Leave one of the two out.",
        )
    if options.keeps_shapes and (columns := max(widths.values())) > _WIDEST_ROTATION:
        raise InputError(
            "too_large",
            f'map "{options.map}" takes up to {_WIDEST_ROTATION} columns, and this data has '
            f'{columns}. Use map "linear".',
        )


def check_side(side: Table, name: str, options: AlignmentOptions) -> None:
    check_lengths(side.rows, name, ids=side.ids, labels=side.labels, weights=side.weights)
    check_finite(side.values, name, side.column_names)
    check_spread(side.values, name)
    size = max(abs(float(side.values.max())), abs(float(side.values.min())))
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(
            "out_of_range",
            f"{name}'s largest value has size {size:g}, outside {_SIZES[0]:g} to {_SIZES[1]:g}. "
            "Look for a stand-in for missing values, or change the units.",
        )
    if options.normalize == "log":
        check_counts(side.values, name)
    if options.normalize in ("unit", "log") and _point_one_way(side):
        raise InputError("no_spread", f"{name} has no spread: its rows all point the same way.")
    if side.weights is None:
        return
    wrong = np.flatnonzero(~(np.isfinite(side.weights) & (side.weights >= 0)))
    if wrong.size:
        raise InputError(
            "bad_weights",
            f"{name}.weights has {side.weights[wrong[0]]} at row {wrong[0]}. "
            "Weights must be finite and not negative.",
        )
    if not side.weights.any():
        raise InputError("bad_weights", f"{name}.weights are all 0. Give some rows a weight.")
    if not (counted := side.shares_of_weight() > 0).all():
        check_spread(side.values[counted], f"{name}, without its rows of weight 0,")


def _point_one_way(side: Table) -> bool:
    # The API's stand-in for a large table repeats one column, and says nothing of directions.
    if isinstance(side.values, np.ndarray) and 0 in side.values.strides:
        return False
    first = dense(unit_length(side.values[:1].astype(float)))
    parts = (unit_length(side.values[block].astype(float)) for block in blocks(side.rows, 64))
    return all(np.abs(dense(part) - first).max() <= 1e-7 for part in parts)


def check_anchors(
    tables: Mapping[str, Table], ties: Mapping[tuple[str, str], Table], by_id: bool
) -> None:
    """With `by_id`, some two of the tables must share an id."""
    for (first, second), pairs in ties.items():
        _given_anchors(tables[first], tables[second], pairs, (first, second))
    if by_id:
        if any(table.ids is None for table in tables.values()):
            raise InputError("bad_anchors", f"anchor_ids needs ids on {' and '.join(tables)}.")
        if not any(len(same_ids(*pair)) for pair in combinations(tables.values(), 2)):
            names = " and ".join(tables)
            raise InputError("bad_anchors", f"anchor_ids is set, but {names} share no id.")


def find_anchors(source: Table, target: Table, anchors: Table | None, by_id: bool) -> Anchors:
    """The given pairs, and with `by_id` the rows that have the same id, as row numbers."""
    given = _given_anchors(source, target, anchors, SIDES)
    alike = same_ids(source, target) if by_id else given.pairs[:0]
    if by_id and not len(alike):
        check_anchors({"source": source, "target": target}, {}, by_id)
    return Anchors(np.unique(np.vstack([given.pairs, alike]), axis=0), given.skipped)


def same_ids(source: Table, target: Table) -> Array:
    """The pairs of rows (k, 2) that have the same id."""
    partners = find_rows([str(name) for name in source.ids or []], target.ids, target.rows)
    shared = np.flatnonzero(partners >= 0)
    return np.column_stack([shared, partners[shared]])


def _given_anchors(
    source: Table, target: Table, anchors: Table | None, names: tuple[str, str]
) -> Anchors:
    if anchors is None or anchors.rows == 0:
        return Anchors(np.empty((0, 2), np.int64))
    pairs = read_pairs(anchors, "anchors")
    rows = np.column_stack(
        [_anchor_rows([pair[0] for pair in pairs], source, names[0]),
         _anchor_rows([pair[1] for pair in pairs], target, names[1])]
    )  # fmt: skip
    found = (rows >= 0).all(axis=1)
    if not found.any():
        raise InputError(
            "bad_anchors",
            f"None of the {len(pairs)} anchors names a {names[0]} id and a {names[1]} id; the "
            f"first is {str(list(pairs[0]))[:200]}. Check the spelling, and that the {names[0]} "
            "comes first.",
        )
    return Anchors(rows[found], int((~found).sum()))


def _anchor_rows(references: list[Id], side: Table, name: str) -> Array:
    rows = find_rows(references, side.ids, side.rows)
    for position in np.flatnonzero(rows < 0):
        reference = references[position]
        # A dictionary may hold words outside the vocabulary, but a row number is never a guess.
        if isinstance(reference, int) or side.ids is None:
            known = "has no ids" if side.ids is None else "has no such id"
            raise InputError(
                "bad_anchors",
                f"anchors[{position}] names {name} row {str(reference)[:100]}, but {name} {known}, "
                f"and its rows are numbered 0 to {side.rows - 1}.",
            )
    return rows
