"""What an alignment reports beside its arrays."""

from typing import Literal

from pydantic import Field

from cospace_core.alignment.migration.report import MigrationReport
from cospace_core.data.table import Id
from cospace_core.schema import Quality, Report, Verdict

WIDEST_ROTATION_IN_JSON = 512


class Superposition(Report):
    """`factor * source @ rotation.T + translation` lies on the target."""

    rotation: list[list[float]] | None = Field(
        description=f"Past {WIDEST_ROTATION_IN_JSON} columns, only the array of this name has it."
    )
    translation: list[float]
    factor: float
    rmsd: float = Field(
        description="The root mean square distance of pairs, in the target's units."
    )
    rmsd_over: Literal["ids", "matches"] = Field(
        "matches", description="Its pairs: all anchors under `anchor_ids`, or else the matches."
    )
    rmsd_pairs: int | None = Field(None, description="How many pairs that is.")
    mirrored: bool


class Settings(Report):
    """The settings that were used, whether given or chosen."""

    map: Literal["rigid", "similarity", "linear", "flexible", "nodes"]
    normalize: Literal["none", "unit", "standard", "log"]
    epsilon: float
    beta: float
    whitening: float
    max_iter: int
    tol: float
    overlap: tuple[float, float] = Field(
        description="The share of each side that has a counterpart."
    )
    start: str = Field(description="The initialiser that led to this answer.")


class CouplingSummary(Report):
    entries: int
    kept_mass: float = Field(description="The share of the coupling that the triplets hold.")
    marginal_error: float
    unmatched_source: int
    unmatched_target: int


class AnchorSummary(Report):
    used: int
    skipped: int = Field(description="Pairs that name an id which is not in the data.")
    rejected: int = Field(description="Pairs that the rest of the data contradicts.")
    heldout: int
    foscttm: float | None = Field(description="The share of rows closer than the true partner.")
    precision_at_1: float | None
    neighbor_recall_at_10: float | None


class Rival(Report):
    """Another solution that fits about as well."""

    relative_cost: float = Field(description="Its cost over the cost of the answer.")
    disagreement: float = Field(description="The share of rows that it sends elsewhere.")
    source_row: int = Field(description="A row whose true partner would settle the question.")
    answer_target_row: int = Field(description="That row's partner in the answer.")
    rival_target_row: int = Field(description="That row's partner in the rival.")
    source_id: Id | None = Field(None, description="The id of `source_row`, if rows have ids.")
    answer_target_id: Id | None = None
    rival_target_id: Id | None = None


class AlignmentQuality(Quality):
    rivals: list[Rival] = Field(default=[], description="Filled where the verdict is ambiguous.")
    expected_matches: float | None = Field(
        None, description="How many rows of the first view are expected to match the same item."
    )
    views: dict[str, Verdict] | None = Field(
        None, description="Whether each set found its place among the others."
    )


class AlignmentReport(Report):
    """With more than two views, the fields on a single pair are those of the first two."""

    dimension: int
    scale: float = Field(description="Spread of the matched rows, source over target.")
    unit_input: bool
    unit_embedding: bool
    quality: AlignmentQuality
    cost: float
    history: list[float] = Field(description="The cost after each round of the final iteration.")
    converged: bool
    settings: Settings
    coupling: CouplingSummary
    superposition: Superposition | None = None
    anchors: AnchorSummary | None = None
    migration: MigrationReport | None = Field(
        None, description="For two sets of embeddings with at least 100 anchors."
    )
    notes: list[str] = Field(default=[], description="Where the input changed what was asked.")
