"""Chooses the settings that the user left open, by how well held-out objects find themselves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cospace_core.fusion.gcca import Fit, fit_gcca, most_dimensions
from cospace_core.fusion.heldout import Fold, at_unit_length, heldout_correlations, match_view
from cospace_core.fusion.moments import Objects
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.fusion.verdict import CLEAR_SIGNIFICANCE
from cospace_core.fusion.views import MOST_DIMENSIONS
from cospace_core.numerics.parallel import parallel_map

_SHRINKAGES = (1e-6, 0.01, 0.1, 0.5, 0.9, 0.99)
_WEIGHTINGS = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)
# Fewer axes than this lose too much by dropping a row's length.
_UNIT_DIMENSIONS = 8
# A change must gain this much mean reciprocal rank; less is within the folds' own noise.
_WORTHWHILE = 0.002


@dataclass(frozen=True)
class Settings:
    """The names are the options'. `dimension` None keeps every axis that holds on held-out rows."""

    mds_dimension: int
    regularization: float
    weighting: float
    unit_embedding: bool
    dimension: int | None


class Selection:
    """Climbs from a sound default, one setting at a time. Folds and fits are computed once."""

    def __init__(
        self, folds: Sequence[Fold], widths: Sequence[int], objects: int, options: EmbeddingOptions
    ) -> None:
        self._folds, self._widths, self._objects = folds, widths, objects
        self._given = options.model_dump(exclude_none=True, exclude={"train_rows", "seed"})
        if options.regularization == 0:
            plain = {"mds_dimension": max(widths), "weighting": 0.0, "unit_embedding": False}
            self._given = plain | self._given
        self._fits: dict[tuple[int, float], list[Fit]] = {}
        self._scores: dict[Settings, tuple[float, float]] = {}

    def choose(self, progress: Callable[[float], None]) -> Settings:
        best = default = self._default()
        fields = ("weighting", "regularization", "mds_dimension", "dimension", "unit_embedding")
        for done, field in enumerate(fields if self._folds else ()):
            best = self._climb(best, field)
            progress(done / len(fields))
        # The best of many tries at noise looks better than noise is.
        if best != default and self._score(best)[1] < CLEAR_SIGNIFICANCE - 1:
            best = default
        return self._resolved(best)

    def embed_folds(self, settings: Settings) -> list[Objects]:
        assert settings.dimension is not None
        return [
            fold.embed(fit.leading(settings.dimension, settings.weighting))
            for fold, fit in zip(self._folds, self._fitted(settings), strict=True)
        ]

    def _default(self) -> Settings:
        crowded = 10 * max(self._widths) > self._objects
        default = Settings(max(self._widths), 0.5 if crowded else 0.01, 1.0, True, None)
        given = replace(default, **self._given)
        return replace(given, mds_dimension=min(given.mds_dimension, max(self._widths)))

    def _climb(self, best: Settings, field: str) -> Settings:
        if field in self._given:
            return best
        start = self._resolved(best) if field == "dimension" else best
        for direction in self._directions(start, field):
            for value in direction:
                if self._score(best)[0] > 1 - _WORTHWHILE:
                    return best
                candidate = replace(best, **{field: value})
                if field == "regularization":
                    # Shrinkage spreads the axes' strengths, so each has its own best weighting.
                    candidate = self._climb(candidate, "weighting")
                gain = self._score(candidate)[0] - self._score(best)[0]
                if gain > _WORTHWHILE:
                    best = candidate
                else:
                    break
            if getattr(best, field) not in (getattr(start, field), None):
                break
        return best

    def _directions(self, start: Settings, field: str) -> list[list[Any]]:
        """The values to try, nearest first, on either side of the present one."""
        value = getattr(start, field)
        if field == "unit_embedding":
            return [[not value]]
        if field in ("mds_dimension", "dimension"):
            least = self._given.get("dimension", 2) if field == "mds_dimension" else 1
            return [list(_halvings(value, least))]
        grid = _SHRINKAGES if field == "regularization" else _WEIGHTINGS
        return [[v for v in grid if v > value], [v for v in reversed(grid) if v < value]]

    def _score(self, settings: Settings) -> tuple[float, float]:
        """The mean reciprocal rank over views, and the best view's significance."""
        if settings not in self._scores:
            resolved = self._resolved(settings)
            folds = at_unit_length(self.embed_folds(resolved), resolved.unit_embedding)
            found = parallel_map(lambda view: match_view(folds, view), range(len(self._widths)))
            measures = [(m.reciprocal_rank, m.significance) for m in found if m] or [(0, 0)]
            ranks, significances = zip(*measures, strict=True)
            self._scores[settings] = float(np.mean(ranks)), max(significances)
        return self._scores[settings]

    def _resolved(self, settings: Settings) -> Settings:
        most = most_dimensions([min(width, settings.mds_dimension) for width in self._widths])
        dimension = min(settings.dimension or self._supported(settings), most)
        unit = settings.unit_embedding and dimension >= _UNIT_DIMENSIONS
        return replace(
            settings, dimension=dimension, unit_embedding=self._given.get("unit_embedding", unit)
        )

    def _supported(self, settings: Settings) -> int:
        """How many leading axes still correlate on held-out rows."""
        if not self._folds:
            return 2
        fits = self._fitted(settings)
        embedded = [fold.embed(fit) for fold, fit in zip(self._folds, fits, strict=True)]
        held_out = sum(fold.present.shape[1] for fold in embedded)
        excess = heldout_correlations(embedded) - min(0.3, 1.5 / held_out**0.5)
        return int(np.cumsum(excess).argmax()) + 1

    def _fitted(self, settings: Settings) -> list[Fit]:
        key = settings.mds_dimension, settings.regularization
        if key not in self._fits:
            count = self._given.get("dimension", MOST_DIMENSIONS)
            self._fits[key] = parallel_map(
                lambda fold: fit_gcca(fold.covariance, *key, count, exact=False), self._folds
            )
        return self._fits[key]


def _halvings(start: int, least: int) -> Iterator[int]:
    while (start := start // 2) >= least:
        yield start
