"""Measures poses on equal terms, without labels."""

from dataclasses import dataclass, replace

import numpy as np

from cospace_core.alignment.frames import Frame, Level
from cospace_core.alignment.moments import relative_cost
from cospace_core.alignment.poses import Pose, refine
from cospace_core.alignment.spacing import (
    distances_to,
    distinct_rows,
    gaps_to,
    probes,
    spacing_of,
    trimmed,
)
from cospace_core.numerics.arrays import Array, squared_lengths, thinned, unit_rows
from cospace_core.numerics.index import Index
from cospace_core.transport.dense import sinkhorn

_PROBES = 1000
_NEIGHBORHOOD = 30
# Rows that land within this share of the gap between neighbours have met their own partners.
TIGHT = 0.25


@dataclass(frozen=True, eq=False)
class Nearness:
    """Squared distances to the other side's nearest row, over the spacing of that side's own rows.

    `closeness` is their mean over the rows that must have a counterpart: near 0 for the same items,
    and 1 for a second sample. `error` is its relative standard error. `logs` has every probe's.
    """

    logs: Array
    closeness: float
    error: float


@dataclass(frozen=True, eq=False)
class Fit:
    """A pose with its measurements. Arrays run over the bench's rows, source then target."""

    pose: Pose
    score: float
    transport_cost: float
    potentials: tuple[Array, Array]
    near: Nearness
    anchor_misses: Array


class Judge:
    """`probes` are the rows of each side that are measured, and `spacing` is the target's and then
    the source's. Poses differ where they put a row more than `reach` apart, squared."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.bench = frame, frame.bench
        self.probes = [
            thinned(rows[distinct_rows(points)], _PROBES)
            for rows, points in zip(frame.bench_rows, (self.bench.x, self.bench.y), strict=True)
        ]
        self.targets = Index(frame.whole.y)
        spacing = spacing_of(self.bench.y)
        self.blur = float(np.clip(0.3 * spacing.gap, 0.02, 0.12))
        # A heavy tail holds most of the spread, and the rest must not count as one spot.
        usual = np.median(squared_lengths(self.bench.y - np.median(self.bench.y, axis=0)))
        self._bulk = min(2 * float(usual), 1)
        self.reach = max(0.8 * spacing.nearest, 0.05 * self._bulk)
        self.spacing = spacing_of(frame.whole.y).nearest, spacing_of(frame.whole.x).nearest

    def distances(self, pose: Pose, twin: Level | None = None) -> list[Array]:
        """From each side's probes to the other's nearest row, squared, over that side's spacing."""
        level, targets = (self.frame.whole, self.targets) if twin is None else (twin, twin.y)
        moved = pose.move(level.x)
        size = float(squared_lengths(pose.matrix).sum()) / min(level.axes)
        # A projection packs the rows closer than they were.
        own = spacing_of(moved).nearest if level.axes[0] > level.axes[1] else self.spacing[1] * size
        pairs = (moved[self.probes[0]], targets), (level.y[self.probes[1]], moved)
        return [
            gaps_to(*pair) / max(spacing, 1e-12)
            for pair, spacing in zip(pairs, (self.spacing[0], own), strict=True)
        ]

    def near(self, pose: Pose, twin: Level | None = None) -> Nearness:
        capped, counted = [], []
        for distances, share in zip(
            self.distances(pose, twin), self.bench.marginals.shares, strict=True
        ):
            counted.append(trimmed(distances, share))
            capped.append(np.minimum(distances, counted[-1].max()))
        closeness = float(np.mean([distances.mean() for distances in counted])) + 1e-9
        error = np.sqrt(sum(distances.var() / len(distances) for distances in counted) / 2)
        return Nearness(np.log(np.concatenate(capped) + 3e-3), closeness, float(error / closeness))

    def looseness(self, pose: Pose) -> float:
        """How much further a row's neighbours are in the other set than in its own."""
        sets, ratios = (pose.move(self.bench.x), self.bench.y), []
        for own, other, share in zip(sets, sets[::-1], self.bench.marginals.shares, strict=True):
            k = int(np.clip(len(other) // 10, 1, _NEIGHBORHOOD))
            across = np.sort(distances_to(probes(own), other, k)[1].mean(axis=1))
            within = np.sort(distances_to(probes(other), other, k + 1)[1].sum(axis=1) / k)
            far, near = (
                values[: max(1, round(share * len(values)))].mean() for values in (across, within)
            )
            ratios.append(far / max(near, 1e-9))
        return float(np.mean(ratios))

    def is_exact(self, pose: Pose) -> bool:
        """Whether most rows land on a row of the other side."""
        whole = self.frame.whole
        rows = thinned(self.probes[0], 32)
        distances = gaps_to(pose.move(whole.x[rows]), self.targets)
        return bool(np.median(distances) < TIGHT / 10 * self.spacing[0])

    def assess(self, pose: Pose) -> Fit:
        bench = self.bench
        moved = pose.move(bench.x)
        plan = sinkhorn(moved, bench.y, bench.marginals, self.blur, tol=5e-3, sweeps=40)
        near, cost = self.near(pose), relative_cost(moved, bench.y, plan.mass)
        misses = pose.guidance_misses(bench)
        misses = misses / (misses + 2 * cost + 0.05)
        potentials = plan.row_potential[: len(moved)], plan.potential[: len(bench.y)]
        score = np.log(cost + 1e-3) + near.logs.mean() + pose.handicap(bench)
        score += misses.sum() / np.sqrt(max(len(misses), 1)) * 1.5
        return Fit(pose, float(score), cost, potentials, near, misses)

    def lead(self, best: Fit, other: Fit) -> float:
        """By how many standard errors `best` fits better than `other`."""
        masses, variance = self.bench.marginals, 0.0
        for ours, theirs, weights in zip(
            best.potentials, other.potentials, (masses.a, masses.b), strict=True
        ):
            change = theirs - ours
            variance += weights**2 @ (change - weights @ change) ** 2
        gain = other.transport_cost - best.transport_cost
        by_transport = gain / np.sqrt(variance / min(masses.shares) ** 2 + 1e-6)
        change = other.near.logs - best.near.logs
        # Each pair of neighbours is seen from both sides, which halves the count.
        by_neighbors = change.mean() / np.sqrt(2 * (change.var() + 1e-3) / len(change))
        votes = other.anchor_misses - best.anchor_misses
        by_anchors = 10 * votes.sum() / np.sqrt(max(len(votes), 1))
        by_samples = (by_transport + by_neighbors) / np.sqrt(2)
        if best.near.closeness < TIGHT:
            # The same items are no sample of each other, so the transport's error does not apply.
            by_samples = max(by_samples, by_neighbors)
        if best.near.closeness < TIGHT / 10:
            # However few the rows, an exact fit is no accident of sampling.
            sharper = (other.near.closeness + 1e-4) / (best.near.closeness + 1e-4)
            by_samples = max(by_samples, 2 * np.log(sharper))
        return float(by_samples + by_anchors)

    def apart(self, first: Pose, second: Pose) -> Array:
        """The squared distance between where two poses put each bench row."""
        return squared_lengths(first.move(self.bench.x) - second.move(self.bench.x))

    def disagreement(self, best: Fit, other: Fit) -> float:
        """The share of rows that two poses send further apart than the better one's own error."""
        reach = max(self.reach, 0.8 * best.transport_cost * self._bulk)
        return float(self.bench.marginals.a @ (self.apart(best.pose, other.pose) > reach))

    def near_twin(self, pose: Pose) -> Nearness:
        """How close the source gets to a Gaussian with the target's covariance, after fitting."""
        whole, rng = self.frame.whole, np.random.default_rng(0)
        noise = rng.standard_normal(whole.y.shape, np.float32)
        if noise.shape[1] < len(noise) <= _PROBES:
            # A small sample's covariance strays, which would make the twin too easy to beat.
            noise = np.linalg.qr(noise - noise.mean(axis=0)).Q * np.float32(np.sqrt(len(noise)))
        noise *= whole.y.std(axis=0)
        twin = replace(whole, y=unit_rows(noise) if self.frame.kind == "sphere" else noise)
        [fitted] = refine(twin.subset(*self.frame.bench_rows), [pose], [self.blur] * 6)
        return self.near(fitted, twin)
