"""New rows into the common space, or on into another view's own coordinates."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cospace_core.data.categories import with_indicators
from cospace_core.data.columns import column_order, take_columns
from cospace_core.data.table import Id, Table, check_finite
from cospace_core.errors import InputError
from cospace_core.model.fitted import FittedView, Model, check_counts, check_metric
from cospace_core.model.maps import Affine, Dissimilarities, Landmarks, Restore, apply_steps
from cospace_core.model.queries.memo import remember
from cospace_core.numerics.arrays import Array, Matrix, dense

# Of the fitted rows' size. Searches square it, in single precision.
_FARTHEST = 1e15


def transform(
    model: Model, view: str, rows: Matrix, to: str | None = None, first: int = 0
) -> Array:
    """Each row's place depends on that row alone. The answer keeps the rows' precision.

    If the rows are a piece of more, an error counts them from `first`.
    """
    columns = output_columns(model, view, rows.shape[1], to)
    try:
        if to is None:
            return embed_rows(model, view, rows)
        if folded := remember(model, ("folded", view, to), lambda: _folded(model, view, to)):
            mapped = _embed(folded[0], rows, "data")
            return np.asarray(np.add(mapped, folded[1], out=mapped))
        return apply_steps(model.views[to].way_back, embed_rows(model, view, rows), columns)
    except InputError as error:
        detail = re.sub(r"(?<=row )\d+", partial(_shifted, first), error.detail, count=1)
        raise InputError(error.code, detail) from None


def _folded(model: Model, view: str, to: str) -> tuple[FittedView, Array] | tuple[()]:
    """The maps in and back out as one matrix and an offset, if that saves work."""
    source = model.views[view]
    match source.map.steps[-1], model.views[to].way_back:
        case Affine(projection=inward), [Restore(residual=None) as back]:
            if len(inward) * len(back.mean) < inward.size + back.inverse.size:
                matrix = back.inverse.astype(np.float64) * back.length
                whole = replace(source.map, projection=inward @ matrix)
                usual = source.embedding[:8] @ matrix
                return FittedView(whole, usual, None), back.mean * back.length
    return ()


def _shifted(first: int, row: re.Match[str]) -> str:
    return str(first + int(row[0]))


def output_columns(model: Model, view: str, columns: int, to: str | None = None) -> int:
    """How wide the answer is. Refuses what `transform` cannot do, before any row is read."""
    source = find_view(model, view, "view")
    _check_columns(source, view, columns, "data")
    if to is None:
        return int(source.embedding.shape[1])
    inverse = find_view(model, to, "to").inverse
    if inverse is None:
        raise InputError(
            "no_coordinates",
            f"View {to!r} is known by distances, so it has no coordinates to map into. Leave "
            "`to` out, or use match to find its nearest rows.",
        )
    return int(inverse.shape[1])


def find_view(model: Model, name: str, field: str) -> FittedView:
    if name not in model.views:
        known = ", ".join(map(repr, model.views))
        raise InputError("unknown_view", f"{field} is {name!r}, but the model's views are {known}.")
    return model.views[name]


def in_fitted_order(model: Model, view: str, table: Table, field: str = "data") -> Table:
    """The table with its named columns where the view expects them."""
    fitted = find_view(model, view, "to" if field == "corpus" else "view")
    table = with_indicators(table, fitted.column_names)
    if table.column_names is None:
        return table
    wanted: Sequence[Id] | None = fitted.column_names
    if isinstance(distances := fitted.map.distances, Dissimilarities):
        wanted = fitted.ids or wanted
        if wanted and table.columns <= len(distances.training_rows):
            wanted = [wanted[row] for row in distances.training_rows]
    # A view may have been fitted on only the columns that it shared with another.
    places, subset = (field, f"view {view!r}"), not isinstance(distances, Dissimilarities)
    return take_columns(table, column_order(table.column_names, wanted, places, subset))


def fitted_rows(model: Model, view: str, field: str | None = None) -> Array:
    """A view's fitted rows in the common space. `field` is where others could be given."""
    rows = find_view(model, view, "view").embedding
    if not len(rows):
        instead = f"Give {field}, or use" if field else "Use"
        raise InputError(
            "no_fitted_rows",
            f"This model was saved without the fitted rows of view {view!r}. {instead} the whole "
            "model.",
        )
    return rows


def embed_rows(model: Model, view: str, rows: Matrix | None, field: str = "data") -> Array:
    """The rows in the common space, or without `rows` the view's fitted ones."""
    fitted = find_view(model, view, "view")
    if rows is None:
        return fitted_rows(model, view, field)
    _check_columns(fitted, view, rows.shape[1], field)
    return _embed(fitted, rows, field)


def _embed(fitted: FittedView, rows: Matrix, field: str) -> Array:
    distances = fitted.map.distances
    if fitted.map.imputer is not None:
        rows = fitted.map.imputer.fill(dense(rows))
    if distances is not None:
        check_finite(rows, field)
    if fitted.map.log_input:
        check_counts(rows, field)
    if isinstance(distances, Landmarks):
        check_metric(distances.metric, rows, field)
    elif distances is not None and rows.shape[0] and rows.min() < -1e-3 * abs(rows.max()):
        raise InputError("not_dissimilarities", f"{field} has negative dissimilarities.")
    with np.errstate(all="ignore"):
        embedding = fitted.map.apply(rows)
    # A bad value shows in the embedding, which is smaller to search than the rows.
    usual = float(np.abs(fitted.embedding[:8]).max(initial=0)) or 1.0
    farthest = np.maximum(embedding.max(initial=0), -embedding.min(initial=0))
    if not float(farthest) < _FARTHEST * usual:
        check_finite(rows, field)
        raise InputError("not_finite", f"{field} has values too large to embed. Check its units.")
    return embedding


def _check_columns(fitted: FittedView, name: str, columns: int, field: str) -> None:
    distances, expected = fitted.map.distances, len(fitted.map.mean)
    if fitted.map.is_absent:
        raise InputError(
            "no_map",
            f"View {name!r} has no map for new rows: its rows were matched by their links to each "
            f"other. Leave {field} out to use the fitted rows, or run a job with the new ones.",
        )
    if isinstance(distances, Dissimilarities):
        if columns in (expected, len(fitted.embedding) or expected):
            return
        wanted = f"dissimilarities to its {expected} training rows"
        if len(fitted.embedding) not in (0, expected):
            wanted += f", or to all of its {len(fitted.embedding)} rows"
    else:
        expected = expected if distances is None else distances.points.shape[1]
        if columns == expected:
            return
        wanted = f"{expected} columns"
    raise InputError(
        "column_mismatch", f"{field} has {columns} columns, but view {name!r} takes {wanted}."
    )
