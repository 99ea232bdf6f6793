"""Whether another view has anything like a row.

A row's distance to that view's nearest row is compared with the view's own spacing, as in
nearest-neighbour outlier detection (Ramaswamy, Rastogi and Shim, SIGMOD 2000).
"""

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.neighbors import nearest

# A neighbourhood is 20 rows of a sample of 1,000. As a share of the view, it does not shrink when
# the view is large, and near copies of a row do not fill it.
_SAMPLE = 1000
_NEIGHBORS = 20
# A view of few rows uses a tenth of them, and at least this many.
_FEWEST_NEIGHBORS = 3
# The loose parts of a view set the spacing, but not its outliers.
_QUANTILE = 0.75
# In batches of cells and in text embeddings, nearly all rows with a counterpart lie within this
# many spacings. Support falls from 0.9 to 0.1 between 0.95 and 1.65 spacings.
_EDGE = 1.25
_STEEPNESS = 8


def spacing(rows: Array) -> float:
    """How far a row of this view (n, d) usually is from the edge of its own neighbourhood."""
    sample = rows[np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLE), False)]
    k = min(_NEIGHBORS, max(_FEWEST_NEIGHBORS, len(sample) // 10))
    radii = np.sqrt(-nearest(sample, sample, k + 1).scores[:, -1])
    # Many copies of one row, such as all zeros, say nothing about the spacing of the others.
    return float(np.quantile(radii[radii > 0], _QUANTILE)) if radii.any() else 0.0


def support(distances: Array, other_spacing: float) -> Array:
    """From 0 to 1, for rows that lie at these distances from the other view's nearest row.

    `1 / (1 + (distance / (1.25 * other_spacing))^8)`. Below 0.5, that view has nothing like it.

    >>> line = np.arange(100.0)[:, None]
    >>> support(np.array([0.5, 50.0]), spacing(line)).round(2)
    array([1., 0.])
    """
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        ratios = np.where(distances > 0, distances / (_EDGE * other_spacing), 0)
        return np.asarray(1 / (1 + ratios**_STEEPNESS))
