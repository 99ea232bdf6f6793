"""What can be said about one view before solving. The API runs this at submission."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cospace_core.coordinates.graphs import as_lengths, read_graphs
from cospace_core.data.columns import in_row_order
from cospace_core.data.table import check_finite, check_lengths, check_spread
from cospace_core.data.views import View
from cospace_core.errors import InputError
from cospace_core.model.fitted import check_metric
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.numerics.parallel import blocks

# Other metrics place rows by their distances to this many training rows, so no n x n matrix.
LANDMARKS = 2000
# Of the largest entry: what printing a matrix with a few digits can explain.
_ROUNDING = 1e-3
_TILE = 512
_LARGEST = 1e60


def check_view(view: View) -> View:
    """Refuse a view that has no coordinates. A graph comes back as its matrix of edge lengths."""
    (read,) = read_views([view])
    check_values(read)
    return read


def read_views(views: Sequence[View]) -> list[View]:
    """Views of the same objects with one row an object, and graphs as matrices of edge lengths."""
    ordered = [check_layout(view) for view in views]
    graphs = read_graphs(ordered)
    return [
        as_lengths(view, graphs[view.name]) if view.name in graphs else view for view in ordered
    ]


def most_lone_axes(view: View) -> int:
    """How many axes a checked view gets at most, when no other view helps to choose."""
    return min(view.table.rows - 1, min(view.table.columns, 1024) if view.is_linear else 64)


def estimate_coordinates_bytes(view: View, training: int, axes: int) -> tuple[int, int]:
    """The memory that a checked view's coordinates keep, and what finding them takes besides."""
    rows, columns = view.table.values.shape
    size = 8 if view.options.kind == "graph" else view.table.values.dtype.itemsize
    kept = 3 * size * rows * axes + 24 * columns * axes
    if view.options.kind != "features":
        paths = size * rows * training if view.options.kind == "graph" else 0
        # A full decomposition works in double precision, on several copies.
        return kept + paths, (32 if 5 * axes >= training else size) * training**2
    if view.is_linear and not isinstance(view.table.values, np.ndarray):
        return kept, 0
    side = min(training, columns if view.is_linear else LANDMARKS)
    return kept, 32 * side**2 + 8 * side * columns


def _check_options(view: View) -> None:
    of_graphs = dict.fromkeys(("graph_format", "edge_weights", "hop_cap", "directed"), "graph")
    for field, kind in ({"metric": "features"} | of_graphs).items():
        if getattr(view.options, field) is not None and view.options.kind != kind:
            raise InputError(
                "bad_view",
                f"{view.place} sets {field}, which is for kind {kind!r}, but its kind is "
                f"{view.options.kind!r}. Change the kind, or remove {field}.",
            )
    if view.features is not None and view.options.kind != "graph":
        raise InputError(
            "bad_view",
            f"{view.place} has features, which only a graph's nodes can have.",
        )
    if view.table.pairs is not None and view.options.kind != "graph":
        raise InputError("bad_view", f'{view.place} is an edge list. Set its kind to "graph".')


def check_layout(view: View) -> View:
    """Refuse options of another kind of view, and put a square matrix's columns in row order."""
    _check_options(view)
    if view.options.kind == "features":
        return view
    table = in_row_order(view.table, view.place)
    # A graph's header may be an edge list's, which does not name the nodes.
    if view.options.kind == "graph":
        return replace(view, table=replace(table, column_names=None))
    return replace(view, table=replace(table, values=_mirrored(table.values)))


def _mirrored(values: Matrix) -> Matrix:
    """Dissimilarities are often saved as one triangle, with zeros in the other."""
    if not isinstance(values, np.ndarray) or not 1 < len(values) == values.shape[1]:
        return values
    for rows in (values, values.T):
        if not any(row[index:].any() for index, row in enumerate(rows)):
            return np.asarray(values + values.T)
    return values


def zero_row_notes(view: View) -> list[str]:
    """All-zero rows have no direction and no shares, so these metrics cannot place them."""
    if view.options.metric not in ("cosine", "braycurtis"):
        return []
    empty = np.flatnonzero(view.table.values.astype(bool).sum(axis=1) == 0)
    if not empty.size:
        return []
    first = f"row {empty[0]}" if view.table.ids is None else repr(view.table.ids[empty[0]])[:100]
    return [
        f"{view.place} has {empty.size} rows of only zeros, the first being {first}. Under "
        f"{view.options.metric} they are equally far from all others, so their places say nothing."
    ]


def check_values(view: View, missing: bool = False) -> None:
    """Refuse numbers that mean nothing for the view's kind and metric.

    With `missing`, dense features may hold NaN.
    """
    table = view.table
    check_lengths(table.rows, view.place, ids=table.ids, labels=table.labels)
    _check_size(view, missing and view.options.kind == "features")
    if view.options.kind == "dissimilarities":
        _check_dissimilarities(view)
    if view.options.kind != "graph":
        check_spread(table.values, view.place)
    if view.options.metric is not None:
        check_metric(view.options.metric, table.values, view.place)


def _check_size(view: View, missing: bool) -> None:
    values = view.table.values
    entries = values if isinstance(values, np.ndarray) else values.data
    size = max(float(entries.max(initial=0)), -float(entries.min(initial=0)))
    if not np.isfinite(size):
        check_finite(values, view.place, view.table.column_names, missing)
        size = float(np.fmax.reduce(np.abs(entries), axis=None, initial=0))
    if size == 0 or 1 / _LARGEST < size < _LARGEST:
        return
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
