"""One input of a job, as the user gave it: a table, and how to read its numbers.

It imports nothing heavy, for the command line's sake.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from cospace_core.data.names import VIEW_NAME, Metric
from cospace_core.schema import Options

if TYPE_CHECKING:
    from cospace_core.data.table import Table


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
        None, description="What weights mean; an affinity w is a length 1/w."
    )
    hop_cap: float | None = Field(
        None, gt=0, le=1e12, strict=True, description="Longer paths count as 1.5 times this."
    )
    directed: bool | None = Field(
        None,
        strict=True,
        description="Whether edges have a direction. When absent, only those of an asymmetric "
        "adjacency matrix do.",
    )


@dataclass(frozen=True)
class View:
    """`features` holds a graph's node attributes, one row a node."""

    table: "Table"
    options: ViewOptions
    features: "Table | None" = None

    @property
    def name(self) -> str:
        return self.options.name

    @property
    def place(self) -> str:
        """How an error message names the view."""
        return f"View {self.name!r}"

    @property
    def is_linear(self) -> bool:
        """Whether its classical MDS is a PCA of its rows."""
        linear = (None, "euclidean", "cosine", "seuclidean", "mahalanobis")
        return self.options.kind == "features" and self.options.metric in linear
