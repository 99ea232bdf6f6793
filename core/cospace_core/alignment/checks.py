"""What can be said about an alignment before solving it. The API runs this at submission."""

from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.arrays import Array
from cospace_core.errors import InputError
from cospace_core.table import Id, Table, check_finite, check_lengths, check_spread, find_rows

DENSE_COUPLING_ENTRIES = 2048 * 2048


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
    given = _given_anchors(source, target, anchors)
    same_ids = _same_ids(source, target) if options.anchor_ids else np.empty((0, 2), np.int64)
    return Anchors(np.unique(np.vstack([given.pairs, same_ids]), axis=0), given.skipped)


def estimate_alignment_bytes(source: tuple[int, int], target: tuple[int, int]) -> int:
    """Peak memory of the solver beyond its inputs, from each side's (rows, columns)."""
    dimension = min(*source, *target, 1024)
    per_row = 8 * dimension + 600
    bases = sum(24 * min(rows, 20_000) * columns for rows, columns in (source, target))
    entries = min(source[0] * target[0], 16_000 * 16_000)
    return (source[0] + target[0]) * per_row + bases + 2 * entries + (64 << 20)


def _check_side(side: Table, name: str) -> None:
    check_lengths(side.rows, name, ids=side.ids, labels=side.labels, weights=side.weights)
    check_finite(side.values, name)
    check_spread(side.values, name)
    if side.weights is None:
        return
    wrong = np.flatnonzero(~(np.isfinite(side.weights) & (side.weights >= 0)))
    if wrong.size:
        raise InputError(
            "bad_weights",
            f"{name}.weights has {side.weights[wrong[0]]} at row {wrong[0]}. "
            "Weights must be finite and not negative.",
        )
    if not side.weights.all():
        check_spread(side.values[side.weights > 0], f"{name}, without its rows of weight 0,")


def _given_anchors(source: Table, target: Table, anchors: Table | None) -> Anchors:
    if anchors is None or anchors.rows == 0:
        return Anchors(np.empty((0, 2), np.int64))
    names = _anchor_names(anchors)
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


def _anchor_names(anchors: Table) -> list[tuple[Id, Id]]:
    if anchors.pairs is not None:
        return list(anchors.pairs)
    values = anchors.values
    if not isinstance(values, np.ndarray) or anchors.columns != 2 or (values % 1).any():
        raise InputError(
            "bad_anchors",
            "anchors must have two columns, of ids or of whole row numbers; this dataset has "
            f"{anchors.columns} columns of other values.",
        )
    return [(int(first), int(second)) for first, second in values]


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
