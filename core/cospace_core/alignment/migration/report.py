"""What a user will get from each way of changing from the source's model to the target's."""

from typing import Literal

from pydantic import Field

from cospace_core.schema import Report


class Recall(Report):
    """The share of the new model's own top 10 that a search finds."""

    recall: float
    error: float = Field(description="Half the width of its 95% interval.")


class MigrationReport(Report):
    """The source is taken as the old model, and the target as the new one."""

    pairs: int
    corpus_size: int = Field(description="The figures hold for an index of this many rows.")
    queries: int
    mapped_index: Recall = Field(description="New queries, in the old vectors mapped forward.")
    mapped_queries: Recall = Field(description="New queries mapped back, in the old index.")
    half_migrated: Recall = Field(description="New queries, with half of the rows re-embedded.")
    old_model: Recall = Field(description="Old queries in the old index: doing nothing.")
    mapped_share: float = Field(description="Of the hits in a half-migrated index; 0.5 is fair.")
    candidates: int = Field(description="A mapped index's top this many hold 95% of the top 10.")
    gain_from_twice_the_pairs: float = Field(description="In recall; an extrapolation.")
    gain_from_flexible: float | None = Field(
        description='In recall, of `map: "flexible"` on a sample of the pairs. Null if it was set.'
    )
    recommendation: Literal["map_index", "map_queries", "keep_old_model"]
    advice: list[str]
