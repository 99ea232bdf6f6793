"""The final coupling of all rows, as the arrays that a user gets."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from cospace_core.alignment.checks import DENSE_COUPLING_ENTRIES
from cospace_core.alignment.report import CouplingSummary
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.transport.problem import Marginals, Plan

_NEGLIGIBLE = 1e-3
_ENTRIES_A_ROW = 64
_NOTABLE_ERROR = 0.1


@dataclass(frozen=True)
class Matching:
    """`carried` is the mass of each input row, source then target."""

    arrays: dict[str, Array]
    summary: CouplingSummary
    carried: tuple[Array, Array]

    def with_coupling_of(self, other: "Matching") -> "Matching":
        """These matches, beside another plan's coupling."""
        coupling = {name: a for name, a in other.arrays.items() if name.startswith("coupling.")}
        unmatched = self.summary.model_dump(include={"unmatched_source", "unmatched_target"})
        summary = other.summary.model_copy(update=unmatched)
        return Matching(self.arrays | coupling, summary, self.carried)

    @property
    def notes(self) -> list[str]:
        if self.summary.marginal_error <= _NOTABLE_ERROR:
            return []
        return [
            f"The Sinkhorn loop stopped with {self.summary.marginal_error / 2:.0%} of the "
            "mass out of place, as happens when many rows have no counterpart near them. Set "
            "overlap, or raise epsilon. The embeddings do not depend on it."
        ]


def describe_plan(
    plan: Plan[Matrix], marginals: Marginals, index: tuple[Array, Array], shape: tuple[int, int]
) -> Matching:
    """`index` holds the input row of each of the plan's rows and columns."""
    limits = marginals.limits
    mass = _within_limits(plan.mass, *limits)
    rows, columns, entries = _triplets(mass, *limits)
    confidence = np.minimum(entries / np.minimum(limits[0][rows], limits[1][columns]), 1)
    arrays = {
        "coupling.rows": index[0][rows],
        "coupling.columns": index[1][columns],
        "coupling.mass": entries,
    }
    carried = []
    for side, (name, own, other) in enumerate(
        (("source", rows, columns), ("target", columns, rows))
    ):
        totals = np.asarray(plan.mass.sum(axis=1 - side))
        best = _heaviest(own, entries, len(limits[side]))
        matched = (best >= 0) & (totals >= limits[side] / 2 if marginals.shares[side] < 1 else True)
        places, best = index[side][matched], best[matched]
        arrays[f"{name}.match"] = _spread(index[1 - side][other[best]], places, shape[side], -1)
        arrays[f"{name}.confidence"] = _spread(confidence[best], places, shape[side], 0)
        carried.append(_spread(totals, index[side], shape[side], 0))
    if isinstance(mass, np.ndarray) and shape[0] * shape[1] <= DENSE_COUPLING_ENTRIES:
        arrays["coupling.dense"] = _whole(mass, index, shape)
    summary = CouplingSummary(
        entries=len(entries),
        kept_mass=min(float(entries.sum()), 1.0),
        marginal_error=plan.error,
        unmatched_source=int((arrays["source.match"] < 0).sum()),
        unmatched_target=int((arrays["target.match"] < 0).sum()),
    )
    return Matching(arrays, summary, (carried[0], carried[1]))


def _within_limits(mass: Matrix, row_limits: Array, column_limits: Array) -> Matrix:
    """Trim the columns that carry too much (Altschuler, Weed and Rigollet, NeurIPS 2017).

    What is trimmed is shared among all pairs with room left. A sparse plan leaves that part out.
    """
    trimmed = mass * np.minimum(
        column_limits / np.maximum(mass.sum(axis=0, dtype=np.float64), 1e-300), 1
    )
    trimmed /= max(trimmed.sum(), 1)
    if not isinstance(trimmed, np.ndarray):
        return csr_array(trimmed)
    free_rows = np.maximum(row_limits - trimmed.sum(axis=1), 1e-30)
    free_columns = np.maximum(column_limits - trimmed.sum(axis=0), 1e-30)
    missing = max(1 - trimmed.sum(), 0)
    trimmed += np.outer(missing * free_rows / free_rows.sum(), free_columns / free_columns.sum())
    return np.asarray(trimmed)


def _triplets(mass: Matrix, row_limits: Array, column_limits: Array) -> tuple[Array, Array, Array]:
    rows: Array
    columns: Array
    if isinstance(mass, np.ndarray):
        bars = np.minimum.outer(mass.max(axis=1), mass.max(axis=0))
        rows, columns = np.nonzero(
            (mass >= _NEGLIGIBLE * bars) & (mass > 1e-9 * row_limits[:, None])
        )
        entries = mass[rows, columns]
    else:
        listed = coo_array(mass)
        kept = listed.data >= _NEGLIGIBLE * np.minimum(
            row_limits[listed.row], column_limits[listed.col]
        )
        rows, columns, entries = listed.row[kept], listed.col[kept], listed.data[kept]
    most = _ENTRIES_A_ROW * max(mass.shape)
    if len(entries) <= most:
        return rows, columns, entries
    kept = np.zeros(len(entries), bool)
    kept[np.argpartition(entries, -most)[-most:]] = True
    kept[_heaviest(rows, entries, mass.shape[0])] = kept[
        _heaviest(columns, entries, mass.shape[1])
    ] = True
    return rows[kept], columns[kept], entries[kept]


def _heaviest(owners: Array, entries: Array, count: int) -> Array:
    """For each owner, the place of its largest entry, or -1."""
    peaks = np.zeros(count, entries.dtype)
    np.maximum.at(peaks, owners, entries)
    places = np.flatnonzero(entries == peaks[owners])[::-1]
    return _spread(places, owners[places], count, -1)


def _spread(values: Array, places: Array, count: int, elsewhere: int) -> Array:
    spread = np.full(count, elsewhere, values.dtype)
    spread[places] = values
    return spread


def _whole(mass: Array, index: tuple[Array, Array], shape: tuple[int, int]) -> Array:
    if mass.shape == shape:
        return mass
    whole = np.zeros(shape)
    whole[np.ix_(*index)] = mass
    return whole
