"""The one rule that decides whether an alignment of features can be trusted.

`python -m benchmarks.wide.refit` fits its thresholds, and scores them on families of data that
their fit did not see.
"""

from dataclasses import dataclass
from enum import Enum

from cospace_core.schema import Verdict


@dataclass(frozen=True)
class Evidence:
    """What was measured, or None where it does not apply. `search.result` defines those not here.

    margin: by how many standard errors the map beats the best other that the search found.
    axes: on how many axes all that was measured.
    rows_a_direction: distinct rows over the directions that they spread in, for the poorer side.
    overlap: the share of rows that have support under the final map, on the better covered side.
    drift: how far the final pairing has left the search's, from 0 to 1.
    anchors_an_axis: how many anchors the fit saw, over `axes`.
    anchor_rank: the share of rows closer than an anchor's partner. Chance gives 0.5.
    heldout_rank: the same for anchors that the fit did not see.
    rejected: the share of anchors that the final map contradicts.
    """

    chamfer: float
    null_chamfer: float
    z_score: float
    explained: float
    knn_ratio: float
    axes: int
    rows_a_direction: float
    overlap: float
    margin: float | None = None
    drift: float = 0.0
    move: float | None = None
    mixing: float | None = None
    contact: float | None = None
    anchors_an_axis: float = 0.0
    anchor_rank: float | None = None
    heldout_rank: float | None = None
    rejected: float = 0.0


@dataclass(frozen=True)
class Thresholds:
    """The fitted numbers, each named after the evidence that it bounds."""

    z_score: float = 5.0
    explained: float = 0.3
    chamfer: float = 0.5
    knn_ratio: float = 1.15
    margin: float = 6.0
    margin_an_axis: float = 0.1
    rows_a_direction: float = 1.5
    mixing: float = 0.7
    anchor_rank: float = 0.15
    contact: float = 0.025
    contact_margin: float = 0.27


FITTED = Thresholds()


class Finding(Enum):
    """Why a verdict is what it is."""

    CONFIRMED = "reliable", "confirmed by held-out anchors"
    PINNED = "reliable", "fixed by anchors"
    MIXED = "reliable", "shared features mix"
    SAME_ITEMS = "reliable", "rows land on rows"
    COINCIDE = "reliable", "the sets fill the same places"
    TOUCHING = "reliable", "the surfaces lie on each other"
    RIVALLED = "ambiguous", "another map fits as well"
    LOOSE = "ambiguous", "right only with equal make-up"
    APART = "ambiguous", "shared features do not mix"
    CONTRADICTED = "ambiguous", "the anchors disagree with the data"
    REFUTED = "unreliable", "refuted by held-out anchors"
    COLLAPSED = "unreliable", "the iteration lost the pairing"
    TOO_FEW = "unreliable", "too few rows"
    UNRELATED = "unreliable", "no better than chance"

    @property
    def verdict(self) -> Verdict:
        return self.value[0]


def judge(evidence: Evidence, bounds: Thresholds = FITTED) -> Finding:
    """Known pairs outrank shapes. Without them a map must beat chance, be close, and lead."""
    if evidence.heldout_rank is not None:
        return Finding.CONFIRMED if evidence.heldout_rank < 0.2 else Finding.REFUTED
    if evidence.drift > 0.5:
        return Finding.COLLAPSED
    finding = _by_shape(evidence, bounds)
    if finding.verdict == "reliable" and evidence.rejected >= 0.5:
        return Finding.CONTRADICTED
    return finding


def _by_shape(evidence: Evidence, bounds: Thresholds) -> Finding:
    if evidence.rows_a_direction < bounds.rows_a_direction and evidence.chamfer > 1e-4:
        return Finding.TOO_FEW
    if evidence.mixing is not None:
        return Finding.MIXED if evidence.mixing >= bounds.mixing else Finding.APART
    if (
        evidence.anchors_an_axis >= max(2, 10 / evidence.axes)
        and (evidence.anchor_rank or 0) <= bounds.anchor_rank
    ):
        return Finding.PINNED
    if evidence.contact is not None:
        related = evidence.contact >= bounds.contact
    else:
        related = evidence.z_score >= bounds.z_score and evidence.explained >= bounds.explained
    if not related:
        return Finding.UNRELATED
    if evidence.margin is not None and evidence.margin < needed_margin(evidence, bounds):
        return Finding.RIVALLED
    if evidence.contact is not None:
        return Finding.TOUCHING
    if evidence.chamfer <= bounds.chamfer:
        return Finding.SAME_ITEMS
    return Finding.COINCIDE if evidence.knn_ratio <= bounds.knn_ratio else Finding.LOOSE


def needed_margin(evidence: Evidence, bounds: Thresholds = FITTED) -> float:
    if evidence.contact is not None:
        return bounds.contact_margin
    return bounds.margin + bounds.margin_an_axis * evidence.axes
