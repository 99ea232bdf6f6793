"""Maps of rows, each a chain of small steps. A step is applied here, and nowhere else."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cospace_core.data.names import Metric
from cospace_core.numerics.arrays import Array, Matrix, dense, squared_lengths, unit_rows
from cospace_core.numerics.imputation import Imputer
from cospace_core.numerics.parallel import blocks, parallel_map

# Counts are scaled to this total before the logarithm, as Seurat and scanpy do.
LOG_TOTAL = 1e4
# Smaller bumps change nothing, and their products would be slow denormal numbers.
LEAST_EXPONENT = -60.0
# Rows of up to this width are points or measurements, and not embeddings.
FEW_AXES = 16

_SET_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
# A block of this many values stays in the cache from one step to the next.
_BLOCK_VALUES = 1 << 19


@dataclass(frozen=True)
class FillMissing:
    """Each NaN becomes its expected value, given the rest of its row."""

    imputer: Imputer

    def __call__(self, rows: Matrix) -> Matrix:
        return self.imputer.fill(dense(rows))


@dataclass(frozen=True)
class LogCounts:
    """`log(1 + LOG_TOTAL * x / sum(x))`."""

    def __call__(self, rows: Matrix) -> Matrix:
        return log_counts(rows)


@dataclass(frozen=True)
class Normalize:
    """`length * x / |x|`. An all-zero row stays zero."""

    length: float = 1.0

    def __call__(self, rows: Matrix) -> Matrix:
        scaled = unit_length(rows)
        return scaled if self.length == 1 else scaled * self.length


@dataclass(frozen=True)
class Dissimilarities:
    """Input rows are dissimilarities: to the `training_rows`, or to all of the view's rows.

    In a graph, whatever is longer than `cap` counts as `beyond`. The step gives their squares.
    """

    training_rows: Array
    cap: float | None = None
    beyond: float | None = None

    def __call__(self, rows: Matrix) -> Matrix:
        return np.square(self.measure(rows), dtype=np.float64)

    def measure(self, rows: Matrix) -> Array:
        values = dense(rows)
        if values.shape[1] != len(self.training_rows):
            values = values[:, self.training_rows]
        if self.cap is None or self.beyond is None:
            return values
        return np.where(values > self.cap, self.beyond, values)


@dataclass(frozen=True)
class Landmarks:
    """Input rows are features. The step gives their squared `metric` distances to the `points`."""

    metric: Metric
    points: Array

    def __call__(self, rows: Matrix) -> Matrix:
        return np.square(self.measure(rows))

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
class Affine:
    """`(x - mean) @ projection`, for x of shape (n, p), mean (p,) and projection (p, d)."""

    mean: Array
    projection: Array

    def __call__(self, rows: Matrix) -> Matrix:
        if not isinstance(rows, np.ndarray):
            return np.asarray(rows @ self.projection - self._projected_mean)
        if rows.dtype != np.float32:
            return np.asarray((rows - self.mean) @ self.projection)
        mean, projection, remainder = self.single_precision
        embedded: Array = (rows - mean) @ projection
        embedded -= remainder
        return embedded

    @cached_property
    def _projected_mean(self) -> Array:
        return np.asarray(self.mean @ self.projection)

    @cached_property
    def single_precision(self) -> tuple[Array, Array, Array]:
        """The mean, the projection, and the image of what rounding the mean loses.

        Taking that off keeps a large offset from eating the digits.
        """
        mean = self.mean.astype(np.float32)
        remainder = (self.mean - mean) @ self.projection
        return mean, self.projection.astype(np.float32, copy=False), remainder.astype(np.float32)


@dataclass(frozen=True)
class Residual:
    """A smooth correction: `sum_j exp(-|u - centres[j]|^2 / widths[j]) * weights[j] @ axes`.

    u is `z @ basis` for a point z of the common space, scaled to length 1 if `unit`. Shapes are
    basis (d, k), centres (m, k), widths (m,), weights (m, r) and axes (r, out); a small k and r
    make it cheap. As a step it adds the correction to z. Far from every centre it fades to nothing.

    >>> one = np.ones((1, 1))
    >>> Residual(one, 0 * one, np.ones(1), one, one)(np.array([[0.0], [50.0]])).round(6)
    array([[ 1.],
           [50.]])
    """

    basis: Array
    centres: Array
    widths: Array
    weights: Array
    axes: Array
    unit: bool = False

    def __call__(self, rows: Matrix) -> Matrix:
        return np.asarray(rows + self.correction(dense(rows)))

    def correction(self, points: Array) -> Array:
        return np.asarray(self.bumps(points) @ self.weights @ self.axes, points.dtype)

    def bumps(self, points: Array) -> Array:
        """Each point's height on each bump, (n, m)."""
        origin, exponents = self.exponents
        seen = points.astype(exponents.dtype, copy=False) @ self.basis
        lifted = np.ones((len(points), len(exponents)), exponents.dtype)
        lifted[:, :-2] = (unit_rows(seen) if self.unit else seen) - origin
        lifted[:, -2] = squared_lengths(lifted[:, :-2])
        values: Array = lifted @ exponents
        # On a sphere, wide bumps are nowhere small.
        if not self.unit or self.widths.min() * LEAST_EXPONENT > -4:
            values.clip(LEAST_EXPONENT, 0, out=values)
        return np.asarray(np.exp(values, out=values))

    @cached_property
    def exponents(self) -> tuple[Array, Array]:
        """An origin, and E such that the exponents are `[v, |v|^2, 1] @ E` with v = u - origin."""
        origin = self.centres.mean(axis=0)
        centres = (self.centres - origin).astype(np.float64)
        terms = np.vstack([2 * centres.T, -np.ones(len(centres)), -squared_lengths(centres)])
        return origin, (terms / self.widths).astype(self.weights.dtype)


@dataclass(frozen=True)
class Restore:
    """The way back to a view's coordinates: `(z @ inverse + residual(z) + mean) * length`."""

    inverse: Array
    mean: Array
    length: float = 1.0
    residual: Residual | None = None

    def __call__(self, rows: Matrix) -> Matrix:
        points = dense(rows)
        back: Array = points @ (self._single if points.dtype == np.float32 else self.inverse)
        if self.residual is not None:
            back += self.residual.correction(points)
        back += self.mean
        if self.length != 1:
            back *= self.length
        return back

    @cached_property
    def _single(self) -> Array:
        return self.inverse.astype(np.float32, copy=False)


@dataclass(frozen=True)
class CountsFromLog:
    """Undoes `LogCounts` as far as it can be: counts that total about `LOG_TOTAL`."""

    def __call__(self, rows: Matrix) -> Matrix:
        return np.asarray(np.expm1(dense(rows).clip(0, float(np.log1p(LOG_TOTAL)))))


Step: TypeAlias = (
    FillMissing
    | LogCounts
    | Normalize
    | Dissimilarities
    | Landmarks
    | Affine
    | Residual
    | Restore
    | CountsFromLog
)


@dataclass(frozen=True)
class ViewMap:
    """`embedding = (x - mean) @ projection`, and the steps around it that the other fields ask for.

    In order: `imputer`, `log_input`, `distances` (which makes this out-of-sample MDS),
    `unit_input`, the affine map, `unit_embedding`, and `residual`, after which a unit embedding is
    scaled again.

    >>> ViewMap(np.ones(2), 2 * np.eye(2), unit_embedding=True).apply(np.array([[4.0, 5.0]]))
    array([[0.6, 0.8]])
    """

    mean: Array
    projection: Array
    unit_input: bool = False
    unit_embedding: bool = False
    distances: Dissimilarities | Landmarks | None = None
    log_input: bool = False
    residual: Residual | None = None
    imputer: Imputer | None = None

    @classmethod
    def absent(cls, dimension: int) -> "ViewMap":
        """For a view that has fitted rows, and no way to place new ones."""
        return cls(np.zeros(0), np.zeros((0, dimension)))

    @property
    def is_absent(self) -> bool:
        return not len(self.mean)

    @cached_property
    def input_steps(self) -> tuple[Step, ...]:
        """Those that come before the affine map."""
        logs = LogCounts() if self.log_input else None
        fill = FillMissing(self.imputer) if self.imputer else None
        return _present(fill, logs, self.distances, Normalize() if self.unit_input else None)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        unit = Normalize() if self.unit_embedding else None
        bend = (self.residual, unit) if self.residual else ()
        return _present(*self.input_steps, Affine(self.mean, self.projection), unit, *bend)

    def apply(self, rows: Matrix, dtype: type | None = None) -> Array:
        """Embed rows, in their own precision unless `dtype` is given."""
        return apply_steps(self.steps, rows, self.projection.shape[1], dtype)


def through(steps: Sequence[Step], rows: Matrix) -> Matrix:
    """The rows after each step in turn, all at once."""
    for step in steps:
        rows = step(rows)
    return rows


def apply_steps(
    steps: Sequence[Step], rows: Matrix, columns: int, dtype: type | None = None
) -> Array:
    """`through`, block by block on all cores, for steps that end in `columns` dense columns."""
    mapped = np.empty((rows.shape[0], columns), dtype or rows.dtype)

    def map_block(block: slice) -> None:
        mapped[block] = through(steps, rows[block].astype(mapped.dtype, copy=False))

    stays_sparse = not isinstance(rows, np.ndarray) and not any(
        isinstance(step, Dissimilarities | Landmarks) for step in steps
    )
    inputs = [rows.shape[1], *(len(step.mean) for step in steps if isinstance(step, Affine))]
    width = columns if stays_sparse else max(columns, *inputs)
    # Bumps widen a block by their number, which narrow rows would not have allowed for.
    most = 256 if any(map(_has_bumps, steps)) else _BLOCK_VALUES
    parallel_map(map_block, blocks(rows.shape[0], min(max(128, _BLOCK_VALUES // width), most)))
    return mapped


def unit_length(rows: Matrix) -> Matrix:
    """`unit_rows`, for sparse rows too."""
    return unit_rows(rows) if isinstance(rows, np.ndarray) else _divided(rows, row_lengths(rows))


def log_counts(rows: Matrix) -> Matrix:
    """Each row scaled to a total of `LOG_TOTAL`, then `log1p`. Sparse rows stay sparse."""
    scaled = _divided(rows, np.asarray(rows.sum(axis=1) / LOG_TOTAL))
    values = scaled if isinstance(scaled, np.ndarray) else scaled.data
    np.log1p(values, out=values)
    return scaled


def row_lengths(rows: Matrix) -> Array:
    squares = squared_lengths(rows) if isinstance(rows, np.ndarray) else (rows * rows).sum(axis=1)
    return np.sqrt(squares)


def _divided(rows: Matrix, divisors: Array) -> Matrix:
    divisors = np.where(divisors > 0, divisors, 1)
    if isinstance(rows, np.ndarray):
        return np.asarray(rows / divisors[:, None])
    scaled = rows.copy()
    scaled.data /= np.repeat(divisors, np.diff(rows.indptr))
    return scaled


def _has_bumps(step: Step) -> bool:
    return isinstance(step.residual if isinstance(step, Restore) else step, Residual)


def _present(*steps: Step | None) -> tuple[Step, ...]:
    return tuple(step for step in steps if step is not None)
