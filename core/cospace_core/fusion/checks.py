"""What can be said about an embedding before solving it. The API runs this at submission."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cospace_core.data.columns import in_row_order
from cospace_core.data.join import Join, join_views
from cospace_core.data.table import Id, check_finite, check_lengths, check_spread, find_rows
from cospace_core.errors import InputError
from cospace_core.fusion.graphs import read_graphs
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.fusion.views import LANDMARKS, View, most_axes
from cospace_core.model.fitted import check_metric
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

# Of the largest entry: what printing a matrix with a few digits can explain.
_ROUNDING = 1e-3
_TILE = 512
_LARGEST = 1e60


@dataclass(frozen=True)
class Problem:
    """Checked views, with graphs as matrices of edge lengths, and the objects that train."""

    views: list[View]
    join: Join
    training: Array

    def training_rows(self, view: int) -> Array:
        """The view's row for each training object, or -1."""
        return np.asarray(self.join.rows[view, self.training])


def check_embedding(views: Sequence[View], options: EmbeddingOptions) -> Problem:
    """Refuse what cannot be embedded, and join the views."""
    _check_names(views)
    for view in views:
        _check_options(view)
    checked = read_graphs([_square_in_order(view) for view in views])
    for view in checked:
        _check_view(view)
    join = _join(checked)
    problem = Problem(checked, join, _training_objects(checked[0], join, options.train_rows))
    _check_connected(problem)
    return problem


def estimate_embedding_bytes(problem: Problem, options: EmbeddingOptions) -> int:
    """Peak memory of the solver beyond its inputs."""
    training = len(problem.training)
    axes, kept, passing = 0, 0, 0
    for view in problem.views:
        rows, columns = view.table.values.shape
        size = 8 if view.options.kind == "graph" else view.table.values.dtype.itemsize
        width = most_axes(view, options, len(problem.views), training)
        side = min(training, columns if view.is_linear else LANDMARKS)
        if view.options.kind != "features":
            # A full decomposition works in double precision, on several copies.
            passing = max(passing, (32 if 5 * width >= training else size) * training**2)
            kept += size * rows * training if view.options.kind == "graph" else 0
        elif isinstance(view.table.values, np.ndarray) or not view.is_linear:
            passing = max(passing, 32 * side**2 + 8 * side * columns)
        axes += width
        kept += 3 * size * rows * width + 24 * columns * width
    return kept + max(passing, 48 * axes**2) + (128 << 20)


def _check_names(views: Sequence[View]) -> None:
    if len(views) < 2:
        raise InputError("too_few_views", f"An embedding needs two views, but has {len(views)}.")
    name, count = Counter(view.name for view in views).most_common(1)[0]
    if count > 1:
        raise InputError("duplicate_view", f"{count} views are named {name!r}. Rename one.")


def _check_options(view: View) -> None:
    kinds = {"metric": "features", "graph_format": "graph", "edge_weights": "graph"}
    for field, kind in (kinds | {"hop_cap": "graph", "directed": "graph"}).items():
        if getattr(view.options, field) is not None and view.options.kind != kind:
            raise InputError(
                "bad_view",
                f"{view.place} sets {field}, which is for kind {kind!r}, but its kind is "
                f"{view.options.kind!r}. Change the kind, or remove {field}.",
            )
    if view.table.pairs is not None and view.options.kind != "graph":
        raise InputError("bad_view", f'{view.place} is an edge list. Set its kind to "graph".')


def _square_in_order(view: View) -> View:
    if view.options.kind == "features":
        return view
    table = in_row_order(view.table, view.place)
    # A graph's header may be an edge list's, which does not name the nodes.
    return View(
        replace(table, column_names=None) if view.options.kind == "graph" else table, view.options
    )


def _check_view(view: View) -> None:
    table = view.table
    check_lengths(table.rows, view.place, ids=table.ids, labels=table.labels)
    _check_size(view)
    if view.options.kind == "dissimilarities":
        _check_dissimilarities(view)
    if view.options.kind != "graph":
        check_spread(table.values, view.place)
    if view.options.metric is not None:
        check_metric(view.options.metric, table.values, view.place)


def _check_size(view: View) -> None:
    values = view.table.values
    entries = values if isinstance(values, np.ndarray) else values.data
    size = max(float(entries.max(initial=0)), -float(entries.min(initial=0)))
    if size == 0 or 1 / _LARGEST < size < _LARGEST:
        return
    check_finite(values, view.place)
    raise InputError(
        "not_finite",
        f"{view.place} has values of size {size:g}, too {'large' if size > 1 else 'small'} to "
        "square. Change its units.",
    )


def _check_dissimilarities(view: View) -> None:
    values = view.table.values
    if values.shape[0] != values.shape[1] or not isinstance(values, np.ndarray):
        raise InputError(
            "not_square",
            f"{view.place} has {values.shape[0]} rows and {values.shape[1]} columns, but "
            "dissimilarities are a dense square matrix, with a value for every pair of objects.",
        )
    if not values.size:
        return
    tolerance = _ROUNDING * float(values.max())
    diagonal = np.abs(values.diagonal())
    if diagonal.max() > max(tolerance, 0):
        row = int(diagonal.argmax())
        raise InputError(
            "not_dissimilarities",
            f"{view.place} has {values[row, row]:g} on its diagonal, at row {row}, where "
            "dissimilarities have 0. If these are similarities, convert them, as by 1 - s.",
        )
    if values.min() < -tolerance:
        row, column = divmod(int(values.argmin()), len(values))
        raise InputError(
            "not_dissimilarities",
            f"{view.place} has {values[row, column]:g} at row {row}, column {column}. "
            "Dissimilarities must not be negative.",
        )
    _check_symmetric(values, tolerance, view.place)


def _check_symmetric(values: Array, tolerance: float, place: str) -> None:
    tiles = blocks(len(values), _TILE)
    for index, rows in enumerate(tiles):
        for columns in tiles[index:]:
            gaps = np.abs(values[rows, columns] - values[columns, rows].T)
            if gaps.max() > tolerance:
                row, column = divmod(int(gaps.argmax()), gaps.shape[1])
                row, column = row + rows.start, column + columns.start
                raise InputError(
                    "not_symmetric",
                    f"{place} is not symmetric: row {row}, column {column} has "
                    f"{values[row, column]:g}, but row {column}, column {row} has "
                    f"{values[column, row]:g}. Fill both triangles alike, as by (D + D.T) / 2.",
                )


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


def _training_objects(first: View, join: Join, train_rows: Sequence[Id] | None) -> Array:
    shared = (join.rows >= 0).sum(axis=0) >= 2
    if train_rows is None:
        return np.flatnonzero(shared)
    objects = find_rows(train_rows, join.ids, first.table.rows)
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
    present = (problem.join.rows[:, problem.training] >= 0).astype(np.float32)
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
