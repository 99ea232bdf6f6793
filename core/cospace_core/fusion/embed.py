"""The front function of an embedding job: MDS of each view, then GCCA across them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cospace_core.coordinates.scaling import Coordinates, fit_coordinates
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.fusion.checks import Problem, check_embedding
from cospace_core.fusion.dependence import given_groups, serial_order
from cospace_core.fusion.gcca import Fit, fit_gcca
from cospace_core.fusion.heldout import make_folds
from cospace_core.fusion.incomplete import missing_values
from cospace_core.fusion.moments import Objects, Turn, measure_moments
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.fusion.report import EmbeddingReport, HeldOut
from cospace_core.fusion.selection import Selection, Settings
from cospace_core.fusion.summary import summarize
from cospace_core.fusion.views import MDS_VALUES, most_axes
from cospace_core.model.fitted import FittedView, Model, fit_view
from cospace_core.numerics.arrays import Array, column_signs, dense, unit_rows
from cospace_core.numerics.imputation import fit_imputer
from cospace_core.numerics.parallel import parallel_map
from cospace_core.solution import Progress, Solution, no_progress


def embed(
    views: Sequence[View], options: EmbeddingOptions, progress: Progress = no_progress
) -> Solution[EmbeddingReport]:
    """Put views of the same objects into one space, where an object's views lie close together.

    >>> points = np.random.default_rng(0).normal(size=(100, 3))
    >>> tables = {"a": points, "b": np.tanh(points[:, ::-1])}
    >>> views = [View(Table(rows), ViewOptions(name=name)) for name, rows in tables.items()]
    >>> embed(views, EmbeddingOptions()).report.quality.verdict
    'reliable'
    """
    problem = check_embedding(views, options)
    rng = np.random.default_rng(options.seed)
    scalings = _scale_views(problem, options, rng, progress)

    progress("covariance", 0.4)
    objects, units = _training_objects(problem, scalings)
    moments = measure_moments(objects)
    widths = [len(scaling.axes.eigenvalues) for scaling in scalings]
    groups, order = given_groups(problem), serial_order(problem, objects)
    folds = make_folds(objects, moments, rng, groups, order)
    selection = Selection(folds, widths, len(problem.training), options)
    del objects
    settings = selection.choose(lambda done: progress("choose", 0.5 + 0.3 * done))
    assert settings.dimension is not None

    progress("fit", 0.85)
    fit = fit_gcca(
        moments.covariance(), settings.mds_dimension, settings.regularization, settings.dimension
    ).leading(settings.dimension, settings.weighting)
    fit = replace(fit, weights=[part / unit for part, unit in zip(fit.weights, units, strict=True)])
    fitted = _fit_views(problem, scalings, fit, settings)
    held_out: HeldOut = "groups" if groups is not None else "rows" if order is None else "blocks"
    report = summarize(problem, options, scalings, selection, settings, fit, fitted, held_out)
    names = [view.name for view in problem.views]
    model = Model("embedding", dict(zip(names, fitted, strict=True)), settings.unit_embedding)
    arrays = _consensus(problem, fitted)
    for name, scaling in zip(names, scalings, strict=True):
        shown = options.mds_dimension or max(1, MDS_VALUES // len(scaling.rows))
        arrays[f"{name}.mds"] = scaling.array(min(shown, settings.mds_dimension))
    return Solution(model, report, arrays)


def _scale_views(
    problem: Problem, options: EmbeddingOptions, rng: np.random.Generator, progress: Progress
) -> list[Coordinates]:
    # Axes that were asked for are a result; axes that the search picks among are only a basis.
    exact = options.mds_dimension is not None or options.regularization == 0
    scalings = []
    for index, view in enumerate(problem.views):
        progress("mds", 0.4 * index / len(problem.views))
        rows = problem.training_rows(index)
        rows = rows[rows >= 0] if options.train_rows else np.sort(rows[rows >= 0])
        count = most_axes(view, options, len(problem.views), len(rows))
        imputer = None
        if isinstance(values := view.table.values, np.ndarray) and missing_values(view).any():
            imputer = fit_imputer(values[rows])
            view = replace(view, table=replace(view.table, values=imputer.fill(values)))
        found = fit_coordinates(view, rows, count, exact, rng)
        scalings.append(
            replace(found, map=replace(found.map, imputer=imputer)) if imputer else found
        )
    return scalings


def _training_objects(
    problem: Problem, scalings: Sequence[Coordinates]
) -> tuple[Objects, list[float]]:
    """The training objects' coordinates, and the unit that each view was divided by."""
    rows = problem.rows[:, problem.training]
    dtype = np.result_type(*(scaling.rows for scaling in scalings))
    views, units, turns = [], [], {}
    for index, (scaling, own) in enumerate(zip(scalings, rows, strict=True)):
        unit = float(np.sqrt(scaling.axes.eigenvalues.sum() / (own >= 0).sum()))
        view = scaling.rows.astype(dtype, copy=False)
        centre = np.asarray(0 if scaling.turn is None else scaling.map.mean, dtype)
        # GCCA does not depend on units, so ordinary ones are left, which saves a copy.
        unit = 1.0 if 1e-3 < unit < 1e3 else unit
        if unit != 1 or not np.array_equal(own, np.arange(len(view))):
            view = view[own]
            view -= centre
            view /= unit
            view[own < 0] = 0
            centre = np.zeros_like(centre)
        if scaling.turn is not None:
            turns[index] = Turn(centre, scaling.turn, scaling.axes.eigenvalues / unit**2)
        views.append(view)
        units.append(unit)
    return Objects(views, rows >= 0, turns), units


def _fit_views(
    problem: Problem, scalings: Sequence[Coordinates], fit: Fit, settings: Settings
) -> list[FittedView]:
    signs = column_signs(fit.weights[0])

    def fit_one(index: int) -> FittedView:
        table, scaling = problem.views[index].table, scalings[index]
        weights = fit.weights[index] * signs
        embedding = scaling.project(weights)
        view_map = replace(
            scaling.map,
            projection=scaling.map.projection[:, : len(weights)] @ weights,
            unit_embedding=settings.unit_embedding,
        )
        embedding = unit_rows(embedding) if settings.unit_embedding else embedding
        if view_map.imputer is not None:
            table = replace(table, values=view_map.imputer.fill(dense(table.values)))
        return fit_view(view_map, table, embedding)

    return parallel_map(fit_one, range(len(scalings)))


def _consensus(problem: Problem, fitted: Sequence[FittedView]) -> dict[str, Array]:
    """The mean of each object's views, and the object in each view's rows."""
    join = problem.join
    dtype = np.result_type(*(view.embedding for view in fitted))
    consensus = np.zeros((join.rows.shape[1], fitted[0].embedding.shape[1]), dtype)
    arrays = {"consensus": consensus}
    for index, view in enumerate(problem.views):
        arrays[f"{view.name}.objects"] = objects = join.objects_of(index)
        embedding, observed = fitted[index].embedding, problem.rows[index, objects] >= 0
        consensus[objects] += embedding if observed.all() else embedding * observed[:, None]
    consensus /= (problem.rows >= 0).sum(axis=0, dtype=dtype).clip(1)[:, None]
    return arrays


def warm_up() -> None:
    """Load the compiled kernels and whatever is imported on first use."""
    path = np.eye(12, k=1) + np.eye(12, k=-1)
    kinds = (ViewOptions(name="a", kind="graph"), ViewOptions(name="b", metric="cityblock"))
    embed([View(Table(path), options) for options in kinds], EmbeddingOptions())
