"""The one model type: for each view, a map into the common space, and the way back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from cospace_core.data.names import Metric
from cospace_core.data.table import Id, Label, Table
from cospace_core.errors import InputError
from cospace_core.model.maps import (
    FEW_AXES,
    CountsFromLog,
    Normalize,
    Residual,
    Restore,
    Step,
    ViewMap,
    log_counts,
    row_lengths,
    through,
)
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.numerics.parallel import blocks
from cospace_core.schema import Verdict

# A regression on this many rows for each unknown has settled.
_INVERSE_ROWS_AN_AXIS = 15
# Single precision keeps three digits of a solution up to this condition number.
_SINGLE_CONDITION = 1e4
# Vectors that were normalised and then stored in 8 bits differ in length by less than this share.
_SAME_LENGTH = 0.02


@dataclass(frozen=True)
class FittedView:
    """A view's map, and its fitted rows in the common space, which a model file may leave out.

    The way back to the view's own coordinates is `(embedding @ inverse + map.mean) * length`, with
    any `inverse_residual` added inside the brackets. With `unit_output`, each row then gets exactly
    that length. A view that is known by distances, or has no map, has no `inverse`.

    `crowding[other]` is each fitted row's mean squared distance to its nearest rows of that view.
    `reach[other]` is the spacing by which that view's rows get their support from this one. Queries
    measure both where they are missing.
    """

    map: ViewMap
    embedding: Array
    inverse: Array | None
    ids: Sequence[Id] | None = None
    labels: Sequence[Label] | None = None
    length: float = 1.0
    column_names: Sequence[str] | None = None
    inverse_residual: Residual | None = None
    unit_output: bool = False
    crowding: Mapping[str, Array] = field(default_factory=dict)
    reach: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def way_back(self) -> tuple[Step, ...]:
        """The steps from the common space to the view's own coordinates, if it has any."""
        if self.inverse is None:
            return ()
        length = 1.0 if self.unit_output else self.length
        steps: tuple[Step, ...] = (
            Restore(self.inverse, self.map.mean, length, self.inverse_residual),
        )
        steps += (Normalize(self.length),) if self.unit_output else ()
        return steps + ((CountsFromLog(),) if self.map.log_input else ())


@dataclass(frozen=True, eq=False)
class Model:
    """`hubness` says whether `match` should correct for hubs, which low dimensions do not have."""

    kind: Literal["alignment", "embedding"]
    views: Mapping[str, FittedView]
    hubness: bool = False
    verdict: Verdict | None = None

    def summary(self) -> dict[str, Any]:
        width = next(iter(self.views.values())).embedding.shape[1]
        views = list(self.views)
        return {"kind": self.kind, "views": views, "dimension": width, "verdict": self.verdict}


def check_metric(metric: Metric, rows: Matrix, place: str) -> None:
    """Refuse rows for which the metric means nothing."""
    if metric not in ("jensenshannon", "braycurtis"):
        return
    negative = (rows < 0).sum(axis=1) > 0
    wrong = np.flatnonzero(negative | (rows.sum(axis=1) == 0) & (metric != "braycurtis"))
    if wrong.size:
        fault = "a negative value" if negative[wrong[0]] else "only zeros"
        raise InputError(
            "bad_metric",
            f"{place} is compared by {metric}, which needs counts or probabilities, but "
            f"row {wrong[0]} has {fault}.",
        )


def check_counts(rows: Matrix, place: str) -> None:
    """Refuse rows that `log_counts` cannot take."""
    if rows.shape[0] and rows.min() < 0:
        first = np.flatnonzero((rows < 0).sum(axis=1))[0]
        raise InputError(
            "not_counts",
            f'normalize "log" is for counts, but {place} has a negative value in row {first}. '
            "Give the raw counts.",
        )


def rows_only_view(
    embedding: Array, ids: Sequence[Id] | None = None, labels: Sequence[Label] | None = None
) -> FittedView:
    """A view whose rows have places but whose new rows cannot get any, such as a graph's nodes."""
    return FittedView(ViewMap.absent(embedding.shape[1]), embedding, None, ids, labels)


def fit_view(view_map: ViewMap, table: Table, embedding: Array | None = None) -> FittedView:
    """Embed a view's raw rows, unless `embedding` already has them, and fit the way back."""
    rows, ids, labels, names = table.values, table.ids, table.labels, table.column_names
    embedding = view_map.apply(rows) if embedding is None else embedding
    if view_map.distances is not None:
        return FittedView(view_map, embedding, None, ids, labels, column_names=names)
    enough = max(4000, _INVERSE_ROWS_AN_AXIS * embedding.shape[1])
    every = slice(None, None, max(1, rows.shape[0] // enough))
    inverse = _fit_inverse(view_map, rows[every], embedding[every])
    length, unit_output = _output_length(view_map, rows[every])
    return FittedView(view_map, embedding, inverse, ids, labels, length, names, None, unit_output)


def _output_length(view_map: ViewMap, rows: Matrix) -> tuple[float, bool]:
    """The length that rows go back at, and whether every row must have exactly that length."""
    lengths = row_lengths(log_counts(rows) if view_map.log_input else rows)
    lengths = lengths[lengths > 0]
    if not (view_map.unit_embedding and lengths.size):
        return 1.0, False
    usual = float(lengths.mean())
    length = usual if view_map.unit_input else 1.0
    return length, bool(rows.shape[1] > FEW_AXES and abs(lengths / length - 1).max() < _SAME_LENGTH)


def _fit_inverse(view_map: ViewMap, rows: Matrix, embedding: Array) -> Array:
    """Regress the rows on their embedding, which also restores what the kept axes predict."""
    projection = view_map.projection.astype(np.float64, copy=False)
    if projection.shape[0] <= projection.shape[1] and not view_map.unit_embedding:
        return np.linalg.pinv(projection)
    wide = embedding.astype(np.float64)
    squares, axes = np.linalg.eigh(wide.T @ wide)
    kept = squares > 1e-10 * squares[-1]
    solver = (axes[:, kept] / squares[kept]) @ axes[:, kept].T
    # Solving magnifies the products' rounding, so single precision needs axes of like size.
    single = rows.dtype == np.float32 and squares[-1] < _SINGLE_CONDITION * squares[0]
    ordinary = 1e-10 < squares[-1] < 1e20
    return np.asarray(solver @ _cross(view_map, rows, embedding if single and ordinary else wide))


def _cross(view_map: ViewMap, rows: Matrix, embedding: Array) -> Array:
    """The embedding's products with the centred rows, in the embedding's precision."""
    sums = embedding.sum(axis=0, dtype=np.float64)
    if not isinstance(rows, np.ndarray):
        rows = through(view_map.input_steps, rows)
        return np.asarray((rows.T @ embedding.astype(float)).T - np.outer(sums, view_map.mean))
    mean = view_map.mean.astype(embedding.dtype)
    products = np.outer(sums, mean - view_map.mean)
    for block in blocks(len(rows), 1024):
        products += embedding[block].T @ (through(view_map.input_steps, rows[block]) - mean)
    return products
