"""Each input as the solver sees it: a sample of its rows, centred and at unit spread."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, vstack

from cospace_core.alignment.checks import MOST_COLUMNS, REDUCED_AXES
from cospace_core.alignment.options import AlignmentOptions, Normalization
from cospace_core.data.table import Table
from cospace_core.errors import InputError
from cospace_core.model.maps import ViewMap, log_counts, row_lengths, unit_length
from cospace_core.numerics.arrays import Array, Matrix, dense, squared_lengths, thinned
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.numerics.pca import pca

# A map with 100,000 unknowns gains little from more rows than this. Narrow sets get more.
SAMPLE_ROWS = 20_000
_SAMPLE_VALUES = 600_000
# Rows this many times further out than 98% of the rest are left out of the fit.
_OUTLYING = 4.0
# Up to here, double precision costs little, and keeps detail that is tiny beside the whole.
DOUBLE_PRECISION_COLUMNS = 64
_BLOCK_VALUES = 1 << 19


@dataclass(frozen=True, eq=False)
class Sample:
    """`rows = (values[index] - mean) * scaling`, then times `reduction` where there is one.

    `values` is the input after "unit" or "log" normalisation, and `spread` is its size. `rows`
    is (n, d) and has a mean squared length of 1. `weights` (n,) sum to 1.
    """

    table: Table
    values: Matrix
    normalize: Normalization
    mean: Array
    variances: Array
    scaling: Array
    spread: float
    index: Array
    weights: Array
    rows: Array
    reduction: Array | None = None

    @property
    def unit_input(self) -> bool:
        return self.normalize == "unit"

    @property
    def dtype(self) -> type:
        return np.float64 if len(self.mean) <= DOUBLE_PRECISION_COLUMNS else np.float32

    @property
    def rounding(self) -> float:
        """The share of the largest variance that rounding can explain, in the data or in sums."""
        given = np.finfo(self.values.dtype).eps ** 2 * (1 + self.mean @ self.mean / self.spread**2)
        return float(min(max(100 * given, 1e-13), 1e-6) if self.dtype is np.float64 else 1e-6)

    def rows_at(self, index: Array) -> Array:
        """Any input rows, in the coordinates of `rows`."""
        scaled = None if self.reduction is None else self.scaling[:, None] * self.reduction

        def convert(block: slice) -> Array:
            part = self.values[index[block]]
            if scaled is None:
                return self.like_rows(dense(part))
            return ViewMap(self.mean, scaled).apply(part).astype(np.float32, copy=False)

        parts = parallel_map(convert, blocks(len(index), 2048))
        return np.concatenate(parts) if parts else self.rows[:0]

    def like_rows(self, points: Array) -> Array:
        """Points in the coordinates of `values`, centred and scaled as `rows` are."""
        return np.asarray((points - self.mean) * self.scaling, self.dtype)

    def view_map(self, centre: Array, projection: Array, unit_embedding: bool) -> ViewMap:
        """The map of raw rows that equals `(rows - centre) @ projection`."""
        if self.reduction is not None:
            centre, projection = self.reduction @ centre, self.reduction @ projection
        mean = self.mean + centre / self.scaling
        projection, logs = self.scaling[:, None] * projection, self.normalize == "log"
        return ViewMap(mean, projection, self.unit_input, unit_embedding, log_input=logs)


Samples: TypeAlias = tuple[Sample, Sample]


def sample_size(columns: int) -> int:
    return max(SAMPLE_ROWS, _SAMPLE_VALUES // columns)


def evenly_by_radius(radii: Array, count: int) -> Array:
    """`count` rows at even steps from the centre outwards.

    Unlike a random sample this ignores the order of rows, and picks the same items from two
    copies of one set however they are turned.
    """
    order = np.argsort(radii, kind="stable")
    if count >= len(order):
        return order
    return np.asarray(order[((np.arange(count) + 0.5) * len(order) / count).astype(np.int64)])


def draw_samples(
    source: Table,
    target: Table,
    normalize: Normalization,
    options: AlignmentOptions,
    leading: bool = False,
) -> Samples:
    """Sample both sides evenly or, with `leading`, from their first rows."""
    samples = [
        _sample(source, "source", normalize, leading),
        _sample(target, "target", normalize, leading),
    ]

    def filled(side: Sample, reduction: Array | None) -> Sample:
        side = replace(side, reduction=reduction)
        return replace(side, rows=side.rows_at(side.index))

    def reduction(group: list[Sample]) -> Array | None:
        whole = len(group[0].mean) <= MOST_COLUMNS or options.keeps_shapes
        return None if whole else _leading_axes(group)

    groups = [samples] if options.shared_features else [samples[:1], samples[1:]]
    reductions = parallel_map(reduction, groups)
    return filled(samples[0], reductions[0]), filled(samples[1], reductions[-1])


def normalized(values: Matrix, normalize: str) -> Matrix:
    """The rows after "unit" or "log". Any other normalisation leaves single rows as they are."""
    return {"unit": unit_length, "log": log_counts}.get(normalize, lambda it: it)(values)


def _sample(table: Table, name: str, normalize: Normalization, leading: bool) -> Sample:
    values = normalized(table.values, normalize)
    weights, size = table.shares_of_weight(), sample_size(table.columns)
    if leading and table.rows > size:
        weights = np.append(np.full(size, 1 / size), np.zeros(table.rows - size))
    weights = _with_one_zero_row(weights, values)
    mean, variances, radii = _statistics(values, weights)
    for _ in range(3):
        if (tamer := _without_outliers(weights, radii)) is None:
            break
        statistics = _statistics(values, tamer)
        if statistics[1].sum() <= 1e-24 * (mean @ mean + variances.sum()):
            break  # The outliers are all the spread there is.
        weights, (mean, variances, radii) = tamer, statistics
    spread = float(np.sqrt(variances.sum()))
    if spread <= (1e-6 if normalize in ("unit", "log") else 0):
        raise InputError("no_spread", f"{name} has no spread: its rows all point the same way.")
    scaling = np.full(table.columns, 1 / spread)
    if normalize == "standard":
        varies = variances > (1e-12 * mean) ** 2
        scaling[varies] = 1 / np.sqrt(variances[varies] * varies.sum())
    index = np.flatnonzero(weights)
    index = np.sort(index[evenly_by_radius(radii[index], size)])
    kept = weights[index] / weights[index].sum()
    return Sample(
        table,
        values,
        normalize,
        mean,
        variances,
        scaling,
        spread,
        index,
        kept,
        np.empty(0),
    )


def _with_one_zero_row(weights: Array, values: Matrix) -> Array:
    """All-zero rows are mostly stand-ins for missing ones, so together they count as one row."""
    zero = (row_lengths(values) == 0) & (weights > 0)
    if zero.sum() < 2 or values.shape[1] < 2:
        return weights
    weights = np.where(zero & (zero.cumsum() > 1), 0, weights)
    return np.asarray(weights / weights.sum())


def _without_outliers(weights: Array, radii: Array) -> Array | None:
    """The weights without the few rows that lie far beyond all others, if there are any.

    One such row, often a stand-in for a missing value, would be all that a fit could see.
    """
    counted = radii[weights > 0]
    far = (radii > _OUTLYING**2 * np.quantile(counted, 0.98, method="lower")) & (weights > 0)
    if len(counted) < 10 or not far.any():
        return None
    return np.asarray(np.where(far, 0, weights) / weights[~far].sum())


def spread_of(values: Matrix, weights: Array) -> float:
    """The root mean squared distance from the mean."""
    shares = weights.astype(np.float64) / weights.sum(dtype=np.float64)
    return float(np.sqrt(_statistics(values, shares)[1].sum()))


def _statistics(values: Matrix, weights: Array) -> tuple[Array, Array, Array]:
    """The columns' means and variances, and the rows' squared distances from the mean."""
    if not isinstance(values, np.ndarray):
        values = values.astype(np.float64)
        mean, squares = weights @ values, values * values
        radii = np.maximum(squares.sum(axis=1) - 2 * (values @ mean) + mean @ mean, 0)
        return mean, np.maximum(weights @ squares - mean**2, 0), radii
    parts = blocks(len(values), max(64, _BLOCK_VALUES // values.shape[1]))
    mean = np.sum(parallel_map(lambda part: weights[part] @ values[part], parts), axis=0)

    def deviations(part: slice) -> tuple[Array, Array]:
        centred = values[part] - mean
        radii = squared_lengths(centred)
        return weights[part] @ np.square(centred, out=centred), radii

    variances, radii = zip(*parallel_map(deviations, parts), strict=True)
    return mean, np.sum(variances, axis=0), np.concatenate(radii)


def _leading_axes(samples: list[Sample]) -> Array:
    """An orthonormal basis (d, k) for the samples' leading principal axes, on one scale."""
    parts = [it.values[thinned(it.index, SAMPLE_ROWS // 2)] * it.scaling for it in samples]
    dense_parts = [part for part in parts if isinstance(part, np.ndarray)]
    whole = len(dense_parts) == len(parts)
    rows = np.vstack(dense_parts) if whole else vstack([csr_array(it) for it in parts], "csr")
    return np.asarray(pca(rows.astype(np.float32), REDUCED_AXES, exact=False).basis, float)
