"""What a search hands on: maps and measurements, and nothing of its own state."""

from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.space import SearchSpace


@dataclass(frozen=True)
class RunnerUp:
    """Another local optimum, which trails by `margin` standard errors.

    Between surfaces, that is the log of the ratio of contacts instead. `disagreement` is the
    share of rows that it sends elsewhere.
    """

    estimate: Estimate
    margin: float
    disagreement: float


@dataclass(frozen=True)
class Measures:
    """Distances are squared, and relative to those between a side's own rows.

    chamfer: to the other side's nearest row; near 0 for the same items, 1 for a second sample.
    null_chamfer: the same, after fitting to a Gaussian with the target's covariance.
    z_score: by how many standard errors the first beats the second.
    knn_ratio: to the other side's 30 nearest rows; 1 where both fill the same places.
    contact: for surfaces, how well they lie on each other: `scans.evidence.Overlap.score`.
    move: for shared features, how far the map moves rows along their spread, as a share of it.
    mixing: for those that need a shift at most, the share of a row's neighbours that are of the
    other side, over that share by chance.
    worst_mixing: in broad sets, that of the side which mixes less.
    """

    score: float
    chamfer: float
    null_chamfer: float
    z_score: float
    knn_ratio: float
    contact: float | None = None
    move: float | None = None
    mixing: float | None = None
    worst_mixing: float | None = None

    @property
    def explained(self) -> float:
        """How far the fit has come, from the Gaussian's Chamfer ratio (0) to a sample's (1)."""
        gained = np.log(self.null_chamfer / self.chamfer)
        # Sets that are nearly Gaussian have no way to come, so any gain would look large.
        return float(gained / max(np.log(self.null_chamfer), 0.4))


@dataclass(frozen=True)
class SearchResult:
    """`runners_up` come closest first. A `final` estimate needs no further fit."""

    space: SearchSpace
    estimate: Estimate
    measures: Measures
    runners_up: tuple[RunnerUp, ...] = ()
    final: bool = False

    @property
    def estimates(self) -> list[Estimate]:
        return [self.estimate, *(runner_up.estimate for runner_up in self.runners_up)]

    @property
    def margin(self) -> float:
        return self.runners_up[0].margin if self.runners_up else np.inf
