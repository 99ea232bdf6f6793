"""Each input as the solver sees it: a sample of its rows, centred and at unit spread."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import qr

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Table
from cospace_core.errors import InputError
from cospace_core.model.fitted import ViewMap, unit_length
from cospace_core.numerics.arrays import Array, Matrix, dense, squared_lengths, thinned
from cospace_core.numerics.parallel import blocks, parallel_map

Normalization = Literal["none", "unit", "standard"]

SAMPLE_ROWS = 20_000
_SAMPLE_VALUES = 600_000
# Wider inputs are first reduced to their leading axes.
_WIDEST = 1100
_REDUCED = 512
_OUTLYING = 4.0
_BLOCK_VALUES = 1 << 19


@dataclass(frozen=True, eq=False)
class Side:
    """`rows = (values[index] - mean) * scaling`, then times `reduction` where there is one.

    `values` is the input after any `unit_input`. `spread` is its size in the input's units.
    """

    table: Table
    values: Matrix
    normalize: Normalization
    leading: bool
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
    def is_sampled(self) -> bool:
        return len(self.index) == sample_size(len(self.mean)) < self.values.shape[0]

    def rows_at(self, index: Array) -> Array:
        """Any input rows, in the coordinates of `rows`."""
        scaled = None if self.reduction is None else self.scaling[:, None] * self.reduction

        def convert(block: slice) -> Array:
            part = self.values[index[block]]
            if scaled is None:
                return np.asarray((dense(part) - self.mean) * self.scaling, np.float32)
            return ViewMap(self.mean, scaled).apply(part).astype(np.float32, copy=False)

        parts = parallel_map(convert, blocks(len(index), 2048))
        return np.concatenate(parts) if parts else self.rows[:0]

    def view_map(self, centre: Array, projection: Array, unit_embedding: bool) -> ViewMap:
        """The map of raw rows that equals `(rows - centre) @ projection`."""
        if self.reduction is not None:
            centre, projection = self.reduction @ centre, self.reduction @ projection
        mean = self.mean + centre / self.scaling
        return ViewMap(mean, self.scaling[:, None] * projection, self.unit_input, unit_embedding)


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


def prepare_sides(
    source: Table,
    target: Table,
    normalize: Normalization,
    options: AlignmentOptions,
    leading: bool = False,
) -> tuple[Side, Side]:
    """Sample both sides evenly or, with `leading`, from their first rows."""
    sides = [
        _sample(source, "source", normalize, leading),
        _sample(target, "target", normalize, leading),
    ]

    def filled(side: Side, reduction: Array | None) -> Side:
        side = replace(side, reduction=reduction)
        return replace(side, rows=side.rows_at(side.index))

    def reduction(group: list[Side]) -> Array | None:
        whole = len(group[0].mean) <= _WIDEST or options.map in ("rigid", "similarity")
        return None if whole else _leading_axes(group)

    groups = [sides] if options.shared_features else [sides[:1], sides[1:]]
    reductions = parallel_map(reduction, groups)
    return filled(sides[0], reductions[0]), filled(sides[1], reductions[-1])


def _sample(table: Table, name: str, normalize: Normalization, leading: bool) -> Side:
    values = unit_length(table.values) if normalize == "unit" else table.values
    weights, size = table.shares_of_weight(), sample_size(table.columns)
    if leading and table.rows > size:
        weights = np.append(np.full(size, 1 / size), np.zeros(table.rows - size))
    mean, variances, radii = _statistics(values, weights)
    for _ in range(3):
        if (tamer := _without_outliers(weights, radii)) is None:
            break
        statistics = _statistics(values, tamer)
        if statistics[1].sum() <= 1e-24 * (mean @ mean + variances.sum()):
            break  # The outliers are all the spread there is.
        weights, (mean, variances, radii) = tamer, statistics
    spread = float(np.sqrt(variances.sum()))
    if spread <= (1e-6 if normalize == "unit" else 0):
        raise InputError("no_spread", f"{name} has no spread: its rows all point the same way.")
    scaling = np.full(table.columns, 1 / spread)
    if normalize == "standard":
        varies = variances > (1e-12 * mean) ** 2
        scaling[varies] = 1 / np.sqrt(variances[varies] * varies.sum())
    index = np.flatnonzero(weights)
    index = np.sort(index[evenly_by_radius(radii[index], size)])
    kept = weights[index] / weights[index].sum()
    return Side(
        table,
        values,
        normalize,
        leading,
        mean,
        variances,
        scaling,
        spread,
        index,
        kept,
        np.empty(0),
    )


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


def _leading_axes(sides: list[Side]) -> Array:
    """An orthonormal basis for the leading axes of the sides' samples, by subspace iteration."""
    samples = [side.values[thinned(side.index, 10_000)] for side in sides]
    size = min(_REDUCED, sum(sample.shape[0] for sample in samples))
    basis = np.random.default_rng(0).standard_normal((len(sides[0].mean), size), np.float32)
    for _ in range(2):
        image = sum(
            _covariance_times(s, rows, basis) for s, rows in zip(sides, samples, strict=True)
        )
        basis = qr(np.asarray(image), mode="economic", check_finite=False)[0]
    return np.asarray(basis, np.float64)


def _covariance_times(side: Side, sample: Matrix, basis: Array) -> Array:
    if isinstance(sample, np.ndarray):
        rows = ((sample - side.mean) * side.scaling).astype(np.float32)
        parts = parallel_map(lambda b: rows[b].T @ (rows[b] @ basis), blocks(len(rows), 3000))
        return np.asarray(np.sum(parts, axis=0) / len(rows))
    scores = ViewMap(side.mean, side.scaling[:, None] * basis).apply(sample)
    image = sample.T @ scores - np.outer(side.mean, scores.sum(axis=0))
    return np.asarray(side.scaling[:, None] * image / len(scores), np.float32)
