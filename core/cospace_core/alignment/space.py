"""The coordinates in which a search looks for an orthogonal map.

Both sides are turned to their principal axes, so that the leading few are a coarse view of the
whole. A `Preconditioning` then removes one kind of difference between them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cospace_core.alignment.moments import scatter, third_moments
from cospace_core.alignment.problem import Constraints, Estimate, Problem
from cospace_core.alignment.procrustes import fit_to_pairs, nearest_rotation
from cospace_core.alignment.samples import Sample, Samples, evenly_by_radius
from cospace_core.alignment.spacing import representatives
from cospace_core.numerics.arrays import (
    Array,
    participation_ratio,
    squared_lengths,
    thinned,
    unit_rows,
)
from cospace_core.numerics.clustering import k_means
from cospace_core.numerics.index import closest
from cospace_core.numerics.parallel import parallel_map
from cospace_core.numerics.products import projected
from cospace_core.transport.problem import Marginals

_MOST_AXES = 768
# A dense plan on this many rows takes a few hundredths of a second.
EVALUATION_ROWS = 2000
# Enough centres to tell basins apart, and few enough to anneal hundreds of maps at once.
_CORESET_ROWS = 96
# Variances that fall by this factor from one axis to the next have reached a floor of noise.
_NOISE_GAP = 30.0


@dataclass(frozen=True)
class Preconditioning:
    """Each axis is divided by its variance to the power `whitening`, and maps are compared on the
    leading `axes`. If `spherical`, rows are scaled to length 1 before and after."""

    whitening: float
    axes: int
    spherical: bool = False

    @property
    def is_white(self) -> bool:
        """Whether every axis has variance 1, so that their order says nothing."""
        return self.whitening == 0.5


@dataclass(frozen=True, eq=False)
class Basis:
    """A sample's principal axes, `vectors` (d, rank), and its `variances` along them."""

    sample: Sample
    variances: Array
    vectors: Array

    @property
    def rank(self) -> int:
        return len(self.variances)


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """Both sides under one preconditioning. `anchors` holds known pairs of `Sample.rows`."""

    source: Basis
    target: Basis
    preconditioning: Preconditioning
    constraints: Constraints
    anchors: tuple[Array, Array]

    @classmethod
    def of(
        cls,
        samples: Samples,
        preconditioning: Preconditioning,
        constraints: Constraints,
        anchors: Array,
    ) -> "SearchSpace":
        """`anchors` (k, 2) holds input rows."""
        if preconditioning.spherical:
            constraints = replace(constraints, factor=None)  # Directions have no size to fix.
        pairs = thinned(anchors, EVALUATION_ROWS)
        known = samples[0].rows_at(pairs[:, 0]), samples[1].rows_at(pairs[:, 1])
        return cls(
            *_bases(samples, preconditioning, constraints), preconditioning, constraints, known
        )

    @property
    def samples(self) -> Samples:
        return self.source.sample, self.target.sample

    @property
    def rank(self) -> int:
        return min(self.source.rank, self.target.rank)

    def projection(self, basis: Basis, count: int) -> Array:
        """(d, count): from `Sample.rows` to the leading axes, at a mean squared length of 1."""
        variances = basis.variances[:count]
        scaling = variances**-self.preconditioning.whitening
        if self.constraints.factor is None:
            scaling /= np.sqrt(variances @ scaling**2)
        return np.asarray(basis.vectors[:, :count] * scaling)

    def place(self, x: Array, y: Array, axes: tuple[int, int] | None = None) -> tuple[Array, Array]:
        """Rows like `Sample.rows`, on each side's leading axes: by default, those of `whole`."""

        def one_side(basis: Basis, rows: Array, count: int) -> Array:
            matrix, spherical = self.projection(basis, count), self.preconditioning.spherical
            return projected(rows, matrix, None, spherical).astype(np.float32, copy=False)

        p, q = axes or self.whole.axes
        return one_side(self.source, x, p), one_side(self.target, y, q)

    def problem(self, count: int) -> Problem:
        """Both samples, on at most `count` leading axes."""
        bases = self.source, self.target
        shared = min(count, self.rank)
        p, q = (basis.rank if self.preconditioning.is_white else shared for basis in bases)
        source, target = self.samples
        return Problem(
            *self.place(source.rows, target.rows, (p, q)),
            Marginals(source.weights, target.weights, self.constraints.shares),
            self.place(*self.anchors, (p, q)),
            self.constraints,
            oriented=p == q == len(self.source.vectors) == len(self.target.vectors),
            spherical=self.preconditioning.spherical,
        )

    def estimate_from(self, x: Array, y: Array, initializer: str = "given") -> Estimate:
        """The map that takes each row of x nearest to the same row of y, both like `Sample.rows`.

        Any map enters the solver this way, as some rows and their images.
        """
        problem, (x, y) = self.whole, self.place(x, y)
        blank = nearest_rotation(problem, x.T @ y, initializer)
        return fit_to_pairs(replace(problem, anchors=(x[:0], y[:0])), blank, x, y, np.ones(len(x)))

    def images(self, estimate: Estimate, x: Array) -> Array:
        """Where an estimate takes rows like the source's, as rows like the target's."""
        p, q = estimate.matrix.shape
        moved = estimate.move(x @ self.projection(self.source, p))
        return np.asarray(moved @ np.linalg.pinv(self.projection(self.target, q)))

    @cached_property
    def whole(self) -> Problem:
        """Both samples, on the axes where maps are compared."""
        return self.problem(self.preconditioning.axes)

    @cached_property
    def directions(self) -> float:
        """Over how many equal axes the narrower side of `whole` seems to spread."""
        return min(participation_ratio(self.whole.x), participation_ratio(self.whole.y))

    @cached_property
    def distinct_rows(self) -> tuple[Array, Array]:
        """One row of `whole` for each group of copies and near copies."""
        rows, columns = parallel_map(representatives, (self.whole.x, self.whole.y))
        return rows, columns

    @cached_property
    def distinct(self) -> Problem:
        """`whole`, with each row's weight given to the nearest of `distinct_rows`."""
        whole, weights = self.whole, []
        sides = zip((whole.x, whole.y), self.samples, self.distinct_rows, strict=True)
        for points, sample, kept in sides:
            copies = np.delete(np.arange(len(points)), kept)
            homes = closest(points[copies], points[kept], 1)[:, 0] if len(copies) else copies
            weights.append(
                sample.weights[kept] + np.bincount(homes, sample.weights[copies], len(kept))
            )
        marginals = Marginals(weights[0], weights[1], self.constraints.shares)
        return replace(whole.subset(*self.distinct_rows), marginals=marginals)

    @cached_property
    def evaluation_rows(self) -> tuple[Array, Array]:
        """The rows of `distinct` that make up `evaluation`."""
        rows, columns = (
            evenly_by_radius(squared_lengths(sample.rows)[kept], EVALUATION_ROWS)
            for sample, kept in zip(self.samples, self.distinct_rows, strict=True)
        )
        return rows, columns

    @cached_property
    def evaluation(self) -> Problem:
        return self.distinct.subset(*self.evaluation_rows)

    @cached_property
    def coreset(self) -> Problem:
        """`evaluation`, summed up in weighted cluster centres."""
        full = self.evaluation
        (x, a), (y, b) = _centres(full.x, full.marginals.a), _centres(full.y, full.marginals.b)
        return replace(full, x=x, y=y, marginals=Marginals(a, b, self.constraints.shares))

    @cached_property
    def third_moments(self) -> tuple[Array, Array]:
        whole = self.whole
        return third_moments(whole.x, whole.marginals.a), third_moments(whole.y, whole.marginals.b)


@dataclass(frozen=True)
class Stage:
    """An `estimate` in a `space`, and the `rows` of both samples that it lays over each other."""

    space: SearchSpace
    estimate: Estimate
    rows: tuple[Array, Array]
    overlay: tuple[Array, Array]


def _centres(points: Array, weights: Array) -> tuple[Array, Array]:
    if len(points) <= _CORESET_ROWS:
        return points, weights
    seeds = np.linspace(0, len(points) - 1, _CORESET_ROWS).astype(np.int64)
    centres, masses = k_means(points, weights, points[seeds], 4)
    return centres, masses / masses.sum()


def _bases(
    samples: Samples, preconditioning: Preconditioning, constraints: Constraints
) -> tuple[Basis, Basis]:
    covariances = [
        scatter(unit_rows(it.rows) if preconditioning.spherical else it.rows, it.weights)
        for it in samples
    ]
    if constraints.shared_features:
        vectors = _spectrum(covariances[0] + covariances[1], samples[0], preconditioning)[1]
        first, second = (
            Basis(sample, np.einsum("ij,ij->j", vectors, own @ vectors).clip(1e-9), vectors)
            for sample, own in zip(samples, covariances, strict=True)
        )
        return first, second
    first, second = parallel_map(
        lambda at: Basis(samples[at], *_spectrum(covariances[at], samples[at], preconditioning)),
        (0, 1),
    )
    return first, second


def _spectrum(
    covariance: Array, sample: Sample, preconditioning: Preconditioning
) -> tuple[Array, Array]:
    variances, vectors = np.linalg.eigh(covariance.astype(sample.rows.dtype))
    variances, vectors = variances[::-1].astype(float), vectors[:, ::-1].astype(float)
    # With every basis right-handed, a map between two of them mirrors only if the input's does.
    vectors[:, -1] *= np.linalg.slogdet(vectors).sign
    rank = min(int((variances > sample.rounding * variances[0]).sum()), _MOST_AXES)
    if preconditioning.is_white and rank > 3:
        # Whitening would raise a floor of noise to the size of the signal.
        gaps = variances[1 : rank - 1] / variances[2:rank]
        rank = int(gaps.argmax()) + 2 if gaps.max() > _NOISE_GAP else rank
    return np.maximum(variances[: max(rank, 1)], 1e-30), vectors[:, : max(rank, 1)]
