"""Sums over training objects, from which any subset's covariance follows by subtraction.

An object that a view lacks counts as lying at that view's mean, so it adds nothing to its sums.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks, parallel_map

_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Turn:
    """`(rows - centre) @ axes` are uncorrelated coordinates, with these sums of `squares`."""

    centre: Array
    axes: Array
    squares: Array


@dataclass(frozen=True)
class Objects:
    """Each view's coordinates for the same objects, with its centre where `present` is false.

    A view in `turns` holds rows that have yet to be turned. Any other view's centre is 0.
    Held-out objects that depend on each other have `groups`, and stand in order within them.
    """

    coordinates: Sequence[Array]
    present: Array
    turns: Mapping[int, Turn] = field(default_factory=dict)
    groups: Array | None = None

    def take(self, chosen: Array) -> "Objects":
        views = [self.turned(k, self.centred(k, chosen)) for k in range(len(self.coordinates))]
        return Objects(views, self.present[:, chosen])

    def leading(self, view: int, chosen: Array, count: int) -> Array:
        if view not in self.turns:
            return self.coordinates[view][chosen, :count]
        return np.asarray(self.centred(view, chosen) @ self.turns[view].axes[:, :count])

    def centred(self, view: int, chosen: Array | slice) -> Array:
        rows = self.coordinates[view][chosen]
        return rows - self.turns[view].centre if view in self.turns else rows

    def turned(self, view: int, rows: Array) -> Array:
        return rows @ self.turns[view].axes if view in self.turns else rows


@dataclass(frozen=True)
class Covariance:
    """`blocks[k, l]`, for k <= l, sums centred products over the `counts[k, l]` shared objects."""

    blocks: Mapping[tuple[int, int], Array]
    means: Sequence[Array]
    counts: Array


@dataclass(frozen=True)
class Moments:
    """`sums[k][l]` adds up view k's coordinates over the objects that view l has."""

    products: Mapping[tuple[int, int], Array]
    sums: Sequence[Array]
    counts: Array

    def without(self, part: "Moments") -> "Moments":
        products = {pair: block - part.products[pair] for pair, block in self.products.items()}
        sums = [mine - theirs for mine, theirs in zip(self.sums, part.sums, strict=True)]
        return Moments(products, sums, self.counts - part.counts)

    def covariance(self) -> Covariance:
        counts = self.counts.tolist()
        means = [sums[k] / max(counts[k][k], 1) for k, sums in enumerate(self.sums)]

        def centred(k: int, j: int) -> Array:
            left = np.stack([self.sums[k][j] - counts[k][j] * means[k], means[k]])
            right = np.stack([means[j], self.sums[j][k]])
            return np.asarray(self.products[k, j] - left.T @ right)

        return Covariance({pair: centred(*pair) for pair in self.products}, means, self.counts)


def measure_moments(objects: Objects) -> Moments:
    views, turns = objects.coordinates, objects.turns
    every = combinations_with_replacement(range(len(views)), 2)
    pairs = [(k, j) for k, j in every if k != j or k not in turns]
    pairs.sort(key=lambda pair: -views[pair[0]].shape[1] * views[pair[1]].shape[1])
    crossed, sums = _add_up(objects, pairs)

    def turned(pair: tuple[int, int]) -> Array:
        return objects.turned(pair[1], objects.turned(pair[0], crossed[pair]).T)

    products = dict(zip(pairs, parallel_map(turned, pairs), strict=True))
    products |= {(k, k): np.diag(turn.squares.astype(views[k].dtype)) for k, turn in turns.items()}
    present = objects.present.astype(np.float64)
    counts = (present @ present.T).astype(np.int64)
    return Moments(products, [objects.turned(k, own) for k, own in enumerate(sums)], counts)


def _add_up(
    objects: Objects, pairs: Sequence[tuple[int, int]]
) -> tuple[dict[tuple[int, int], Array], list[Array]]:
    """Products and sums before turning. Centring a block at a time saves a copy of the input."""
    views, dtype = objects.coordinates, objects.coordinates[0].dtype
    crossed = {(k, j): np.zeros((views[j].shape[1], views[k].shape[1]), dtype) for k, j in pairs}
    sums = [np.zeros((len(views), view.shape[1]), dtype) for view in views]

    def add(block: slice) -> None:
        parts = [objects.centred(view, block) for view in range(len(views))]

        def cross(pair: tuple[int, int]) -> None:
            crossed[pair] += parts[pair[1]].T @ parts[pair[0]]

        parallel_map(cross, pairs)
        for own, part in zip(sums, parts, strict=True):
            own += objects.present[:, block].astype(dtype) @ part

    for block in blocks(len(views[0]), _BLOCK_ROWS if objects.turns else len(views[0])):
        add(block)
    return crossed, sums
