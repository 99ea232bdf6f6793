"""The search for sets of few columns that may overlap only in part.

Transport places whole sets, and misses a pose once a quarter of one has no counterpart. Local
descriptors do not, so `scans` proposes poses from those.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.samples import Samples
from cospace_core.alignment.scans.clouds import MOST_POINTS
from cospace_core.alignment.scans.register import Candidate, Registration
from cospace_core.alignment.scans.similarity import Similarity, fit_similarity
from cospace_core.alignment.search.multistart import measure
from cospace_core.alignment.search.result import RunnerUp, SearchResult
from cospace_core.alignment.search.scorer import Scorer
from cospace_core.alignment.space import SearchSpace
from cospace_core.alignment.spacing import probes
from cospace_core.numerics.arrays import Array, dense

# Fewer points than this show no surface.
_FEWEST_ON_A_SURFACE = 400
# Past three columns a k-d tree is slow, and past these the search no longer sees every axis.
_MOST_ROWS_OF_A_TABLE, _MOST_COLUMNS = 3000, 24
# Under these scores of contact, on surfaces and between items, a pose is not worth having.
_TOUCHING, _LANDING = 0.02, 0.1
# An anchor that misses by more than this, squared and over the spread, rules a pose out.
_MISSED = 0.05


def applies(samples: Samples, options: AlignmentOptions) -> bool:
    (rows, width), (others, other_width) = (sample.rows.shape for sample in samples)
    few = width <= 3 or (width <= _MOST_COLUMNS and max(rows, others) <= _MOST_ROWS_OF_A_TABLE)
    general = options.map == "linear" or options.whitening is not None or options.beta
    return few and 1 < width == other_width and samples[0].normalize == "none" and not general


def may_be_surfaces(samples: Samples) -> bool:
    return all(len(it.mean) <= 3 and len(it.rows) >= _FEWEST_ON_A_SURFACE for it in samples)


class LocalGeometry:
    """Proposes poses as estimates of a `space` that keeps distances."""

    def __init__(self, space: SearchSpace, options: AlignmentOptions) -> None:
        self._space, self._mirror = space, options.allow_reflection
        self._points = [dense(it.values[it.index]).astype(float) for it in space.samples]
        rng, scaled = np.random.default_rng(options.seed), options.map != "rigid"
        self._scans = Registration(
            self._points[0], self._points[1], rng, scaled=scaled, mirror=self._mirror
        )
        self.on_surfaces = self._scans.surface and space.whole.oriented

    def surfaces(self, starts: Sequence[Estimate] = ()) -> SearchResult | None:
        """The final pose, by point-to-plane ICP, if the surfaces touch anywhere."""
        if not (found := self._search(starts)):
            return None
        best, final = found[0], self._scans.refine(found[0].pose)
        if final.overlap.score < _TOUCHING:
            return None
        scorer = Scorer(self._space)
        chosen = scorer.score(self._estimate(final.pose))
        runners_up = []
        # Of the rivals that are far behind, only the first counts, for the margin.
        for other in found[1:2] + [it for it in found[2:] if not best.is_clear_of(it)]:
            rival = scorer.score(self._estimate(other.pose))
            apart = scorer.disagreement(chosen, rival)
            runners_up.append(RunnerUp(rival.estimate, best.lead(other), apart))
        measures = replace(measure(scorer, chosen), contact=final.overlap.score)
        return SearchResult(self._space, chosen.estimate, measures, tuple(runners_up), final=True)

    def items(self, starts: Sequence[Estimate]) -> list[Estimate]:
        """Poses under which many points land on points."""
        # Larger sets are sampled, and two samples of the same items have few in common.
        if max(map(len, self._points)) > MOST_POINTS:
            return []
        found = (self._scans.refine(it.pose) for it in self._search(starts))
        return [self._estimate(it.pose) for it in found if it.overlap.score >= _LANDING]

    def _search(self, starts: Sequence[Estimate]) -> list[Candidate]:
        x, y = self._space.whole.anchors

        def fits_anchors(found: Candidate) -> bool:
            return not len(x) or np.median(self._estimate(found.pose).residuals(x, y)) < _MISSED

        return list(filter(fits_anchors, self._scans.search([self._pose(it) for it in starts])))

    def _estimate(self, pose: Similarity) -> Estimate:
        (source, target), points = self._space.samples, probes(self._points[0])
        rows, images = source.like_rows(points), target.like_rows(pose.apply(points))
        return self._space.estimate_from(rows, images, "local geometry")

    def _pose(self, estimate: Estimate) -> Similarity:
        (source, target), points = self._space.samples, probes(self._points[0])
        images: Array = self._space.images(estimate, source.like_rows(points))
        factor = 1.0 if self._space.constraints.factor else None
        weights, mirrored = np.ones(len(points)), None if self._mirror else False
        return fit_similarity(
            points, images / target.scaling + target.mean, weights, factor, mirrored
        )
