"""The one rule that decides whether an alignment of features can be trusted.

`python -m benchmarks.wide.refit` fits its thresholds, and scores them on families of data that
their fit did not see.
"""

from dataclasses import dataclass
from enum import Enum

from cospace_core.alignment.anchors import FIXING_ANCHORS
from cospace_core.alignment.spacing import FEWEST_DIRECTIONS
from cospace_core.schema import Verdict

# A partner is near if it lies in this share of its side: the nearest twentieth.
NEAR_SHARE = 0.05
# Held-out anchors show a relation if under this share of rows lie closer than their partners, and
# confirm the map if few enough are missed: a wrong map, by definition, misses 15%.
_RELATED_RANK, _MOST_MISSED, _WRONG_SHARE = 0.2, 0.1, 0.15
# Fewer anchors than this could agree by chance.
FEWEST_ANCHORS = 10
# Past half, the iteration has left its start, anchors are mostly wrong, or a fit mostly explained.
_MOSTLY = 0.5
# Under this Chamfer ratio the sets are copies, which no number of free parameters explains.
_COPIES = 1e-4
# Bending does not land this share of the rows on rows, unless they are the same items.
_LANDED = 0.3
# A shift of over this share of the spread, along the rows, gives them other neighbours.
_FAR_MOVE = 0.2
# Shared features lie close up to this k-NN distance ratio.
_CLOSE = 1.5
# Two samples of one set have a mixing of 1, within this much sampling error.
_FULLY_MIXED = 0.9


@dataclass(frozen=True)
class Evidence:
    """What was measured, or None where it does not apply. `search.result` defines those not here.

    axes, directions: on how many axes the search measured, and over how many the rows spread.
    rows_a_direction: distinct rows over the directions that they spread in, for the poorer side.
    margin: by how many standard errors the map beats the best other that the search found.
    drift: how far the final pairing has left the search's, from 0 to 1.
    stranded: on the better side, the share of rows that have support, but whose nearest twentieth
        holds next to nothing of the other side under the final map.
    landed: after a flexible map has bent, the mean confidence of the better side.
    anchors, anchors_a_column: how many the fit saw, and that over the narrower side's columns.
    anchor_rank: the share of rows closer than an anchor's partner. Chance gives 0.5.
    heldout_missed: of the held-out anchors, the share whose partner is not in the nearest
        twentieth. Where there are any, `anchor_rank` is theirs too.
    rejected: the share of anchors that the final map contradicts.
    """

    chamfer: float
    null_chamfer: float
    z_score: float
    explained: float
    knn_ratio: float
    axes: int
    rows_a_direction: float
    margin: float | None = None
    directions: float = 2.0
    drift: float = 0.0
    stranded: float = 0.0
    landed: float | None = None
    move: float | None = None
    mixing: float | None = None
    worst_mixing: float | None = None
    contact: float | None = None
    anchors: int = 0
    anchors_a_column: float = 0.0
    anchor_rank: float = 0.5
    heldout_missed: float | None = None
    rejected: float = 0.0


@dataclass(frozen=True)
class Thresholds:
    """The fitted numbers, each named after the evidence that it bounds.

    Those that begin with `related` part `unreliable` from `ambiguous`. Those that begin with
    `sample` apply where rows have only neighbours on the other side, and not the same items.
    Strength is the z-score plus the margin, or twice the z-score if there is no runner-up.
    """

    related_z_score: float = 3.0
    related_explained: float = 0.425
    related_knn_ratio: float = 1.65
    rows_a_direction: float = 1.5
    chamfer: float = 0.6
    margin: float = 4.0
    sample_explained: float = 0.85
    sample_margin: float = 10.5
    sample_z_score: float = 15.0
    sample_strength: float = 48.0
    sample_directions: float = 8.0
    sample_knn_ratio: float = 1.15
    mixing: float = 0.55
    anchor_rank: float = 0.09
    contact: float = 0.03
    contact_margin: float = 0.4


FITTED = Thresholds()


class Finding(Enum):
    """A verdict, and why it is that."""

    CONFIRMED = "reliable", "held-out anchors find their partners"
    PINNED = "reliable", "anchors fix the map"
    MIXED = "reliable", "shared features mix"
    TOUCHING = "reliable", "the surfaces lie on each other"
    SAME_ITEMS = "reliable", "rows land on rows"
    COINCIDE = "reliable", "the sets fill the same places"
    RIVALLED = "ambiguous", "another map fits as well"
    LOOSE = "ambiguous", "right only with equal make-up"
    THIN = "ambiguous", "too little data to rule out a map that is wrong in part"
    APART = "ambiguous", "shared features do not mix"
    STRANDED = "ambiguous", "a dense part lies beside its counterpart"
    CONTRADICTED = "ambiguous", "the anchors disagree with the data"
    REFUTED = "unreliable", "held-out anchors do not find their partners"
    COLLAPSED = "unreliable", "the iteration lost the pairing"
    TOO_FEW = "unreliable", "too few rows"
    UNRELATED = "unreliable", "no better than chance"

    @property
    def verdict(self) -> Verdict:
        return self.value[0]


def judge(evidence: Evidence, bounds: Thresholds = FITTED) -> Finding:
    """Held-out anchors outrank all else. Without them a map must beat chance, lead, and be close.

    >>> judge(Evidence(0.01, 3.0, 40.0, 5.0, 0.9, axes=3, rows_a_direction=30, margin=0.2))
    <Finding.RIVALLED: ('ambiguous', 'another map fits as well')>
    """
    if evidence.heldout_missed is not None:
        finding = _by_heldout(evidence, evidence.heldout_missed)
    elif evidence.mixing is not None:
        finding = _by_mixing(evidence, evidence.mixing, bounds)
    elif _has_few_rows(evidence, bounds):
        finding = Finding.TOO_FEW
    else:
        finding = _by_shape(evidence, bounds)
    untested = evidence.heldout_missed is None and finding.verdict != "unreliable"
    if untested and evidence.drift > _MOSTLY:
        return Finding.COLLAPSED
    contradicted = finding.verdict == "reliable" and evidence.rejected >= _MOSTLY
    return Finding.CONTRADICTED if contradicted else finding


def needed_margin(evidence: Evidence, bounds: Thresholds = FITTED) -> float:
    """Less where the sets pass for two samples of one, since then their make-up is the same."""
    if evidence.contact is not None:
        return bounds.contact_margin
    alike = _is_plain(evidence, bounds) and evidence.explained >= bounds.sample_explained
    return bounds.margin if alike or evidence.chamfer <= bounds.chamfer else bounds.sample_margin


def _is_plain(evidence: Evidence, bounds: Thresholds) -> bool:
    """Whether the margin tells the whole story.

    In many directions a map with a few clusters swapped can lead all that were found. Two samples
    of a shape can agree on a pose that is still too far off. Anchors vote for the map that was
    fitted to them, unless the data leaves them only a tie to break.
    """
    if evidence.directions > bounds.sample_directions or evidence.margin is None:
        return False
    return evidence.explained >= bounds.sample_explained if evidence.anchors else evidence.axes > 3


def _has_few_rows(evidence: Evidence, bounds: Thresholds) -> bool:
    return evidence.rows_a_direction < bounds.rows_a_direction and evidence.chamfer > _COPIES


def _by_heldout(evidence: Evidence, missed: float) -> Finding:
    if evidence.anchor_rank >= _RELATED_RANK:
        return Finding.REFUTED
    # With plenty of anchors the map is the best that there is, however many rows it misses.
    plenty = evidence.anchors_a_column >= FIXING_ANCHORS
    return Finding.CONFIRMED if plenty or missed <= _MOST_MISSED else Finding.THIN


def _by_mixing(evidence: Evidence, mixing: float, bounds: Thresholds) -> Finding:
    if mixing < bounds.mixing or evidence.knn_ratio > _CLOSE:
        return Finding.APART
    if evidence.explained >= _MOSTLY and evidence.z_score >= 2 * bounds.related_z_score:
        return Finding.MIXED
    # Unless the whole structure agrees, mixing can mislead. Few rows mix with anything, any cloud
    # does after a long shift, and a broad one does with a part of itself.
    if _has_few_rows(evidence, bounds):
        return Finding.THIN
    whole = evidence.worst_mixing is None or evidence.worst_mixing >= _FULLY_MIXED
    return Finding.MIXED if whole and (evidence.move or 0) <= _FAR_MOVE else Finding.LOOSE


def _by_shape(evidence: Evidence, bounds: Thresholds) -> Finding:
    agree = evidence.anchors >= FEWEST_ANCHORS and evidence.anchor_rank <= bounds.anchor_rank
    if agree and evidence.anchors_a_column >= FIXING_ANCHORS:
        return Finding.PINNED
    rivalled = evidence.margin is not None and evidence.margin < needed_margin(evidence, bounds)
    if rivalled:
        finding = Finding.RIVALLED
    elif evidence.contact is not None:
        finding = Finding.TOUCHING
    elif evidence.chamfer <= bounds.chamfer:
        finding = Finding.SAME_ITEMS
    else:
        finding = _as_samples(evidence, bounds)
    if finding is not Finding.COINCIDE and not _is_related(evidence, rivalled, bounds):
        return Finding.THIN if agree else Finding.UNRELATED
    fits = finding in (Finding.SAME_ITEMS, Finding.COINCIDE)
    return Finding.STRANDED if fits and evidence.stranded >= _WRONG_SHARE else finding


def _as_samples(evidence: Evidence, bounds: Thresholds) -> Finding:
    # Shared features that mix only when turned may as well be other kinds of row.
    if evidence.knn_ratio > bounds.sample_knn_ratio or evidence.move is not None:
        return Finding.LOOSE
    if evidence.directions < FEWEST_DIRECTIONS:
        return Finding.THIN
    if _is_plain(evidence, bounds):
        return Finding.COINCIDE if evidence.z_score >= bounds.sample_z_score else Finding.THIN
    strength = evidence.z_score + (evidence.z_score if evidence.margin is None else evidence.margin)
    return Finding.COINCIDE if strength >= bounds.sample_strength else Finding.THIN


def _is_related(evidence: Evidence, rivalled: bool, bounds: Thresholds) -> bool:
    if evidence.contact is not None:
        return evidence.contact >= bounds.contact
    if evidence.landed is not None and evidence.landed >= _LANDED:
        return True
    # A map that stands out shows a relation by that, so it need explain only half as much.
    explains = evidence.explained >= bounds.related_explained / (1 if rivalled else 2)
    near = evidence.chamfer <= bounds.chamfer or evidence.knn_ratio <= bounds.related_knn_ratio
    return evidence.z_score >= bounds.related_z_score and explains and near
