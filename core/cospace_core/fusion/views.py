"""How many MDS axes each view of an embedding gets."""

import numpy as np

from cospace_core.coordinates.checks import LANDMARKS
from cospace_core.data.views import View
from cospace_core.fusion.options import EmbeddingOptions

# Unless mds_dimension is given, `VIEW.mds` stops at this size, or it would double the input.
MDS_VALUES = 1 << 21
MOST_DIMENSIONS = 256
# GCCA's cost grows with the cube of all views' axes together.
_SEARCHED_AXES = 2304


def most_axes(view: View, options: EmbeddingOptions, views: int, training: int) -> int:
    """How many MDS axes to compute: those asked for, or those that the search may try."""
    columns = view.table.columns
    most_rank = LANDMARKS if view.options.kind == "features" else training
    rank = min(training - 1, columns if view.is_linear else most_rank)
    if options.mds_dimension is not None or options.regularization == 0:
        return min(rank, options.mds_dimension or rank)
    if not (view.is_linear and isinstance(view.table.values, np.ndarray)):
        most = 256
    else:
        most = 1024 if columns <= 1024 else 512
    most = min(most, max(64, _SEARCHED_AXES // views))
    return min(rank, max(most, options.dimension or 0))
