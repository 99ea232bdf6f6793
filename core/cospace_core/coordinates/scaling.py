"""Classical scaling of each kind of view: PCA of features, or MDS of distances."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from cospace_core.coordinates.checks import LANDMARKS, most_lone_axes
from cospace_core.coordinates.mds import classical_mds
from cospace_core.coordinates.paths import path_lengths
from cospace_core.data.views import View
from cospace_core.errors import InputError
from cospace_core.model.maps import Dissimilarities, Landmarks, ViewMap, unit_length
from cospace_core.numerics.arrays import Array, Matrix, dense, squared_lengths, unit_rows
from cospace_core.numerics.pca import Axes, inner_products, pca, working_precision

_SAMPLE = 400
# Short of 1, because noise in the distances moves the trace too.
_OF_TRACE = 0.998


@dataclass(frozen=True)
class Coordinates:
    """`map` takes the view's input to k principal coordinates, centred on the training rows.

    `rows` (n, k) are those coordinates. With a `turn`, they are `(rows - map.mean) @ turn`:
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

    def array(self, count: int | None = None) -> Array:
        """Every row's leading coordinates, (n, count)."""
        if self.turn is None:
            return self.rows[:, :count]
        return ViewMap(self.map.mean, self.turn[:, :count]).apply(self.rows)

    def then(self, later: ViewMap) -> ViewMap:
        """One map from the view's input that equals `later` applied to the leading coordinates.

        `((x - m) B - c) P` is `(x - m - c B^+) B P`, so `later` must be affine in its input.
        """
        assert not later.unit_input
        basis = self.map.projection[:, : len(later.projection)].astype(np.float64)
        shift = np.linalg.lstsq(basis.T, later.mean, rcond=None)[0]
        return replace(
            self.map,
            mean=self.map.mean + shift,
            projection=basis @ later.projection,
            unit_embedding=later.unit_embedding,
        )


def lone_coordinates(view: View, seed: int = 0) -> Coordinates:
    """The coordinates of a view that `check_view` has passed, found without any other view.

    Distances keep the leading axes whose eigenvalues add up to the trace (Sibson 1979). The
    rest only make up for the negative ones, so rounded distances in space give three axes.

    >>> from cospace_core.data.table import Table
    >>> from cospace_core.data.views import ViewOptions
    >>> line = np.abs(np.subtract.outer([0.0, 1, 5], [0.0, 1, 5]))
    >>> view = View(Table(line), ViewOptions(name="a", kind="dissimilarities"))
    >>> lone_coordinates(view).array().round(6).tolist()
    [[-2.0], [-1.0], [3.0]]
    """
    rng, rows = np.random.default_rng(seed), np.arange(view.table.rows)
    training = rows if view.options.kind == "features" else _some(rows, LANDMARKS, rng)
    found = fit_coordinates(view, training, most_lone_axes(view), False, rng)
    if view.is_linear:
        return found
    axes = found.axes
    # `axes.mean` holds the mean squared distances, whose own mean is 2 / n times the trace.
    trace = float(axes.mean.mean()) * len(training) / 2
    kept = slice(int(np.searchsorted(np.cumsum(axes.eigenvalues), _OF_TRACE * trace)) + 1)
    return replace(
        found,
        map=replace(found.map, projection=found.map.projection[:, kept]),
        axes=replace(axes, basis=axes.basis[:, kept], eigenvalues=axes.eigenvalues[kept]),
        rows=np.ascontiguousarray(found.rows[:, kept]),
    )


def fit_coordinates(
    view: View, training: Array, count: int, exact: bool, rng: np.random.Generator
) -> Coordinates:
    """Fit at most `count` axes on the `training` rows, and place every row."""
    sample = _some(np.arange(len(training)), _SAMPLE, rng)
    if view.is_linear:
        found = _scale_features(view, training, sample, count, exact)
    elif view.options.kind == "features":
        found = _scale_by_landmarks(view, training, _some(training, LANDMARKS, rng), count, exact)
    else:
        found = _scale_dissimilarities(view, training, sample, count, exact)
    _check_shape(view, found)
    return found


def _check_shape(view: View, found: Coordinates) -> None:
    """Equidistant objects have no axes of their own, and two such views would seem to agree."""
    values, first = found.axes.eigenvalues, found.distances[0, 1:]
    if len(first) < 5 or values[-1] < 0.999 * values[0]:
        return
    if np.allclose(found.distances[np.triu_indices(len(first) + 1, 1)], first[0], 1e-6, 0):
        raise InputError(
            "no_spread", f"{view.place} has no shape: its training rows are all equally far apart."
        )


def _some(rows: Array, most: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def _scale_features(
    view: View, training: Array, sample: Array, count: int, exact: bool
) -> Coordinates:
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
    axes = _checked(pca(rows, count, dtype, exact), view)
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
        return Coordinates(view_map, axes, view_map.apply(values, dtype), chosen, distances)
    values = unit_rows(values) if view_map.unit_input else values
    view_map = replace(view_map, mean=axes.mean.astype(np.float32).astype(np.float64))
    return Coordinates(view_map, axes, values, chosen, distances, axes.basis.astype(np.float32))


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
) -> Coordinates:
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
    return Coordinates(replace(view_map, mean=mean), axes, coordinates, chosen[sample], distances)


def _scale_dissimilarities(
    view: View, training: Array, sample: Array, count: int, exact: bool
) -> Coordinates:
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
    return Coordinates(view_map, axes, coordinates, training[sample], distances)


def _checked(axes: Axes, view: View) -> Axes:
    if not len(axes.eigenvalues):
        raise InputError(
            "no_spread",
            f"{view.place} has no spread: its training rows are all alike, by its metric.",
        )
    return axes
