"""One view of the objects, as the user gave it."""

from dataclasses import dataclass

import numpy as np

from cospace_core.data.table import Table
from cospace_core.fusion.options import EmbeddingOptions, ViewOptions

# Other metrics place rows by their distances to this many training rows, so no n x n matrix.
LANDMARKS = 2000
# Unless mds_dimension is given, `VIEW.mds` stops at this size, or it would double the input.
MDS_VALUES = 1 << 21
# GCCA's cost grows with the cube of all views' axes together.
_SEARCHED_AXES = 2304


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
        linear = (None, "euclidean", "cosine", "seuclidean", "mahalanobis")
        return self.options.kind == "features" and self.options.metric in linear

    def most_axes(self, options: EmbeddingOptions, views: int, training: int) -> int:
        """How many MDS axes to compute: those asked for, or those that the search may try."""
        columns = self.table.columns
        most_rank = LANDMARKS if self.options.kind == "features" else training
        rank = min(training - 1, columns if self.is_linear else most_rank)
        if options.mds_dimension is not None or options.regularization == 0:
            return min(rank, options.mds_dimension or rank)
        if not (self.is_linear and isinstance(self.table.values, np.ndarray)):
            most = 256
        else:
            most = 1024 if columns <= 1024 else 512
        most = min(most, max(64, _SEARCHED_AXES // views))
        return min(rank, max(most, options.dimension or 0))
