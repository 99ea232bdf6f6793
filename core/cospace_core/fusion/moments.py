"""Sums over training objects, from which any subset's covariance follows by subtraction.

An object that a view lacks counts as lying at that view's mean, so it adds nothing to its sums.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement

import numpy as np

from cospace_core.arrays import Array
from cospace_core.parallel import parallel_map


@dataclass(frozen=True)
class Objects:
    """Each view's coordinates for the same objects, with zeros where `present` is false.

    A view in `turns` has yet to be multiplied by its turn, which gives uncorrelated axes whose
    sums of squares come with it.
    """

    coordinates: Sequence[Array]
    present: Array
    turns: Mapping[int, tuple[Array, Array]] = field(default_factory=dict)

    def take(self, chosen: Array) -> "Objects":
        views = [self.turned(k, view[chosen]) for k, view in enumerate(self.coordinates)]
        return Objects(views, self.present[:, chosen])

    def turned(self, view: int, rows: Array) -> Array:
        return rows @ self.turns[view][0] if view in self.turns else rows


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
    views = objects.coordinates

    def product(pair: tuple[int, int]) -> Array:
        first, second = pair
        if first == second and first in objects.turns:
            return np.diag(objects.turns[first][1].astype(views[first].dtype))
        return objects.turned(second, objects.turned(first, views[second].T @ views[first]).T)

    pairs = list(combinations_with_replacement(range(len(views)), 2))
    pairs.sort(key=lambda pair: -views[pair[0]].shape[1] * views[pair[1]].shape[1])
    sums = [objects.turned(k, objects.present.astype(v.dtype) @ v) for k, v in enumerate(views)]
    present = objects.present.astype(np.float64)
    counts = (present @ present.T).astype(np.int64)
    return Moments(dict(zip(pairs, parallel_map(product, pairs), strict=True)), sums, counts)
