"""Refines the poses of several shapes together."""

from collections.abc import Mapping, Sequence

import numpy as np

from cospace_core.alignment.many.cycles import Cycle
from cospace_core.alignment.many.links import Link, Pair, Sets
from cospace_core.alignment.many.tree import Tree, carried, followed
from cospace_core.alignment.scans.similarity import Similarity, fit_similarity
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array, thinned

# Each round passes a correction one link on, and cycles are short.
_PROCRUSTES_ROUNDS = 20
_ROWS = 2000


def generalized_procrustes(
    sets: Sets, tree: Tree, closed: Sequence[Cycle], maps: Mapping[int, ViewMap]
) -> dict[int, ViewMap]:
    """Shares out the error around each cycle, with every map still a similarity (Gower 1975).

    A link asks that its matched rows lie where it alone would put them, so a scan's precise fit
    counts in full. Anchors ask to lie on each other.
    """
    asked: list[tuple[int, int, Array, Array]] = []

    def ask(pair: Pair, link: Link | None) -> None:
        a, b = pair
        rows, columns = (link.matches if link else thinned(sets.anchors[pair], _ROWS)).T
        x = sets.tables[a].values[rows]
        goal = carried(sets, link, a, maps[b]) if link else maps[b]
        y = x if link else sets.tables[b].values[columns]
        ends = maps[a].apply(x, np.float64), goal.apply(y, np.float64)
        asked.extend([(a, b, *ends), (b, a, *ends[::-1])] if len(rows) > 2 else [])

    for link in tree.branches.values():
        if set(link.pair) <= set(maps):
            ask(link.pair, link)
    for cycle in closed:
        ask(cycle.pair, cycle.link if cycle.link and cycle.link.report.superposition else None)
    eye = np.eye(maps[tree.root].projection.shape[1])
    moves = dict.fromkeys(maps, Similarity(eye, 0 * eye[0]))
    for _ in range(_PROCRUSTES_ROUNDS):
        for view in {a for a, *_ in asked} - {tree.root}:
            x = np.vstack([own for a, _, own, _ in asked if a == view])
            y = np.vstack([moves[b].apply(theirs) for a, b, _, theirs in asked if a == view])
            factor = 1.0 if sets.options.map == "rigid" else None
            moves[view] = fit_similarity(x, y, np.ones(len(x)), factor, False)
    return {
        view: followed(maps[view], move.factor * move.rotation.T, move.translation)
        for view, move in moves.items()
    }
