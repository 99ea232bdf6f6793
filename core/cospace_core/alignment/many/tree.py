"""The most trusted links as a tree, and the maps composed along it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cospace_core.alignment.many.links import Link, Sets
from cospace_core.data.table import Table
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array, thinned

# A regression between two spaces of some hundred axes has settled on this many rows.
_ROWS = 4000


@dataclass(frozen=True)
class Tree:
    """`branches[view]` joins a view to its parent. Parents come first, and the `root` has none."""

    root: int
    branches: Mapping[int, Link]

    @classmethod
    def of(cls, links: Sequence[Link], count: int) -> "Tree":
        """The root is in the largest group of sets that belong together, and has most links."""
        groups, kept, standing = DisjointSet(range(count)), list[Link](), np.zeros((count, 3))
        for trust in (2, 1, 0):
            kept += [link for link in links if link.trust == trust and groups.merge(*link.pair)]
            if trust:
                standing[:, trust - 1] = [groups.subset_size(view) for view in range(count)]
        standing[:, 2] = [sum(view in link.pair for link in kept) for view in range(count)]
        order, branches = [max(range(count), key=lambda view: tuple(standing[view]))], {}
        for parent in order:
            for link in kept:
                if parent in link.pair and (child := link.other(parent)) not in order:
                    order.append(child)
                    branches[child] = link
        return cls(order[0], branches)

    def path(self, view: int) -> list[int]:
        """The views from this one up to the root, without the root."""
        return [] if view == self.root else [view, *self.path(self.branches[view].other(view))]

    def trust(self, view: int) -> int:
        """That of the weakest link on the way to the root. The root has that of its best link."""
        if view == self.root:
            return max(link.trust for link in self.links_at(view))
        return min(self.branches[step].trust for step in self.path(view))

    @property
    def members(self) -> list[int]:
        """The root, and the views that have found a place beside it."""
        return [self.root, *(view for view in self.branches if self.trust(view))]

    def keeps_shape(self, *views: int) -> bool:
        """Whether only rotations, scales and shifts take these views to the root's space."""
        links = [self.branches[step] for view in views for step in self.path(view)]
        return all(link.report.superposition for link in (self.best_link(self.root), *links))

    def links_at(self, view: int) -> list[Link]:
        return [link for link in self.branches.values() if view in link.pair]

    def best_link(self, view: int) -> Link:
        """Of a view's links that are of any use, the one that keeps the most axes."""
        return max(self.links_at(view), key=lambda it: (it.trust > 0, it.report.dimension))

    def composed(self, sets: Sets, known: Mapping[int, ViewMap]) -> dict[int, ViewMap]:
        """A map for every view into the space of the `known` ones, which include the root."""
        maps = dict(known)
        for view, link in self.branches.items():
            if view not in maps:
                maps[view] = carried(sets, link, view, maps[link.other(view)])
        return maps


def mapped_sample(table: Table, view_map: ViewMap, count: int = _ROWS) -> Array:
    rows = thinned(table.weighted_rows(), count)
    return view_map.apply(table.values[rows], np.float64)


def followed(view_map: ViewMap, matrix: Array, shift: Array | None = None) -> ViewMap:
    """The map, and then `z @ matrix + shift`. The shift must be one that moving the input gives."""
    projection = view_map.projection @ matrix
    moved = 0 if shift is None else shift @ np.linalg.pinv(projection, 1e-9)
    return replace(view_map, mean=view_map.mean - moved, projection=projection)


def carried(sets: Sets, link: Link, view: int, goal: ViewMap) -> ViewMap:
    """A view's map through a link, into the space where `goal` takes the link's other view."""
    own, theirs = link.maps[view], link.maps[link.other(view)]
    if sets.options.shared_features and (scaling := _column_scaling(own, theirs)) is not None:
        # Going by the columns keeps the axes that the link's own space leaves out.
        mean = own.mean + (goal.mean - theirs.mean) / scaling
        return replace(goal, mean=mean, projection=scaling[:, None] * goal.projection)
    if link.report.superposition and theirs.unit_input == goal.unit_input:
        matrix = np.linalg.pinv(theirs.projection) @ goal.projection
        shift = (theirs.mean - goal.mean) @ goal.projection
    else:
        table = sets.tables[link.other(view)]
        z, wanted = (
            mapped_sample(table, replace(it, unit_embedding=False)) for it in (theirs, goal)
        )
        z, gram = z - (centre := z.mean(axis=0)), np.atleast_2d(np.cov(z.T)) * (len(z) - 1)
        ridge = 1e-6 * np.trace(gram) / len(gram) * np.eye(len(gram))
        matrix = np.linalg.solve(gram + ridge, z.T @ wanted)
        # On the sphere, both spaces are centred already.
        shift = None if goal.unit_embedding else wanted.mean(axis=0) - centre @ matrix
    return replace(followed(own, matrix, shift), unit_embedding=goal.unit_embedding)


def _column_scaling(first: ViewMap, second: ViewMap) -> Array | None:
    """The factor on each column by which the two projections differ, if that is all they do."""
    a, b = first.projection, second.projection
    squares = np.square(b).sum(axis=1)
    used = squares > 1e-20 * squares.max()
    scaling = np.where(used, (a * b).sum(axis=1) / np.where(used, squares, 1), 1)
    alike = np.linalg.norm(a - scaling[:, None] * b) < 1e-4 * np.linalg.norm(a)
    return scaling if alike and scaling.min() > 0 else None
