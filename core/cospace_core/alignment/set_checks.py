"""What can be said about sets of any number and kind before aligning them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cospace_core.alignment.checks import (
    check_anchors,
    check_options,
    check_side,
    estimate_alignment_bytes,
)
from cospace_core.alignment.graphs.checks import check_graphs, estimate_graphs_bytes
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.coordinates.checks import (
    LANDMARKS,
    check_layout,
    check_view,
    estimate_coordinates_bytes,
    most_lone_axes,
)
from cospace_core.data.columns import SharedColumns, axis_order, shared_columns
from cospace_core.data.table import Table, read_pairs
from cospace_core.data.views import View
from cospace_core.errors import InputError

# Known pairs, under the names of the two views that they tie.
Ties = Mapping[tuple[str, str], Table]


@dataclass(frozen=True)
class CheckedSets:
    """`views` have one row an object. `working_bytes` is the solver's peak beyond its inputs."""

    views: list[View]
    columns: SharedColumns
    working_bytes: int


def is_raw(view: View) -> bool:
    """Whether its rows are aligned as they are, and not through their principal coordinates."""
    return view.options.kind == "features" and view.options.metric in (None, "euclidean")


def are_graphs(views: Sequence[View]) -> bool:
    return all(view.options.kind == "graph" for view in views)


def tie_of(anchors: Ties, first: str, second: str) -> Table | None:
    """The known pairs of two views, whichever way round they were given."""
    if (second, first) not in anchors:
        return anchors.get((first, second))
    pairs = [(b, a) for a, b in read_pairs(anchors[second, first], "anchors")]
    pairs += read_pairs(anchors[first, second], "anchors") if (first, second) in anchors else []
    return Table(np.empty((len(pairs), 0)), pairs=pairs)


def check_sets(views: Sequence[View], options: AlignmentOptions, anchors: Ties) -> CheckedSets:
    """Refuse what cannot be aligned. The API runs this at submission."""
    if len(views) > 2 and len(set(options.shares)) > 1:
        raise InputError(
            "conflicting_options",
            f"overlap has a share for a source and a target, but there are {len(views)} sets. "
            "Give one share for all, or leave it out.",
        )
    if are_graphs(views):
        graphs = check_graphs(views, options)
        nodes = [View(own, view.options) for own, view in zip(graphs.nodes, views, strict=True)]
        check_anchors({view.name: view.table for view in nodes}, anchors, options.anchor_ids)
        return CheckedSets(nodes, axis_order({}), estimate_graphs_bytes(graphs))
    checked = [check_layout(view) if is_raw(view) else check_view(view) for view in views]
    tables = {view.name: view.table for view in checked if is_raw(view)}
    for name, table in tables.items():
        check_side(table, name, options)
    _check_kinds(checked, options)
    columns = shared_columns(tables) if options.shared_features else axis_order(tables)
    widths = {view.name: most_lone_axes(view) for view in checked if not is_raw(view)}
    for name, table in tables.items():
        order = columns.indices[name]
        widths[name] = table.columns if order is None else len(order)
    check_options(widths, options)
    check_anchors({view.name: view.table for view in checked}, anchors, options.anchor_ids)
    shapes = [(view.table.rows, widths[view.name]) for view in checked]
    working = max(estimate_alignment_bytes(*pair) for pair in combinations(shapes, 2))
    if len(shapes) > 2:
        # Every set's sample and places, and the covariances of all pairs with their eigenproblem.
        working += sum(
            (12 * rows + 12 * min(rows, 20_000)) * min(width, 1100) for rows, width in shapes
        )
        working += 50 * sum(min(width, 320) for _, width in shapes) ** 2
    for view in checked:
        if not is_raw(view):
            training = min(view.table.rows, LANDMARKS)
            working += sum(estimate_coordinates_bytes(view, training, widths[view.name]))
    return CheckedSets(checked, columns, working)


def _check_kinds(views: Sequence[View], options: AlignmentOptions) -> None:
    of_columns = {
        "shared_features": options.shared_features,
        f'normalize "{options.normalize}"': options.normalize in ("unit", "log"),
        "allow_reflection false": not options.allow_reflection,
    }
    for view in views:
        for option in (name for name, given in of_columns.items() if given and not is_raw(view)):
            raise InputError(
                "conflicting_options",
                f"{option} is for columns of features, but {view.name} is known by its distances. "
                "Leave the option out.",
            )
