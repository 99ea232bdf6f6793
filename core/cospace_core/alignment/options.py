"""What a user may set for an alignment."""

from typing import Annotated, Literal

from pydantic import Field

from cospace_core.schema import Options

Normalization = Literal["none", "unit", "standard", "log"]
Share = Annotated[float, Field(ge=0.05, le=1, strict=True)]


class AlignmentOptions(Options):
    dimension: int | None = Field(
        None, ge=1, le=65_536, strict=True, description="Size of the common space."
    )
    map: Literal["auto", "rigid", "similarity", "linear", "flexible"] = Field(
        "auto",
        description="`rigid` and `similarity` keep shapes; `linear` is the general map, and "
        "`flexible` adds a smooth correction.",
    )
    allow_reflection: bool = Field(
        True, strict=True, description="Whether the map may mirror. A rotation wins a tie."
    )
    normalize: Literal["auto", Normalization] = Field(
        "auto",
        description="`unit`: raw rows to length 1. `standard`: columns to variance 1. `log`: "
        "counts to a fixed total, then log1p.",
    )
    shared_features: bool = Field(
        False, strict=True, description="Columns mean the same on both sides."
    )
    anchor_ids: bool = Field(
        False, strict=True, description="Take rows with the same id on both sides as anchors."
    )
    overlap: Share | tuple[Share, Share] | None = Field(
        None,
        description="The share of each side that has a counterpart, or [source, target]. "
        "Estimated when absent.",
    )
    beta: float | None = Field(
        None, ge=0, le=1e6, strict=True, description="Weight of the term that keeps neighbours."
    )
    epsilon: float | None = Field(
        None, ge=1e-4, le=100, strict=True, description="Entropy weight, over the mean cost."
    )
    whitening: float | None = Field(
        None, ge=0, le=1, strict=True, description="0 is the paper's constraint; 1 is CCA."
    )
    max_iter: int | None = Field(
        None, ge=1, le=10_000, strict=True, description="Most rounds of the final iteration."
    )
    tol: float | None = Field(
        None, ge=0, le=1, strict=True, description="The relative change in cost that ends it."
    )
    effort: Literal["fast", "auto", "thorough"] = Field("auto", description="How long to search.")
    seed: int = Field(0, ge=0, lt=2**32, strict=True, description="Fixes every random choice.")

    @property
    def shares(self) -> tuple[float, float]:
        """The share of each side that the coupling must place."""
        return self.overlap if isinstance(self.overlap, tuple) else (self.overlap or 1.0,) * 2

    @property
    def keeps_shapes(self) -> bool:
        return self.map in ("rigid", "similarity")
