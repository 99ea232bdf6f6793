"""What can be said about an alignment before solving it. The API runs this at submission."""

from dataclasses import dataclass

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
from cospace_core.numerics.arrays import Array
from cospace_core.transport.problem import DENSE_ENTRIES

DENSE_COUPLING_ENTRIES = DENSE_ENTRIES
_WIDEST_ROTATION = 4096
_SIZES = (1e-30, 1e30)


@dataclass(frozen=True)
class Anchors:
    """Known pairs as (source row, target row), and how many named rows that do not exist."""

    pairs: Array
    skipped: int = 0


def check_alignment(
    source: Table, target: Table, options: AlignmentOptions, anchors: Table | None = None
) -> Anchors:
    """Refuse what cannot be aligned, and turn the anchors into row numbers."""
    _check_side(source, "source")
    _check_side(target, "target")
    if options.shared_features and source.columns != target.columns:
        raise InputError(
            "column_mismatch",
            f"shared_features needs the same columns on both sides, but source has "
            f"{source.columns} and target has {target.columns}.",
        )
    if options.map in ("rigid", "similarity"):
        _check_shape_map(source, target, options)
    return find_anchors(source, target, anchors, options.anchor_ids)


def find_anchors(source: Table, target: Table, anchors: Table | None, by_id: bool) -> Anchors:
    """The given pairs, and with `by_id` the rows that have the same id, as row numbers."""
    given = _given_anchors(source, target, anchors)
    same_ids = _same_ids(source, target) if by_id else np.empty((0, 2), np.int64)
    return Anchors(np.unique(np.vstack([given.pairs, same_ids]), axis=0), given.skipped)


def estimate_alignment_bytes(source: tuple[int, int], target: tuple[int, int]) -> int:
    """Peak memory of the solver beyond its inputs, from each side's (rows, columns)."""
    dimension = min(*source, *target, 1024)
    per_row = 8 * dimension + 600
    bases = sum(24 * min(rows, 20_000) * columns for rows, columns in (source, target))
    entries = min(source[0] * target[0], 16_000 * 16_000)
    return (source[0] + target[0]) * per_row + bases + 2 * entries + (64 << 20)


def _check_shape_map(source: Table, target: Table, options: AlignmentOptions) -> None:
    if options.normalize == "standard":
        raise InputError(
            "conflicting_options",
            f'map "{options.map}" keeps shapes, but normalize "standard" stretches them. '
            "Leave one of the two out.",
        )
    if (columns := max(source.columns, target.columns)) > _WIDEST_ROTATION:
        raise InputError(
            "too_large",
            f'map "{options.map}" takes up to {_WIDEST_ROTATION} columns, and this data has '
            f'{columns}. Use map "linear".',
        )


def _check_side(side: Table, name: str) -> None:
    check_lengths(side.rows, name, ids=side.ids, labels=side.labels, weights=side.weights)
    check_finite(side.values, name)
    check_spread(side.values, name)
    size = max(abs(float(side.values.max())), abs(float(side.values.min())))
    if not _SIZES[0] <= size <= _SIZES[1]:
        raise InputError(
            "out_of_range",
            f"{name}'s largest value has size {size:g}, outside {_SIZES[0]:g} to {_SIZES[1]:g}. "
            "Look for a stand-in for missing values, or change the units.",
        )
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


def _given_anchors(source: Table, target: Table, anchors: Table | None) -> Anchors:
    if anchors is None or anchors.rows == 0:
        return Anchors(np.empty((0, 2), np.int64))
    names = read_pairs(anchors, "anchors")
    rows = np.column_stack(
        [_anchor_rows([pair[0] for pair in names], source, "source"),
         _anchor_rows([pair[1] for pair in names], target, "target")]
    )  # fmt: skip
    found = (rows >= 0).all(axis=1)
    if not found.any():
        raise InputError(
            "bad_anchors",
            f"None of the {len(names)} anchors names a source id and a target id; the first is "
            f"{str(list(names[0]))[:200]}. Check the spelling, and that the source comes first.",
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


def _same_ids(source: Table, target: Table) -> Array:
    if source.ids is None or target.ids is None:
        raise InputError("bad_anchors", "anchor_ids needs ids on both source and target.")
    partners = find_rows([str(name) for name in source.ids], target.ids, target.rows)
    shared = np.flatnonzero(partners >= 0)
    if not shared.size:
        raise InputError("bad_anchors", "anchor_ids is set, but source and target share no id.")
    return np.column_stack([shared, partners[shared]])
