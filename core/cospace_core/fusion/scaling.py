"""Step one: each kind of view to its MDS coordinates."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from cospace_core.errors import InputError
from cospace_core.fusion.mds import Axes, classical_mds
from cospace_core.fusion.paths import path_lengths
from cospace_core.fusion.pca import inner_products, principal_axes, working_precision
from cospace_core.fusion.views import LANDMARKS, View
from cospace_core.model.fitted import Dissimilarities, Landmarks, ViewMap, unit_length
from cospace_core.numerics.arrays import Array, Matrix, dense, squared_lengths, unit_rows

_SAMPLE = 400


@dataclass(frozen=True)
class Scaling:
    """`map` takes the view's input to MDS coordinates, which are centred on the training rows.

    `rows` are those coordinates, or with a `turn`, they are `(rows - map.mean) @ turn`:
    turning a large table costs more than all of its covariances, so its sums are turned instead.
    `distances` keeps the view's own dissimilarities among a `sample` of the training rows.
    """

    map: ViewMap
    axes: Axes
    rows: Array
    sample: Array
    distances: Array
    turn: Array | None = None

    def project(self, weights: Array) -> Array:
        """Every row's leading coordinates, times the weights."""
        weights = weights.astype(self.rows.dtype, copy=False)
        if self.turn is None:
            return np.asarray(self.rows[:, : len(weights)] @ weights)
        return ViewMap(self.map.mean, self.turn[:, : len(weights)] @ weights).apply(self.rows)

    def coordinates(self, count: int) -> Array:
        if self.turn is None:
            return self.rows[:, :count]
        return ViewMap(self.map.mean, self.turn[:, :count]).apply(self.rows)


def scale_view(
    view: View, training: Array, count: int, exact: bool, rng: np.random.Generator
) -> Scaling:
    """Fit at most `count` axes on the `training` rows, and place every row."""
    sample = _some(np.arange(len(training)), _SAMPLE, rng)
    if view.is_linear:
        scaling = _scale_features(view, training, sample, count, exact)
    elif view.options.kind == "features":
        scaling = _scale_by_landmarks(view, training, _some(training, LANDMARKS, rng), count, exact)
    else:
        scaling = _scale_dissimilarities(view, training, sample, count, exact)
    _check_shape(view, scaling)
    return scaling


def _check_shape(view: View, scaling: Scaling) -> None:
    """Equidistant objects have no axes of their own, and two such views would seem to agree."""
    values, first = scaling.axes.eigenvalues, scaling.distances[0, 1:]
    if len(first) < 5 or values[-1] < 0.999 * values[0]:
        return
    if np.allclose(scaling.distances[np.triu_indices(len(first) + 1, 1)], first[0], 1e-6, 0):
        raise InputError(
            "no_spread", f"{view.place} has no shape: its training rows are all equally far apart."
        )


def _some(rows: Array, most: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def _scale_features(view: View, training: Array, sample: Array, count: int, exact: bool) -> Scaling:
    values, metric = view.table.values, view.options.metric
    everything = np.array_equal(training, np.arange(values.shape[0]))
    rows = values if everything else values[training]
    dtype = working_precision(rows)
    rows = unit_length(rows.astype(dtype, copy=False)) if metric == "cosine" else rows
    if metric == "seuclidean":
        scales = _inverse_spreads(rows)
        rows = (
            rows * scales if isinstance(rows, np.ndarray) else csr_array(rows @ diags_array(scales))
        )
    axes = _checked(principal_axes(rows, count, dtype, exact), view)
    if metric == "seuclidean":
        axes = Axes(axes.mean / scales, axes.basis * scales[:, None], axes.eigenvalues)
    elif metric == "mahalanobis":
        spreads = np.sqrt(axes.eigenvalues / (len(training) - 1))
        axes = Axes(axes.mean, axes.basis / spreads, axes.eigenvalues / spreads**2)
    view_map = ViewMap(axes.mean, axes.basis, unit_input=metric == "cosine")
    chosen = training[sample]
    distances = euclidean(
        view_map.apply(values[chosen]) if metric == "mahalanobis" else rows[sample]
    )
    # In double precision, measuring the covariance on the turned rows makes plain CCA exact.
    if dtype is np.float64 or not isinstance(values, np.ndarray) or count < values.shape[1]:
        return Scaling(view_map, axes, view_map.apply(values, dtype), chosen, distances)
    values = unit_rows(values) if view_map.unit_input else values
    view_map = replace(view_map, mean=axes.mean.astype(np.float32).astype(np.float64))
    return Scaling(view_map, axes, values, chosen, distances, axes.basis.astype(np.float32))


def _inverse_spreads(rows: Matrix) -> Array:
    if isinstance(rows, np.ndarray):
        variances = rows.var(axis=0, ddof=1, dtype=np.float64) * (np.ptp(rows, axis=0) > 0)
    else:
        wide, count = rows.astype(np.float64), rows.shape[0]
        variances = ((wide * wide).sum(axis=0) - wide.sum(axis=0) ** 2 / count) / (count - 1)
    return np.asarray(np.where(variances > 0, variances, 1) ** -0.5)


def euclidean(rows: Matrix) -> Array:
    """All distances among a few rows."""
    rows = rows.astype(np.float64)
    rows = rows - rows.mean(axis=0) if isinstance(rows, np.ndarray) else rows
    gram = inner_products(rows)
    return np.asarray(np.sqrt(np.maximum(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, 0)))


def _scale_by_landmarks(
    view: View, training: Array, chosen: Array, count: int, exact: bool
) -> Scaling:
    assert view.options.metric is not None
    landmarks = Landmarks(view.options.metric, dense(view.table.values[chosen]))
    among = landmarks.measure(landmarks.points)
    axes = _checked(classical_mds(among, count, exact=exact), view)
    view_map = ViewMap(axes.mean, axes.basis, distances=landmarks)
    coordinates = view_map.apply(view.table.values, np.float64)
    # The axes are orthogonal, so moving the mean along them centres on all training rows.
    centre = coordinates[training].mean(axis=0)
    mean = axes.mean + axes.basis @ (centre / squared_lengths(axes.basis.T))
    axes = replace(axes, eigenvalues=axes.eigenvalues * len(training) / len(chosen))
    sample = slice(None, None, -(-len(chosen) // _SAMPLE))
    coordinates -= centre
    distances = among[sample, sample].copy()
    return Scaling(replace(view_map, mean=mean), axes, coordinates, chosen[sample], distances)


def _scale_dissimilarities(
    view: View, training: Array, sample: Array, count: int, exact: bool
) -> Scaling:
    values = view.table.values
    if isinstance(values, np.ndarray):
        rule, columns = Dissimilarities(training), training
    else:
        values, rule = path_lengths(values, training, view.options.hop_cap)
        columns = np.arange(len(training))
    axes = _checked(classical_mds(values, count, (training, columns), exact), view)
    view_map = ViewMap(axes.mean, axes.basis, distances=rule)
    # A square matrix has its columns in row order, whatever the order of the training rows.
    order = np.argsort(columns) if values.shape[1] == len(training) else slice(None)
    in_order = ViewMap(axes.mean[order], axes.basis[order], distances=Dissimilarities(columns))
    distances = values[np.ix_(training[sample], columns[sample])]
    coordinates = in_order.apply(values, np.float64)
    return Scaling(view_map, axes, coordinates, training[sample], distances)


def _checked(axes: Axes, view: View) -> Axes:
    if not len(axes.eigenvalues):
        raise InputError(
            "no_spread",
            f"{view.place} has no spread: its training rows are all alike, by its metric.",
        )
    return axes
