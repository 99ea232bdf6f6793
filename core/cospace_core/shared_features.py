"""Aligns sets that share their features, when each lists them in an order of its own."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.align import align
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AlignmentReport
from cospace_core.data.columns import shared_order, take_columns
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Progress, Solution, no_progress

_ROTATION = "superposition.rotation"
_NOTE = (
    "source lists its columns in another order than target, so they were paired by name. Each "
    "side's map applies to that side's columns as uploaded."
)


def align_by_name(
    source: Table,
    target: Table,
    options: AlignmentOptions,
    anchors: Table | None = None,
    progress: Progress = no_progress,
) -> Solution[AlignmentReport]:
    """`align`, with `shared_features` paired by name. The result is in each side's own order."""
    order = shared_order(source, target) if options.shared_features else None
    solution = align(take_columns(source, order), target, options, anchors, progress)
    return solution if order is None else _restored(solution, source, np.argsort(order))


def _restored(
    solution: Solution[AlignmentReport], source: Table, back: Array
) -> Solution[AlignmentReport]:
    model, report, arrays = solution.model, solution.report, dict(solution.arrays)
    view = model.views["source"]
    assert view.inverse is not None
    view = replace(
        view,
        map=replace(view.map, mean=view.map.mean[back], projection=view.map.projection[back]),
        inverse=view.inverse.take(back, axis=1),
        column_names=source.column_names,
    )
    if movement := report.superposition:
        arrays[_ROTATION] = arrays[_ROTATION].take(back, axis=1)
        rotation = movement.rotation and arrays[_ROTATION].tolist()
        movement = movement.model_copy(update={"rotation": rotation})
    report = report.model_copy(update={"superposition": movement, "notes": [*report.notes, _NOTE]})
    return Solution(replace(model, views={**model.views, "source": view}), report, arrays)
