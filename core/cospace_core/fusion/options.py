"""What a user may set for an embedding."""

from pydantic import Field, StrictInt, StrictStr

from cospace_core.schema import Options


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
