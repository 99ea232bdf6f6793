"""What can be said about an embedding before solving it. The API runs this at submission."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cospace_core.coordinates.checks import (
    LANDMARKS,
    check_values,
    estimate_coordinates_bytes,
    read_views,
)
from cospace_core.coordinates.scaling import fit_coordinates
from cospace_core.data.join import Join, join_views
from cospace_core.data.table import Id, check_lengths, find_rows
from cospace_core.data.views import View
from cospace_core.errors import InputError
from cospace_core.fusion.incomplete import encode_categories, missing_values
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.fusion.views import MDS_VALUES, MOST_DIMENSIONS, most_axes
from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.pca import working_precision

# A small view is tried on this many training rows, to refuse at once what has no shape.
_PROBED_ROWS, _SMALL_VALUES = 16, 1 << 18


@dataclass(frozen=True)
class Problem:
    """Checked views, with graphs as matrices of edge lengths, and the objects that train.

    `rows` is `join.rows`, with -1 also for a row whose values are all missing.
    """

    views: list[View]
    join: Join
    rows: Array
    training: Array
    notes: list[str]

    def training_rows(self, view: int) -> Array:
        """The view's row for each training object, or -1."""
        return np.asarray(self.rows[view, self.training])


def check_embedding(views: Sequence[View], options: EmbeddingOptions) -> Problem:
    """Refuse what cannot be embedded, and join the views."""
    _check_names(views)
    checked = read_views(views)
    for view in checked:
        table = view.table
        check_lengths(
            table.rows, view.place, ids=table.ids, labels=table.labels, groups=table.groups
        )
        if view.features is not None:
            raise InputError(
                "bad_view", f"{view.place} has features. In an embedding, give them as a view."
            )
        if not table.categories:
            check_values(view, missing=True)
    join = _join(checked)
    encoded, notes = encode_categories(checked, join)
    rows = join.rows.copy()
    for given, view, own in zip(checked, encoded, rows, strict=True):
        if given.table.categories:
            check_values(view, missing=True)
        own[missing_values(view)[own] == view.table.columns] = -1
    training = _training_objects(checked[0], join.ids, rows, options.train_rows)
    problem = Problem(encoded, join, rows, training, notes)
    _check_connected(problem)
    return problem


def check_shapes(problem: Problem) -> None:
    """Refuse now, where that is cheap, the views in which the solver would find no shape."""
    rng = np.random.default_rng(0)
    for index, view in enumerate(problem.views):
        if view.table.values.size <= _SMALL_VALUES and not missing_values(view).any():
            rows = problem.training_rows(index)
            rows = rows[rows >= 0]
            try:
                fit_coordinates(view, thinned(rows, _PROBED_ROWS), 2, False, rng)
            except InputError:
                fit_coordinates(view, rows, 2, False, rng)


def estimate_embedding_result_bytes(problem: Problem, options: EmbeddingOptions) -> int:
    """The most that the model's and the result's arrays take, each counted once."""
    views, training = problem.views, len(problem.training)
    widths = [most_axes(view, options, len(views), training) for view in views]
    dimension = min(options.dimension or MOST_DIMENSIONS, sorted(widths)[-2])
    total, sizes = 0, []
    for view, width in zip(views, widths, strict=True):
        rows, columns = view.table.values.shape
        size = np.dtype(working_precision(view.table.values)).itemsize if view.is_linear else 8
        shown = min(width, options.mds_dimension or max(1, MDS_VALUES // rows))
        inputs = 2 * columns if view.is_linear else training
        if view.options.kind == "features" and not view.is_linear:
            inputs = min(training, LANDMARKS)
            total += 8 * inputs * columns
        total += rows * (size * (dimension + shown) + 8) + 8 * inputs * (dimension + 2)
        sizes.append(size)
    return int(total + problem.rows.shape[1] * dimension * max(sizes))


def estimate_embedding_bytes(problem: Problem, options: EmbeddingOptions) -> int:
    """Peak memory of the solver beyond its inputs."""
    training = len(problem.training)
    axes, kept, passing = 0, 0, 0
    for view in problem.views:
        width = most_axes(view, options, len(problem.views), training)
        own, working = estimate_coordinates_bytes(view, training, width)
        axes, kept, passing = axes + width, kept + own, max(passing, working)
    return kept + max(passing, 48 * axes**2) + (128 << 20)


def _check_names(views: Sequence[View]) -> None:
    if len(views) < 2:
        raise InputError("too_few_views", f"An embedding needs two views, but has {len(views)}.")
    name, count = Counter(view.name for view in views).most_common(1)[0]
    if count > 1:
        raise InputError("duplicate_view", f"{count} views are named {name!r}. Rename one.")


def _join(views: Sequence[View]) -> Join:
    named = [view for view in views if view.table.ids is not None]
    if len(named) == len(views):
        for view in views:
            _check_unique(view.table.ids or [], f"{view.place} has the id", "duplicate_ids")
    else:
        _check_positions(views, named)
    return join_views([view.table.ids for view in views], [view.table.rows for view in views])


def _check_positions(views: Sequence[View], named: Sequence[View]) -> None:
    for view in views:
        if view.table.rows != views[0].table.rows:
            raise InputError(
                "length_mismatch",
                f"{views[0].place} has {views[0].table.rows} rows but view {view.name!r} has "
                f"{view.table.rows}. Give every view ids, or the same objects in the same order.",
            )
    orders = [[str(name) for name in view.table.ids or []] for view in named]
    for view, order in zip(named, orders, strict=True):
        if order != orders[0] and set(order) & set(orders[0]):
            bare = next(other.name for other in views if other.table.ids is None)
            raise InputError(
                "missing_ids",
                f"Views {named[0].name!r} and {view.name!r} list their ids in different orders, "
                f"so rows cannot join by position. Give view {bare!r} ids too.",
            )


def _check_unique(names: Sequence[Id], subject: str, code: str) -> None:
    for name, count in Counter(map(str, names)).most_common(1):
        if count > 1:
            raise InputError(code, f"{subject} {name[:100]!r} {count} times. Keep one of them.")


def _training_objects(
    first: View, ids: Sequence[Id] | None, rows: Array, train_rows: Sequence[Id] | None
) -> Array:
    shared = (rows >= 0).sum(axis=0) >= 2
    if train_rows is None:
        return np.flatnonzero(shared)
    objects = find_rows(train_rows, ids, first.table.rows)
    if (objects < 0).any():
        position = int(objects.argmin())
        raise InputError(
            "bad_train_rows",
            f"train_rows[{position}] is {str(train_rows[position])[:100]!r}, which is no view's "
            f"id, and the first view's rows are numbered 0 to {first.table.rows - 1}.",
        )
    _check_unique(objects.tolist(), "train_rows names the object", "bad_train_rows")
    return np.asarray(objects[shared[objects]])


def _check_connected(problem: Problem) -> None:
    """Every view must be tied to the first by training objects, directly or through others."""
    present = (problem.rows[:, problem.training] >= 0).astype(np.float32)
    tied = present @ present.T >= 2
    reached = tied[0]
    for _ in problem.views:
        reached = tied[reached].any(axis=0)
    if not reached.all():
        view = problem.views[max(1, int(reached.argmin()))]
        first = problem.views[0]
        examples = [f"{str(v.table.ids[0])[:50]!r}" for v in (first, view) if v.table.ids]
        hint = f" Their ids begin with {' and '.join(examples)}." if examples else ""
        raise InputError(
            "no_shared_objects",
            f"Views {first.name!r} and {view.name!r} have fewer than two training objects in "
            f"common. Check their ids and train_rows, or align unpaired sets instead.{hint}",
        )
