"""Measures estimates on equal terms, without labels.

With C the entropic transport cost over the spread, and r_i a row's squared distance to the other
side's nearest row over that side's spacing, the best estimate has the lowest

    log C + mean_i log r_i + 1.5 sum_k v_k / sqrt(K).

Each of the K anchors has a vote v_k against it, from 0 for a hit to 1 for a wide miss.
"""

from dataclasses import dataclass, replace

import numpy as np

from cospace_core.alignment.moments import plan_moments
from cospace_core.alignment.problem import Estimate, Problem
from cospace_core.alignment.procrustes import descend
from cospace_core.alignment.space import SearchSpace
from cospace_core.alignment.spacing import distances_to, gaps_to, probes, spacing_of, trimmed
from cospace_core.numerics.arrays import Array, squared_lengths, thinned, unit_rows
from cospace_core.numerics.index import Index
from cospace_core.transport.dense import sinkhorn

_PROBES = 1000
# Wide enough to compare densities, not single rows.
_NEIGHBORHOOD = 30
# Under this Chamfer ratio rows have met their own partners, and under a tenth of it, exactly.
TIGHT = 0.25
EXACT = TIGHT / 10
# Epsilon is this share of the gap between neighbours, within bounds that keep Sinkhorn quick.
_EPSILON_A_GAP, _EPSILONS = 0.3, (0.02, 0.12)
# One anchor's vote counts this much in the score, and as this many standard errors of margin.
_VOTE_IN_SCORE, _VOTE_IN_MARGIN = 1.5, 10.0
# Added to costs and distances, so that rounding does not rank exact fits.
_FLOOR = 1e-3
# Maps that put a row within this share of the set's spread agree on it, however dense the set.
_SAME_PLACE = 0.05
_NULL_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Chamfer:
    """Squared distances to the other side's nearest row, over the spacing of that side's own rows.

    `ratio` is their trimmed mean: near 0 for the same items, and 1 for a second sample. `error` is
    its relative standard error, and `logs` has each probe's.
    """

    ratio: float
    error: float
    logs: Array


@dataclass(frozen=True, eq=False)
class Candidate:
    """A scored estimate. Its `cost` is C, and `potentials` are that transport's dual variables."""

    estimate: Estimate
    score: float
    potentials: tuple[Array, Array]
    chamfer: Chamfer
    votes: Array


class Scorer:
    """Works on `space.distinct`, of which `probes` are the rows measured on each side."""

    def __init__(self, space: SearchSpace) -> None:
        self.space, self.problem, self.evaluation = space, space.distinct, space.evaluation
        self.probes = [thinned(rows, _PROBES) for rows in space.evaluation_rows]
        self.targets = Index(self.problem.y)
        self.spacing = spacing_of(self.problem.x).nearest, spacing_of(self.problem.y).nearest
        y = self.evaluation.y
        spacing = spacing_of(y)
        self.epsilon = float(np.clip(_EPSILON_A_GAP * spacing.gap, *_EPSILONS))
        # A heavy tail holds most of the spread, and the rest must not count as one spot.
        self._bulk = min(2 * float(np.median(squared_lengths(y - np.median(y, axis=0)))), 1)
        self.same_place = max(spacing.nearest, _SAME_PLACE * self._bulk)

    def score(self, estimate: Estimate) -> Candidate:
        problem = self.evaluation
        x, y = estimate.move(problem.x), problem.y
        plan = sinkhorn(x, y, problem.marginals, self.epsilon, tol=5e-3, iterations=40)
        cost = float(plan_moments(x, y, plan.mass).central().relative_cost(np.eye(y.shape[1])))
        chamfer, residuals = self.chamfer(estimate), estimate.residuals(*problem.anchors)
        if problem.constraints.shared_features:
            residuals = np.append(residuals, estimate.residuals(problem.x, problem.x).mean())
        votes = residuals / (residuals + 2 * cost + _SAME_PLACE)
        score = np.log(cost + _FLOOR) + chamfer.logs.mean() + estimate.penalty(problem)
        score += _VOTE_IN_SCORE * votes.sum() / np.sqrt(max(len(votes), 1))
        potentials = plan.row_potential[: len(x)], plan.potential[: len(y)]
        return Candidate(replace(estimate, cost=cost), float(score), potentials, chamfer, votes)

    def chamfer(self, estimate: Estimate, null: Problem | None = None) -> Chamfer:
        problem, targets = (self.problem, self.targets) if null is None else (null, null.y)
        moved, (p, q) = estimate.move(problem.x), problem.axes
        size = float(squared_lengths(estimate.matrix).sum()) / min(p, q)
        # A projection packs the rows closer than they were.
        own = spacing_of(moved).nearest if p > q else self.spacing[0] * size
        ratios = (
            gaps_to(moved[self.probes[0]], targets) / max(self.spacing[1], 1e-30),
            gaps_to(problem.y[self.probes[1]], moved) / max(own, 1e-30),
        )
        counted = list(map(trimmed, ratios, problem.marginals.shares))
        ratio = float(np.mean([side.mean() for side in counted])) + 1e-9
        error = np.sqrt(sum(side.var() / len(side) for side in counted) / 2) / ratio
        capped = [np.minimum(side, kept.max()) for side, kept in zip(ratios, counted, strict=True)]
        return Chamfer(ratio, float(error), np.log(np.concatenate(capped) + 3 * _FLOOR))

    def null_chamfer(self, estimate: Estimate) -> Chamfer:
        """How close the source gets to a Gaussian with the target's covariance, after fitting."""
        y = self.problem.y
        noise = np.random.default_rng(0).standard_normal(y.shape, np.float32)
        if noise.shape[1] < len(noise) <= _PROBES:
            # A small sample's covariance strays, which would make the null too easy to beat.
            noise = np.linalg.qr(noise - noise.mean(axis=0)).Q * np.float32(np.sqrt(len(noise)))
        noise *= y.std(axis=0)
        null = replace(self.problem, y=unit_rows(noise) if self.problem.spherical else noise)
        batch = null.subset(*self.probes)
        return self.chamfer(descend(batch, [estimate], [self.epsilon] * _NULL_ROUNDS)[0], null)

    def knn_ratio(self, estimate: Estimate) -> float:
        """How much further a row's neighbours are in the other set than in its own, squared."""
        problem, ratios = self.evaluation, []
        sets = estimate.move(problem.x), problem.y
        for own, other, share in zip(sets, sets[::-1], problem.marginals.shares, strict=True):
            k = int(np.clip(len(other) // 10, 1, _NEIGHBORHOOD))
            between = np.sort(distances_to(probes(own), other, k)[1].mean(axis=1))
            within = np.sort(distances_to(probes(other), other, k + 1)[1].sum(axis=1) / k)
            far, near = (it[: max(1, round(share * len(it)))].mean() for it in (between, within))
            ratios.append(far / max(near, 1e-30))
        return float(np.mean(ratios))

    def is_exact(self, estimate: Estimate) -> bool:
        """Whether most rows land on a row of the other side."""
        moved = estimate.move(self.problem.x[thinned(self.probes[0], 32)])
        return bool(np.median(gaps_to(moved, self.targets)) < EXACT * self.spacing[1])

    def margin(self, best: Candidate, other: Candidate) -> float:
        """By how many standard errors `best` fits better than `other`."""
        masses, variance = self.evaluation.marginals, 0.0
        for ours, theirs, weights in zip(
            best.potentials, other.potentials, (masses.a, masses.b), strict=True
        ):
            change = theirs - ours
            variance += weights**2 @ (change - weights @ change) ** 2
        gain = other.estimate.cost - best.estimate.cost
        by_transport = gain / np.sqrt(variance / min(masses.shares) ** 2 + _FLOOR**2)
        change = other.chamfer.logs - best.chamfer.logs
        # Each pair of neighbours is seen from both sides, which halves the count.
        by_neighbors = change.mean() / np.sqrt(2 * (change.var() + _FLOOR) / len(change))
        margin = (by_transport + by_neighbors) / np.sqrt(2)
        if best.chamfer.ratio < TIGHT:
            # The same items are no sample of each other, so the transport's error does not apply.
            margin = max(margin, by_neighbors)
        if best.chamfer.ratio < EXACT:
            # However few the rows, an exact fit is no accident of sampling.
            sharper = (other.chamfer.ratio + _FLOOR / 10) / (best.chamfer.ratio + _FLOOR / 10)
            margin = max(margin, 2 * np.log(sharper))
        votes = other.votes - best.votes
        return float(margin + _VOTE_IN_MARGIN * votes.sum() / np.sqrt(max(len(votes), 1)))

    def disagreement(self, best: Candidate, other: Candidate) -> float:
        """The share of rows that two maps send further apart than the better one's own error."""
        problem = self.evaluation
        apart = best.estimate.residuals(problem.x, other.estimate.move(problem.x))
        limit = 0.8 * max(self.same_place, best.estimate.cost * self._bulk)
        return float(problem.marginals.a @ (apart > limit))
