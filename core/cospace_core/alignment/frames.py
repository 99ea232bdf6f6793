"""The coordinates in which a search looks for a rotation.

Both sides are turned to their principal axes, so that the leading few are a coarse view of the
whole. Each kind of frame removes one kind of difference between the sides:

- `shape` keeps distances, and only evens out size;
- `whitened` gives every axis variance 1, which turns any linear map into a rotation;
- `sphere` keeps directions and whitens a little, as suits learned embeddings.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from cospace_core.alignment.moments import scatter
from cospace_core.alignment.sides import Side, evenly_by_radius
from cospace_core.numerics.arrays import Array, squared_lengths, thinned, unit_rows
from cospace_core.numerics.clustering import k_means
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.transport.problem import Marginals

FrameKind = Literal["shape", "whitened", "sphere"]

_MOST_AXES = 768
_BENCH_AXES = {"shape": 24, "whitened": 48, "sphere": 64}
_BENCH_ROWS = 2000
_SKETCH_ROWS = 96
_VALUES_A_BLOCK = 1 << 20
_WHITENING = {"shape": 0.0, "whitened": 0.5, "sphere": 0.125}
_NOISE_GAP = 30.0


@dataclass(frozen=True)
class Rules:
    """What the user has settled. `factor` is the fixed size of the source over the target's."""

    shares: tuple[float, float] = (1.0, 1.0)
    factor: float | None = None
    allow_reflection: bool = True
    shared_features: bool = False


@dataclass(frozen=True)
class Level:
    """Two weighted sets to be laid over each other, and the known pairs in the same axes.

    In an `oriented` level, a map with a negative determinant mirrors the input.
    """

    x: Array
    y: Array
    marginals: Marginals
    anchors: tuple[Array, Array]
    rules: Rules
    oriented: bool
    spherical: bool

    def subset(self, rows: Array, columns: Array) -> "Level":
        a, b = self.marginals.a[rows], self.marginals.b[columns]
        marginals = Marginals(a / a.sum(), b / b.sum(), self.marginals.shares)
        return replace(self, x=self.x[rows], y=self.y[columns], marginals=marginals)

    def batch(self, count: int, rng: np.random.Generator) -> "Level":
        return self.subset(*(rng.permutation(len(side))[:count] for side in (self.x, self.y)))

    @property
    def axes(self) -> tuple[int, int]:
        return self.x.shape[1], self.y.shape[1]


@dataclass(frozen=True, eq=False)
class Axes:
    """One side in a frame."""

    side: Side
    kind: FrameKind
    variances: Array
    vectors: Array
    keeps_size: bool

    def place(self, rows: Array, count: int) -> Array:
        """Rows of the side, on the first `count` axes, at a mean squared length of about 1."""
        variances = self.variances[:count]
        scaling = variances ** -_WHITENING[self.kind]
        if self.kind != "shape" or not self.keeps_size:
            scaling /= np.sqrt(variances @ scaling**2)
        matrix = (self.vectors[:, :count] * scaling).astype(np.float32)

        def place_block(block: slice) -> Array:
            placed: Array = rows[block] @ matrix
            return unit_rows(placed) if self.kind == "sphere" else placed

        parts = blocks(max(len(rows), 1), _VALUES_A_BLOCK // len(matrix))
        return np.concatenate(parallel_map(place_block, parts))

    @property
    def rank(self) -> int:
        return len(self.variances)


class Frame:
    """Both sides in one kind of coordinates, with the views of them that a search shares."""

    def __init__(
        self, kind: FrameKind, source: Side, target: Side, anchors: Array, rules: Rules
    ) -> None:
        # Directions have no size to fix.
        self.kind, self.rules = kind, replace(rules, factor=None) if kind == "sphere" else rules
        self.source, self.target = _principal_axes(kind, source, target, rules)
        self.anchor_rows = anchors = thinned(anchors, _BENCH_ROWS)
        self._anchors = source.rows_at(anchors[:, 0]), target.rows_at(anchors[:, 1])
        self.rank = min(self.source.rank, self.target.rank)

    def level(self, count: int | tuple[int, int]) -> Level:
        """The whole sample on its leading axes."""
        counts = count if isinstance(count, tuple) else (min(count, self.rank),) * 2
        sides = self.source, self.target
        x, y = self.place(self.source.side.rows, self.target.side.rows, counts)
        weights = Marginals(self.source.side.weights, self.target.side.weights, self.rules.shares)
        oriented = all(
            n == len(axes.vectors) == self.rank for axes, n in zip(sides, counts, strict=True)
        )
        return Level(
            x,
            y,
            weights,
            self.place(*self._anchors, counts),
            self.rules,
            oriented,
            self.kind == "sphere",
        )

    def place(
        self, x: Array, y: Array, counts: tuple[int, int] | None = None
    ) -> tuple[Array, Array]:
        """Rows of each side on its leading axes: by default, on those of `whole`."""
        counts = counts or self.whole.axes
        return self.source.place(x, counts[0]), self.target.place(y, counts[1])

    @cached_property
    def whole(self) -> Level:
        """The whole sample on the axes where poses are judged.

        After whitening, the order of axes says nothing, so a side with more keeps them all.
        """
        most = _BENCH_AXES[self.kind]
        if self.kind == "whitened":
            return self.level((self.source.rank, self.target.rank))
        return self.level(most)

    @cached_property
    def bench_rows(self) -> tuple[Array, Array]:
        rows, columns = (
            evenly_by_radius(squared_lengths(axes.side.rows), _BENCH_ROWS)
            for axes in (self.source, self.target)
        )
        return rows, columns

    @cached_property
    def bench(self) -> Level:
        return self.whole.subset(*self.bench_rows)

    @cached_property
    def sketch(self) -> Level:
        """About a hundred weighted centres a side: enough to tell basins apart, at little cost."""
        bench = self.bench
        (x, a), (y, b) = _summary(bench.x, bench.marginals.a), _summary(bench.y, bench.marginals.b)
        return replace(bench, x=x, y=y, marginals=Marginals(a, b, self.rules.shares))


def _summary(points: Array, weights: Array) -> tuple[Array, Array]:
    if len(points) <= _SKETCH_ROWS:
        return points, weights
    seeds = np.linspace(0, len(points) - 1, _SKETCH_ROWS).astype(np.int64)
    centres, masses = k_means(points, weights, points[seeds], 4)
    return centres, masses / masses.sum()


def _covariance(side: Side, kind: FrameKind) -> Array:
    return scatter(unit_rows(side.rows) if kind == "sphere" else side.rows, side.weights)


def _principal_axes(kind: FrameKind, source: Side, target: Side, rules: Rules) -> tuple[Axes, Axes]:
    covariances = [_covariance(source, kind), _covariance(target, kind)]
    fixed = rules.factor is not None
    if rules.shared_features:
        _, vectors = _spectrum(covariances[0] + covariances[1], kind)
        own = [np.maximum(np.einsum("ij,ij->j", vectors, c @ vectors), 1e-9) for c in covariances]
        return Axes(source, kind, own[0], vectors, fixed), Axes(
            target, kind, own[1], vectors, fixed
        )
    first, second = parallel_map(lambda matrix: _spectrum(matrix, kind), covariances)
    return Axes(source, kind, *first, fixed), Axes(target, kind, *second, fixed)


def _spectrum(matrix: Array, kind: FrameKind) -> tuple[Array, Array]:
    variances, vectors = np.linalg.eigh(matrix)
    variances, vectors = variances[::-1], vectors[:, ::-1].copy()
    # With every basis right-handed, a map between two of them mirrors only if the input's does.
    vectors[:, -1] *= np.linalg.slogdet(vectors).sign
    rank = min(int((variances > 1e-6 * variances[0]).sum()), _MOST_AXES)
    if kind == "whitened" and rank > 3:
        # Whitening would raise a floor of noise to the size of the signal.
        gaps = variances[1 : rank - 1] / variances[2:rank]
        rank = int(gaps.argmax()) + 2 if gaps.max() > _NOISE_GAP else rank
    return np.maximum(variances[: max(rank, 1)], 1e-30), vectors[:, : max(rank, 1)]
