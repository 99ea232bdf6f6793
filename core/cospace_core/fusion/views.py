"""One view of the objects, as the user gave it."""

from dataclasses import dataclass

from cospace_core.fusion.options import ViewOptions
from cospace_core.table import Table

# Other metrics place rows by their distances to this many training rows, so no n x n matrix.
LANDMARKS = 2000


@dataclass(frozen=True)
class View:
    table: Table
    options: ViewOptions

    @property
    def name(self) -> str:
        return self.options.name

    @property
    def place(self) -> str:
        """How an error message names the view."""
        return f"View {self.name!r}"

    @property
    def is_linear(self) -> bool:
        """Whether its MDS is a PCA of its rows."""
        linear_metric = self.options.metric in (None, "euclidean", "cosine")
        return self.options.kind == "features" and linear_metric
