"""The front function of an alignment of three or more sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cospace_core.alignment.correspondence import correspond
from cospace_core.alignment.flexible.bend import bend
from cospace_core.alignment.many.cycles import Cycle, cycles, rank_error
from cospace_core.alignment.many.joint import generalized_cca
from cospace_core.alignment.many.links import Sets, find_links
from cospace_core.alignment.many.reporting import Placed, report
from cospace_core.alignment.many.shapes import generalized_procrustes
from cospace_core.alignment.many.tree import Tree
from cospace_core.alignment.report import AlignmentReport
from cospace_core.alignment.samples import DOUBLE_PRECISION_COLUMNS
from cospace_core.model.fitted import Model, fit_view
from cospace_core.model.maps import FEW_AXES, ViewMap
from cospace_core.numerics.arrays import thinned
from cospace_core.solution import Progress, Solution, no_progress


def align_many(sets: Sets, progress: Progress = no_progress) -> Solution[AlignmentReport]:
    """Put all sets into one space. One that fits no other gets a map, but teaches the rest nothing.

    >>> from cospace_core.alignment.options import AlignmentOptions
    >>> from cospace_core.data.table import Table
    >>> points, noise = np.random.default_rng(0).normal(size=(2, 40, 3))
    >>> tables = [Table(rows) for rows in (points, 2 * points[::-1], noise, points + 5)]
    >>> align_many(Sets("abcd", tables, {}, AlignmentOptions())).report.quality.views
    {'a': 'reliable', 'b': 'reliable', 'c': 'unreliable', 'd': 'reliable'}
    """
    links = find_links(sets, progress)
    tree = Tree.of(links, len(sets.tables))
    maps = tree.composed(sets, {tree.root: tree.best_link(tree.root).maps[tree.root]})
    closed = cycles(sets, tree, links, partial(rank_error, sets, maps))
    maps, history = _refined(sets, tree, closed, maps, progress)
    placed = _placed(sets, tree, maps, progress)
    progress("couple", 0.95)
    points = [rows / placed.unit for rows in placed.points]
    matches = [
        correspond(
            sets.of((0, view)), (points[0], points[view]), placed.model.hubness, sets.options
        )
        for view in range(1, len(points))
    ]
    progress("report", 0.97)
    return report(sets, tree, links, closed, placed, matches, history)


def _refined(
    sets: Sets, tree: Tree, closed: Sequence[Cycle], maps: dict[int, ViewMap], progress: Progress
) -> tuple[dict[int, ViewMap], list[float]]:
    """Batches stay as the tree puts them, since each link chose the least change that works."""
    members = {view: maps[view] for view in tree.members}
    if len(members) < 3 or sets.options.shared_features:
        return maps, []
    if all(map(tree.keeps_shape, members)):
        whole = [cycle for cycle in closed if not cycle.broken]
        return tree.composed(sets, generalized_procrustes(sets, tree, whole, members)), []
    broken = {cycle.pair for cycle in closed if cycle.broken}
    members, history = generalized_cca(sets, tree, members, broken, progress)
    return tree.composed(sets, members), history


def _placed(sets: Sets, tree: Tree, maps: Mapping[int, ViewMap], progress: Progress) -> Placed:
    whole, options = [maps[view] for view in range(len(maps))], sets.options
    narrow = max(table.columns for table in sets.tables) <= DOUBLE_PRECISION_COLUMNS
    dtype, rank = np.float64 if narrow else np.float32, whole[0].projection.shape[1]
    dimension, views = min(options.dimension or rank, rank), {}
    for name, table, view_map in zip(sets.names, sets.tables, whole, strict=True):
        shown = replace(view_map, projection=view_map.projection[:, :dimension])
        views[name] = fit_view(shown, table, shown.apply(table.values, dtype))
    model = Model("alignment", views, whole[0].unit_embedding and dimension >= FEW_AXES)
    if options.map == "flexible":
        model = _bent(sets, tree, model, progress)
    points = [view.embedding for view in model.views.values()]
    if dimension < rank and options.map != "flexible":
        points = [
            it.apply(table.values, dtype) for it, table in zip(whole, sets.tables, strict=True)
        ]
    spread = float(np.sqrt(thinned(points[tree.root], 4000).var(axis=0).sum()))
    unit = spread if tree.keeps_shape(*tree.members) and spread else 1.0
    return Placed(model, whole, points, unit)


def _bent(sets: Sets, tree: Tree, model: Model, progress: Progress) -> Model:
    names = {view: sets.names[view] for view in tree.members}
    known = {
        (names[a], names[b]): pairs
        for (a, b), pairs in sets.anchors.items()
        if {a, b} <= set(names)
    }
    rows = {name: sets.tables[view].weighted_rows() for view, name in names.items()}
    members = replace(model, views={name: model.views[name] for name in names.values()})
    bent = bend(
        members, known, rows, sets.options.seed, lambda done: progress("refine", 0.9 + 0.05 * done)
    )
    return replace(model, views={**model.views, **bent.views})
