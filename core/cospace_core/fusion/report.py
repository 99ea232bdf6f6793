"""What an embedding reports beside its arrays."""

from typing import Literal, TypeAlias

from pydantic import Field

from cospace_core.schema import Quality, Report

HeldOut: TypeAlias = Literal["rows", "blocks", "groups"]


class EmbeddingSettings(Report):
    """The settings that were used, whether given or chosen."""

    mds_dimension: int
    regularization: float
    weighting: float


class ViewReport(Report):
    rows: int
    training_rows: int
    missing_objects: int = Field(description="Objects that only other views have.")
    unpaired_rows: int = Field(description="Rows that no other view has; left out of training.")
    missing_share: float = Field(default=0, description="The share of its values that are missing.")
    unit_input: bool
    mds_dimension: int
    spectrum: list[float] = Field(description="The leading MDS eigenvalues, in the view's units.")
    negative_share: float = Field(
        description="Negative eigenvalues' share of the whole spectrum; 0 for Euclidean data."
    )
    fidelity_error: float
    heldout_foscttm: float | None = Field(description="Against the mean of the other views.")
    gain: float | None = Field(
        description="How much this view, joining the mean of the others, helps to find held-out "
        "objects from one more view, in mean reciprocal rank. Needs three views."
    )


class EmbeddingReport(Report):
    dimension: int
    unit_input: bool = Field(description="True if it is for every view; see `views`.")
    unit_embedding: bool
    quality: Quality
    correlations: list[float] = Field(
        description="For each axis, the mean correlation over pairs of views, on training rows."
    )
    heldout_correlations: list[float] = Field(
        description="The same on rows that a fit has not seen; empty if there are too few rows."
    )
    fidelity_error: float = Field(
        description="Mean squared change of within-view dissimilarities, at a mean square of 1."
    )
    commensurability_error: float = Field(
        description="Mean squared distance between an object's views, on the same scale."
    )
    objects: int
    training_objects: int
    held_out: HeldOut = Field(
        default="rows",
        description="What the folds were made of: random rows, blocks of rows, or groups.",
    )
    settings: EmbeddingSettings
    views: dict[str, ViewReport]
    notes: list[str] = Field(default=[], description="Where the input changed what was asked.")
