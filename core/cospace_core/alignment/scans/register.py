"""Finds the pose of one point set on another from local geometry, and fits it precisely."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cospace_core.alignment.scans.clouds import Cloud, Scan
from cospace_core.alignment.scans.consensus import PutativeMatches
from cospace_core.alignment.scans.descriptors import (
    MOST_MATCHES,
    neighbor_distances,
    pair_histograms,
    putative_matches,
)
from cospace_core.alignment.scans.evidence import Overlap, overlap_of
from cospace_core.alignment.scans.icp import icp
from cospace_core.alignment.scans.similarity import Similarity
from cospace_core.numerics.arrays import Array

# Descriptors forgive a scale that is a fifth off, and the consensus only a twentieth. So a
# surface's guessed scale, which a partial overlap biases, is tried at these multiples.
_SCALE_SLACK = 0.2
_MULTIPLES = (1.0, 0.92, 1.08, 0.85, 1.17)
# Sets whose radii differ by more than this are not taken to be in the same units.
_SAME_UNITS = 5.0
# How many poses are settled for each guess of the scale, and how many are returned.
_TRIED, _KEPT = 12, 4
# In radii: poses that move the source less than this apart are the same one.
_DISTINCT = 0.2
# A symmetric object fits its mirror image as well, so a mirror must beat the scores' noise.
_MIRROR_HANDICAP = 0.8
# Any pose bears out about this many matches.
_CHANCE_SUPPORT = 10
# Bare walls bear out this share of the matches that lie on them, and a true pose over twice that.
_BARE = 0.1
# From this agreement on, nothing of one scan cuts through the other.
_NO_CONFLICT = 0.9
# A pose of a surface with this score and this lead is clearly right, so no other scale is tried.
_FOUND, _CLEAR_LEAD = 0.05, 1.0


@dataclass(frozen=True)
class Candidate:
    """On surfaces, `support` counts the matches of descriptors that the pose bears out."""

    pose: Similarity
    overlap: Overlap
    support: int = 0

    @property
    def contact(self) -> float:
        return self.overlap.score * (_MIRROR_HANDICAP if self.pose.mirrored else 1)

    @property
    def merit(self) -> float:
        return float(self.contact * np.sqrt(self.support + _CHANCE_SUPPORT))

    def lead(self, other: "Candidate") -> float:
        """The log of how many times better it is, in contact and in support alike.

        A room turned about lays more wall on wall than its true pose does, but no furniture. The
        true pose may not be among the rivals, so one with conflicts must also beat bare walls.
        Descriptors cannot see handedness, so they do not speak for a mirror image.
        """
        rival = other.support if self.pose.mirrored or not other.pose.mirrored else 0
        if self.overlap.agreement < _NO_CONFLICT:
            rival = max(rival, int(_BARE * MOST_MATCHES * np.mean(self.overlap.shares)))
        by_support = (self.support + _CHANCE_SUPPORT) / (rival + _CHANCE_SUPPORT)
        return float(np.log(min((self.contact + 1e-9) / (other.contact + 1e-9), by_support)))

    def is_clear_of(self, other: "Candidate") -> bool:
        return self.overlap.score > _FOUND and self.lead(other) > _CLEAR_LEAD


class Registration:
    """Two sets of (n, d) points. `scaled` and `mirror` say what a pose may do.

    `surface` is whether both lie on surfaces. If not, they are taken to hold the same items, and
    are fitted point to point, which does not suit two samples of one solid distribution.

    >>> rng = np.random.default_rng(0)
    >>> atoms = rng.normal(size=(200, 3))
    >>> half = 2 * atoms[atoms[:, 0] > 0][:, [1, 2, 0]]
    >>> scans = Registration(atoms, half, rng, scaled=True, mirror=False)
    >>> found = scans.refine(scans.search()[0].pose)
    >>> round(found.pose.factor, 6), found.overlap.shares[1]
    (2.0, 1.0)
    """

    def __init__(
        self, source: Array, target: Array, rng: np.random.Generator, *, scaled: bool, mirror: bool
    ) -> None:
        self.source, self.target = Scan.of(source, rng), Scan.of(target, rng)
        self.surface = self.source.surface and self.target.surface
        self._scaled, self._mirror = scaled, mirror
        self._icp = partial(icp, surface=self.surface, scaled=scaled)
        self._grids: dict[int, tuple[Cloud, Cloud, float]] = {}

    def search(self, starts: Sequence[Similarity] = ()) -> list[Candidate]:
        """The best pose, roughly fitted, and then its closest rivals. `starts` compete too."""
        settled, matches = list(map(self._settled, starts)), []
        for factor, guessed in self._factors():
            matches.append(self._matches(factor))
            multiples = _MULTIPLES if guessed and self.surface else (1.0,)
            found = [
                it for m in multiples for it in matches[-1].poses(m * factor, guessed, self._mirror)
            ]
            poses = [pose for _, pose in sorted(found, key=lambda one: -one[0])]
            settled += [self._settled(poses[at]) for at in self._distinct(poses, _TRIED)]
            ranked = self._ranked(settled, matches if self.surface else [])
            if self.surface and len(ranked) > 1 and ranked[0].is_clear_of(ranked[1]):
                break
        return ranked[:_KEPT]

    def _ranked(self, found: list[Candidate], matches: list[PutativeMatches]) -> list[Candidate]:
        def supported(one: Candidate) -> Candidate:
            return replace(
                one, support=max((it.inliers(one.pose).sum() for it in matches), default=0)
            )

        found = sorted(map(supported, found), key=lambda one: -one.merit)
        found = [found[at] for at in self._distinct([one.pose for one in found], len(found))]
        return found[:1] + sorted(found[1:], key=lambda one: found[0].lead(one) * self.surface)

    def refine(self, pose: Similarity) -> Candidate:
        """The precise fit, from a pose that is within some 15 degrees."""
        source, target, cell = self._clouds(pose.factor)
        pose = self._icp(source, target, pose, width=2 * cell, rounds=30, most=2000)
        if self.surface:
            fine = self.source.fine, self.target.fine
            pose = self._icp(*fine, pose, width=cell / 3, rounds=12, most=8000)
        return Candidate(pose, self.overlap(pose))

    def overlap(self, pose: Similarity, most: int = 3000) -> Overlap:
        """The evidence for a pose, from `most` points a side."""
        source, target, cell = self._clouds(pose.factor)
        return overlap_of(source, target, pose, cell, self.surface, most)

    def _settled(self, pose: Similarity) -> Candidate:
        source, target, cell = self._clouds(pose.factor)
        pose = self._icp(source, target, pose, width=cell, rounds=10, most=400)
        return Candidate(pose, self.overlap(pose, 1000))

    def _clouds(self, factor: float) -> tuple[Cloud, Cloud, float]:
        """Both sides at one resolution under this scale, and that resolution in target units."""
        source, target = self.source, self.target
        if not self.surface:
            return source.fine, target.fine, min(factor * source.fine.spacing, target.fine.spacing)
        step = round(np.log(factor) / _SCALE_SLACK)
        if step not in self._grids:
            cell = max(factor * source.cell, target.cell)
            self._grids[step] = source.thinned(cell / factor), target.thinned(cell), cell
        return self._grids[step]

    def _factors(self) -> Iterator[tuple[float, bool]]:
        """Scales to try, and whether each is a guess: equal units, spacings, and spreads."""
        spread = self.target.coarse.radius / self.source.coarse.radius
        spacing = self.target.cell / self.source.cell
        if not self._scaled or 1 / _SAME_UNITS < spread < _SAME_UNITS:
            yield 1.0, False
        if self._scaled:
            yield spacing, True
            if abs(np.log(spread / spacing)) > _SCALE_SLACK / (1 if self.surface else 5):
                yield spread, True

    def _matches(self, factor: float) -> PutativeMatches:
        source, target, cell = self._clouds(factor)
        count = min(len(source.points), len(target.points))
        describe = pair_histograms if self.surface else partial(neighbor_distances, count=count)
        rows, columns = putative_matches(describe(source, cell / factor), describe(target, cell)).T
        tolerance = cell if self.surface else cell / 2
        return PutativeMatches(source.points[rows], target.points[columns], tolerance)

    def _distinct(self, poses: Sequence[Similarity], most: int) -> list[int]:
        """The places of the first `most` poses that repeat no earlier one."""
        points, kept = self.source.coarse.points[:50], list[int]()
        for at, pose in enumerate(poses):
            apart = _DISTINCT * pose.factor * self.source.coarse.radius
            if not any(pose.distance(poses[other], points) < apart for other in kept):
                kept.append(at)
            if len(kept) == most:
                break
        return kept
