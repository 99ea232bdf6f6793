"""The front function for sets of any number and kind, under the names that the user gave them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from cospace_core.alignment.align import align
from cospace_core.alignment.graphs.align import align_graphs
from cospace_core.alignment.graphs.checks import check_graphs
from cospace_core.alignment.graphs.many import align_many_graphs
from cospace_core.alignment.many.align import align_many
from cospace_core.alignment.many.links import Sets
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AlignmentReport
from cospace_core.alignment.set_checks import Ties, are_graphs, check_sets, is_raw, tie_of
from cospace_core.coordinates.scaling import Coordinates, lone_coordinates
from cospace_core.data.columns import take_columns
from cospace_core.data.hints import input_hints
from cospace_core.data.table import Table
from cospace_core.data.views import View
from cospace_core.model.fitted import FittedView, fit_view
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Progress, Solution, no_progress

_ROTATION = "superposition.rotation"


@dataclass(frozen=True)
class _Set:
    """A view as a `table` of features: its columns in another `order`, or its `coordinates`."""

    view: View
    table: Table
    order: Array | None = None
    coordinates: Coordinates | None = None

    @classmethod
    def of(cls, view: View, order: Array | None, seed: int) -> "_Set":
        if is_raw(view):
            return cls(view, take_columns(view.table, order), order)
        coordinates = lone_coordinates(view, seed)
        table = replace(view.table, values=coordinates.array(), column_names=None, pairs=None)
        return cls(view, table, coordinates=coordinates)

    def restored(self, fitted: FittedView) -> FittedView:
        """The fitted view of `table`, as one of the input. Columns go back to their own order."""
        if self.coordinates is not None:
            whole = replace(self.coordinates.then(fitted.map), residual=fitted.map.residual)
            view = fit_view(whole, self.view.table, fitted.embedding)
            return replace(view, crowding=fitted.crowding, reach=fitted.reach)
        if self.order is None or fitted.inverse is None or fitted.column_names is None:
            return fitted
        back, bend = np.argsort(self.order), fitted.inverse_residual
        return replace(
            fitted,
            map=replace(
                fitted.map, mean=fitted.map.mean[back], projection=fitted.map.projection[back]
            ),
            inverse=fitted.inverse.take(back, axis=1),
            inverse_residual=bend and replace(bend, axes=bend.axes.take(back, axis=1)),
            column_names=[fitted.column_names[at] for at in back],
        )


def align_sets(
    views: Sequence[View],
    options: AlignmentOptions,
    anchors: Ties,
    progress: Progress = no_progress,
) -> Solution[AlignmentReport]:
    """Put unpaired sets into one space. Distances and other metrics go through classical MDS.

    Where all are graphs, they are matched on their edges instead.

    >>> from cospace_core.data.views import ViewOptions
    >>> points = np.random.default_rng(0).normal(size=(30, 3))
    >>> distances = np.linalg.norm(points[:, None] - points, axis=2)
    >>> first = View(Table(points[::-1]), ViewOptions(name="points"))
    >>> second = View(Table(distances), ViewOptions(name="map", kind="dissimilarities"))
    >>> align_sets([first, second], AlignmentOptions(), {}).arrays["map.match"][:3].tolist()
    [29, 28, 27]
    """
    progress("prepare", 0.0)
    names, every = (views[0].name, views[1].name), [it.name for it in views]
    ties = {
        (a, b): tie_of(anchors, every[a], every[b]) for a, b in combinations(range(len(views)), 2)
    }
    if are_graphs(views) and len(views) == 2:
        return _named(align_graphs(views[0], views[1], options, ties[0, 1], progress), names)
    if are_graphs(views):
        graphs = check_graphs(views, options)
        return align_many_graphs(graphs, Sets(every, graphs.nodes, ties, options), progress)
    checked = check_sets(views, options, anchors)
    sets = [_Set.of(it, checked.columns.indices.get(it.name), options.seed) for it in checked.views]
    if options.normalize == "auto" and not all(map(is_raw, views)):
        options = options.model_copy(update={"normalize": "none"})
    tables = [it.table for it in sets]
    if len(sets) == 2:
        solution = _named(align(tables[0], tables[1], options, ties[0, 1], progress), names)
    else:
        solution = align_many(Sets(every, tables, ties, options), progress)
    notes = [hint for it in views if is_raw(it) for hint in input_hints(it.table, it.name)]
    notes += [checked.columns.note] if checked.columns.note else []
    return _restored(solution, sets, notes)


def _named(
    solution: Solution[AlignmentReport], names: tuple[str, str]
) -> Solution[AlignmentReport]:
    """A solution for `source` and `target`, under these names, with each one's verdict."""
    new = dict(zip(("source", "target"), names, strict=True))
    if names == ("source", "target"):
        return solution
    views = {
        new[name]: replace(
            view,
            crowding={new[other]: it for other, it in view.crowding.items()},
            reach={new[other]: it for other, it in view.reach.items()},
        )
        for name, view in solution.model.views.items()
    }
    arrays = {}
    for name, array in solution.arrays.items():
        owner, field = name.split(".", 1)
        arrays[f"{new.get(owner, owner)}.{field}"] = array
    quality = solution.report.quality
    quality = quality.model_copy(update={"views": dict.fromkeys(names, quality.verdict)})
    report = solution.report.model_copy(update={"quality": quality})
    return Solution(replace(solution.model, views=views), report, arrays)


def _restored(
    solution: Solution[AlignmentReport], sets: Sequence[_Set], notes: list[str]
) -> Solution[AlignmentReport]:
    report, arrays = solution.report, dict(solution.arrays)
    views = {it.view.name: it.restored(solution.model.views[it.view.name]) for it in sets}
    if movement := report.superposition:
        columns, rows = (
            slice(None) if it.order is None else np.argsort(it.order) for it in sets[:2]
        )
        arrays[_ROTATION] = np.ascontiguousarray(arrays[_ROTATION][rows][:, columns])
        changes = {
            "rotation": movement.rotation and arrays[_ROTATION].tolist(),
            "translation": np.array(movement.translation)[rows].tolist(),
        }
        movement = movement.model_copy(update=changes)
        if any(it.coordinates for it in sets[:2]):
            notes = [
                *notes,
                "The superposition is of principal coordinates, which have no handedness.",
            ]
    report = report.model_copy(update={"superposition": movement, "notes": report.notes + notes})
    return Solution(replace(solution.model, views=views), report, arrays)
