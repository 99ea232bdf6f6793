"""Point sets with their local geometry: normals, spacing, and whether they lie on a surface.

In two dimensions a surface is a curve.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from cospace_core.numerics.arrays import Array

# Enough neighbours to average noise out of a normal, and few enough to follow a curve.
_NEIGHBORS = {2: 6, 3: 12}
# More points than this make the final fit slower, and no more precise.
MOST_POINTS = 30_000
# The search thins a surface to this many cells, which leaves some hundreds in a small overlap.
_CELLS = {2: 300, 3: 2500}
# A neighbourhood is flat if its least variance is under this share of the next. It is near 0.5
# in a protein or a blob, and under 0.1 on a scan.
_FLAT = 0.2
# A stray point's neighbours are this many times closer to their own neighbours than it is to them.
_STRAY = 2.0
# If this share of the points is no clutter, the rest have hardly bent their normals.
_CLEAN = 0.9


@dataclass(frozen=True)
class Cloud:
    """For each of (n, d) `points`: its normal, of either sign; the variances of its neighbours
    along their principal axes, least first; `reach`, the radius of its own patch of surface; and
    `isolation`, its reach over its neighbours'. The points are in random order.
    """

    points: Array
    normals: Array
    variances: Array
    reach: Array
    isolation: Array
    spacing: float
    tree: KDTree

    @classmethod
    def of(cls, points: Array) -> "Cloud":
        tree, count = _tree(points), min(_NEIGHBORS[min(points.shape[1], 3)], len(points))
        # Asked in the tree's own order, neighbours are mostly in the cache.
        asked, back = tree.query(points[tree.indices], count), np.argsort(tree.indices)
        distances, neighbors = (np.asarray(it)[back] for it in asked)
        patches = points[neighbors]
        patches -= patches.mean(axis=1, keepdims=True)
        variances, axes = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches / count)
        reach = distances[:, count // 2]
        isolation = reach / np.median(reach[neighbors], axis=1)
        spacing = float(np.median(distances[:, 1]))
        return cls(points, axes[:, :, 0], variances.clip(0), reach, isolation, spacing, tree)

    def take(self, rows: Array) -> "Cloud":
        """These points, each with the geometry that it has among all."""
        own = self.points, self.normals, self.variances, self.reach, self.isolation
        points, normals, variances, reach, isolation = (it[rows] for it in own)
        return Cloud(points, normals, variances, reach, isolation, self.spacing, _tree(points))

    @cached_property
    def radius(self) -> float:
        """The median distance from the middle, which a far point does not move."""
        offsets = self.points - np.median(self.points, axis=0)
        return float(np.median(np.linalg.norm(offsets, axis=1)))


@dataclass(frozen=True)
class Scan:
    """A point set prepared for registration, without its repeated rows.

    A `surface` loses its clutter, and `coarse` has one point in each `cell` of a grid, so that
    density does not count. Any other set is taken to hold items, such as atoms, and is kept whole.
    """

    fine: Cloud
    coarse: Cloud
    cell: float
    surface: bool

    @classmethod
    def of(cls, points: Array, rng: np.random.Generator) -> "Scan":
        """`points` is (n, d), with at least two rows that differ. Past d = 3 they are items."""
        drawn = rng.permutation(len(points))[:MOST_POINTS]
        distinct = np.unique(np.asarray(points[drawn], np.float64), axis=0)
        whole = Cloud.of(rng.permutation(distinct))
        clean = _is_clean(whole) & (points.shape[1] <= 3)
        kept = whole.points[clean]
        if len(kept) >= max(len(whole.points) / 3, 2 * _NEIGHBORS[min(points.shape[1], 3)]):
            cell = _cell_size(kept, whole.spacing)
            coarse = Cloud.of(_cell_means(kept, cell))
            if np.mean(coarse.variances[:, 0] < _FLAT * coarse.variances[:, 1]) > 0.5:
                fine = whole.take(clean) if clean.mean() > _CLEAN else Cloud.of(kept)
                return cls(fine, coarse, cell, True)
        return cls(whole, whole, whole.spacing, False)

    def thinned(self, cell: float) -> Cloud:
        """On a grid of this size, but never so coarse that no shape is left."""
        cell = min(cell, self.coarse.radius / 2)
        return (
            self.coarse if cell < 1.1 * self.cell else Cloud.of(_cell_means(self.fine.points, cell))
        )


def _tree(points: Array) -> KDTree:
    return KDTree(points, balanced_tree=False)


def _is_clean(cloud: Cloud) -> Array:
    """Whether each point is not a stray, nor both sparse and surrounded on all sides."""
    solid = cloud.variances[:, 0] > _FLAT / 2 * cloud.variances[:, -1]
    sparse = cloud.reach > _STRAY * np.median(cloud.reach)
    return np.asarray((cloud.isolation < _STRAY) & ~(solid & sparse))


def _cell_of(points: Array, cell: float) -> Array:
    steps = np.floor((points - points[0]) / cell).clip(-(2**19), 2**19).astype(np.int64)
    return np.unique(steps @ (1 << 21) ** np.arange(points.shape[1]), return_inverse=True)[1]


def _cell_means(points: Array, cell: float) -> Array:
    """The mean of the points in each occupied cell of a grid, in the order of the points."""
    cells = _cell_of(points, cell)
    sums = np.column_stack([np.bincount(cells, column) for column in points.T])
    firsts = np.unique(cells, return_index=True)[1]
    return np.asarray((sums / np.bincount(cells)[:, None])[np.argsort(firsts)])


def _cell_size(points: Array, spacing: float) -> float:
    """The cell that merges the points into `_CELLS`, or into three fifths of their number."""
    wanted, cell = min(_CELLS[points.shape[1]], 0.6 * len(points)), 2 * spacing
    for _ in range(8):
        cell *= np.sqrt((_cell_of(points, cell).max() + 1) / wanted)
    return float(cell)
