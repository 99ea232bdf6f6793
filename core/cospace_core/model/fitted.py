"""The one model type: for each view, a map into the common space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cospace_core.data.names import Metric
from cospace_core.data.table import Id, Label, Table
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array, Matrix, dense, squared_lengths, unit_rows
from cospace_core.numerics.parallel import blocks, parallel_map

_SET_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_BLOCK_VALUES = 1 << 19
_INVERSE_ROWS_AN_AXIS = 50
_SINGLE_CONDITION = 1e4


@dataclass(frozen=True)
class Dissimilarities:
    """Input rows are dissimilarities: to the `training_rows`, or to all of the view's rows.

    In a graph, whatever is longer than `cap` counts as `beyond`.
    """

    training_rows: Array
    cap: float | None = None
    beyond: float | None = None

    def measure(self, rows: Matrix) -> Array:
        values = dense(rows)
        if values.shape[1] != len(self.training_rows):
            values = values[:, self.training_rows]
        if self.cap is None or self.beyond is None:
            return values
        return np.where(values > self.cap, self.beyond, values)


@dataclass(frozen=True)
class Landmarks:
    """Input rows are features, placed by their `metric` distances to the `points`."""

    metric: Metric
    points: Array

    def measure(self, rows: Matrix) -> Array:
        from scipy.spatial.distance import cdist  # Slow to import, and seldom needed.

        values, points = dense(rows), self.points
        if self.metric in _SET_METRICS:
            values, points = values != 0, points != 0
        with np.errstate(all="ignore"):
            distances = cdist(values, points, self.metric)
        # 0 / 0: a constant row correlates with nothing, and two empty rows are alike.
        distances[np.isnan(distances)] = float(self.metric == "correlation")
        return distances


@dataclass(frozen=True)
class ViewMap:
    """`embedding = (x - mean) @ projection`, with rows scaled to length 1 where the flags say.

    With `distances`, x is the squares of what they measure, which makes this out-of-sample MDS.
    """

    mean: Array
    projection: Array
    unit_input: bool = False
    unit_embedding: bool = False
    distances: Dissimilarities | Landmarks | None = None

    def apply(self, rows: Matrix, dtype: type | None = None) -> Array:
        """Embed rows block by block, in their own precision unless `dtype` is given."""
        embedding = np.empty((rows.shape[0], self.projection.shape[1]), dtype or rows.dtype)

        def embed_block(block: slice) -> None:
            part = self._project(rows[block].astype(embedding.dtype, copy=False))
            embedding[block] = unit_rows(part) if self.unit_embedding else part

        sparse = not isinstance(rows, np.ndarray) and self.distances is None
        width = self.projection.shape[1] if sparse else max(rows.shape[1], len(self.mean))
        parallel_map(embed_block, blocks(rows.shape[0], max(128, _BLOCK_VALUES // width)))
        return embedding

    def _project(self, rows: Matrix) -> Array:
        if self.distances is not None:
            rows = np.square(self.distances.measure(rows), dtype=np.float64)
        if self.unit_input:
            rows = unit_length(rows)
        if not isinstance(rows, np.ndarray):
            return np.asarray(rows @ self.projection - self._projected_mean)
        if rows.dtype != np.float32:
            return np.asarray((rows - self.mean) @ self.projection)
        mean, projection, remainder = self._single_precision
        embedded: Array = (rows - mean) @ projection
        embedded -= remainder
        return embedded

    @cached_property
    def _projected_mean(self) -> Array:
        return np.asarray(self.mean @ self.projection)

    @cached_property
    def _single_precision(self) -> tuple[Array, Array, Array]:
        # Taking off what rounding the mean loses keeps a large offset from eating the digits.
        mean = self.mean.astype(np.float32)
        remainder = (self.mean - mean) @ self.projection
        return mean, self.projection.astype(np.float32, copy=False), remainder.astype(np.float32)


@dataclass(frozen=True)
class FittedView:
    """A view's map, and its fitted rows in the common space.

    The way back to the view's own coordinates is `(embedding @ inverse + map.mean) * length`.
    A view that is known by distances has no `inverse`.
    """

    map: ViewMap
    embedding: Array
    inverse: Array | None
    ids: Sequence[Id] | None = None
    labels: Sequence[Label] | None = None
    length: float = 1.0
    column_names: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """`hubness` says whether `match` should correct for hubs, which low dimensions do not have."""

    kind: Literal["alignment", "embedding"]
    views: Mapping[str, FittedView]
    hubness: bool = False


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


def unit_length(rows: Matrix) -> Matrix:
    """`unit_rows`, for sparse rows too."""
    if isinstance(rows, np.ndarray):
        return unit_rows(rows)
    lengths = _lengths(rows)
    scaled = rows.copy()
    scaled.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(rows.indptr))
    return scaled


def fit_view(view_map: ViewMap, table: Table, embedding: Array | None = None) -> FittedView:
    """Embed a view's raw rows, unless `embedding` already has them, and fit the way back."""
    rows, ids, labels, names = table.values, table.ids, table.labels, table.column_names
    embedding = view_map.apply(rows) if embedding is None else embedding
    if view_map.distances is not None:
        return FittedView(view_map, embedding, None, ids, labels, column_names=names)
    enough = max(4000, _INVERSE_ROWS_AN_AXIS * embedding.shape[1])
    every = slice(None, None, max(1, rows.shape[0] // enough))
    inverse = _fit_inverse(view_map, rows[every], embedding[every])
    # Where only directions count, rows go back at the length that the view's rows usually have.
    directions = view_map.unit_input and view_map.unit_embedding
    length = float(_lengths(rows[every]).mean()) if directions else 1.0
    return FittedView(view_map, embedding, inverse, ids, labels, length, names)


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
        rows = unit_length(rows) if view_map.unit_input else rows
        return np.asarray((rows.T @ embedding.astype(float)).T - np.outer(sums, view_map.mean))
    mean = view_map.mean.astype(embedding.dtype)
    products = np.outer(sums, mean - view_map.mean)
    for block in blocks(len(rows), 1024):
        part = unit_rows(rows[block]) if view_map.unit_input else rows[block]
        products += embedding[block].T @ (part - mean)
    return products


def _lengths(rows: Matrix) -> Array:
    squares = squared_lengths(rows) if isinstance(rows, np.ndarray) else (rows * rows).sum(axis=1)
    return np.sqrt(squares)
