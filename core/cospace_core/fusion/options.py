"""What a user may set for an embedding, and for each of its views."""

from typing import Literal

from pydantic import Field, StrictInt, StrictStr

from cospace_core.data.names import VIEW_NAME, Metric
from cospace_core.schema import Options


class ViewOptions(Options):
    name: str = Field(pattern=VIEW_NAME, description="Letters, digits, `_` and `-`.")
    kind: Literal["features", "dissimilarities", "graph"] = "features"
    metric: Metric | None = Field(
        None, description="How rows of features are compared. Euclidean when absent."
    )
    graph_format: Literal["adjacency", "edges"] | None = Field(
        None, description="When absent, a square matrix is an adjacency matrix."
    )
    edge_weights: Literal["lengths", "affinities", "ignore"] | None = Field(
        None, description="What weights mean; an affinity w is a length 1/w. Needed if they differ."
    )
    hop_cap: float | None = Field(
        None, gt=0, le=1e12, strict=True, description="Longer paths count as 1.5 times this."
    )


class EmbeddingOptions(Options):
    dimension: int | None = Field(
        None, ge=1, le=65_536, strict=True, description="Size of the common space."
    )
    mds_dimension: int | None = Field(
        None, ge=1, le=65_536, strict=True, description="Most MDS axes that a view keeps."
    )
    regularization: float | None = Field(
        None,
        ge=0,
        le=1,
        strict=True,
        description="Shrinkage of each view's covariance to its mean eigenvalue. 0 is plain CCA.",
    )
    weighting: float | None = Field(
        None, ge=0, le=8, strict=True, description="Scales axes by this power of their strength."
    )
    unit_embedding: bool | None = Field(
        None, strict=True, description="Whether rows of the embedding are scaled to length 1."
    )
    train_rows: list[StrictInt | StrictStr] | None = Field(
        None, description="Ids, or row numbers of the first view, that learn the relation."
    )
    seed: int = Field(0, ge=0, lt=2**32, strict=True, description="Fixes every random choice.")
