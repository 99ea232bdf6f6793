"""From the search's result to the final map."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.anchors import anchor_trust
from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.fit.refine import refine
from cospace_core.alignment.fit.stiff import as_it_stands
from cospace_core.alignment.flexible.bend import bend
from cospace_core.alignment.migration.migrate import FEWEST_PAIRS, can_migrate, migrate
from cospace_core.alignment.search.result import SearchResult
from cospace_core.alignment.task import Task
from cospace_core.numerics.arrays import Array, squared_lengths
from cospace_core.solution import Progress, no_progress

# The job's progress before and after the fit.
_START, _END = 0.6, 0.85


def fit(task: Task, found: SearchResult, progress: Progress = no_progress) -> CommonSpace:
    """The linear map, and then what many pairs of embeddings or `map: "flexible"` add to it."""
    flexible = task.options.map == "flexible"
    # What follows the linear map can take far longer, so it then gets half of the stage.
    split = (_START + _END) / 2 if flexible or len(task.anchors.pairs) >= FEWEST_PAIRS else _END

    def linear(stage: str, fraction: float) -> None:
        progress(stage, float(np.interp(fraction, (_START, _END), (_START, split))))

    def later(done: float) -> None:
        progress("refine", split + (_END - split) * done)

    if found.final:
        space = CommonSpace(as_it_stands(found.space, found.estimate, task.options))
    else:
        space = CommonSpace(refine(task, found.space, found.estimate, linear))
    options, pairs = task.options, _trusted_pairs(task, space)
    tables = {"source": task.source, "target": task.target}
    free = space.has_hubs and options.dimension is None and not options.shared_features
    if free and can_migrate(tables, pairs):
        migration = migrate(space.model(), tables, pairs, flexible, options.seed, later)
        return replace(space, finished=migration.model, migration=migration)
    if not flexible:
        return space
    rows = {name: table.weighted_rows() for name, table in tables.items()}
    bent = bend(space.model(), {("source", "target"): pairs}, rows, options.seed, later)
    return replace(space, finished=bent)


def _trusted_pairs(task: Task, space: CommonSpace) -> Array:
    if not len(pairs := task.anchors.pairs):
        return pairs
    x, y = space.coordinates
    residuals = squared_lengths(x[pairs[:, 0]] - y[pairs[:, 1]])
    return np.asarray(pairs[anchor_trust(residuals, y) >= 0.5])
