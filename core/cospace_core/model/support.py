"""Whether another view has anything like a row.

A row's distance to that view's nearest row is compared with the view's own spacing, as in
nearest-neighbour outlier detection (Ramaswamy, Rastogi and Shim, SIGMOD 2000). In many dimensions
all distances are much alike, and that finds only what lies far off. So `Support` also asks whether
that view's rows ever choose the row's neighbourhood as their nearest.
"""

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.neighbors import Screen, nearest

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
# A neighbourhood is shunned if the other view chooses it this much less often than its own does.
_SHUNNED = 0.17
# Clusters that the map leaves side by side are shunned too, so support holds within this many
# spacings, and within this share of the spread.
_BESIDE, _BESIDE_A_SPREAD = 0.55, 0.4
# A type that is merely rare in the other view is shunned too, but chosen more often than this. Its
# neighbourhood is widened to hold a row that is this many times rarer, up to a tenth of the view.
_NEVER, _RARER = 0.008, 100
# Fewer rows than this make too few choices to show what they avoid.
_FEWEST_CHOOSERS = 30


def spacing(rows: Array) -> float:
    """How far a row of this view (n, d) usually is from the edge of its own neighbourhood."""
    sample = _sample(rows)
    radii = np.sqrt(-nearest(sample, sample, _neighbors(sample) + 1).scores[:, -1])
    # Many copies of one row, such as all zeros, say nothing about the spacing of the others.
    return float(np.quantile(radii[radii > 0], _QUANTILE)) if radii.any() else 0.0


def spread(rows: Array) -> float:
    """The size of a view, which a wild row cannot change: near its root mean square radius."""
    sample = _sample(rows).astype(float)
    return float(np.quantile(np.linalg.norm(sample - sample[::-1], axis=1), 0.6) / np.sqrt(2))


def support(distances: Array, other_spacing: float) -> Array:
    """From 0 to 1, for rows that lie at these distances from the other view's nearest row.

    `1 / (1 + (distance / (1.25 * other_spacing))^8)`. Below 0.5, that view has nothing like it.

    >>> line = np.arange(100.0)[:, None]
    >>> support(np.array([0.5, 50.0]), spacing(line)).round(2)
    array([1., 0.])
    """
    return _below(distances, _EDGE * other_spacing)


class Support:
    """Judges rows of the view that `own` (m, d) is from, fitted or new, against `other` (n, d).

    A row has no support beyond the `reach` of `other`, by default its spacing. Nor has it if its
    neighbourhood is shunned, and the nearest row of `other` lies outside that neighbourhood.

    >>> rng = np.random.default_rng(0)
    >>> own, other = rng.normal(size=(2, 300, 100))
    >>> own[:100, 0] += 10
    >>> distances = np.sqrt(-nearest(own, other, 1).scores[:, 0])
    >>> held = Support(own, other).of(own, distances) >= 0.5
    >>> int(held[:100].sum()), int(held[100:].sum())
    (0, 200)
    """

    def __init__(self, own: Array, other: Array, reach: float | None = None) -> None:
        self._reach = spacing(other) if reach is None else reach
        self._landmarks: Screen | None = None
        if min(len(own), len(other)) < _FEWEST_CHOOSERS:
            return
        landmarks, choosers = _sample(own), _sample(other)
        self._beside = max(_BESIDE * self._reach, _BESIDE_A_SPREAD * spread(other))
        screen, self._k = Screen(landmarks), _neighbors(landmarks) + 1
        rank = _RARER * len(landmarks) // len(other)
        self._rank = int(np.clip(rank, _FEWEST_NEIGHBORS, len(landmarks) // 10))
        around = screen.nearest(landmarks, self._k).indices
        # Hubs are chosen by all, so the view's own choices are what the other's are set against.
        self._choices = [
            np.bincount(chosen.ravel(), minlength=len(landmarks)) / len(chosen)
            for chosen in (screen.nearest(choosers, self._k).indices, around)
        ]
        if self._demand(around).min() < _SHUNNED:
            self._landmarks = screen

    def of(self, rows: Array, distances: Array) -> Array:
        """From 0 to 1, for `rows` (k, d) at these distances from the nearest row of `other`."""
        values = support(distances, self._reach)
        if self._landmarks is None:
            return values
        if (asked := np.flatnonzero(distances > self._beside / 2)).size:
            around = self._landmarks.nearest(rows[asked], max(self._k, self._rank))
            demand, radii = self._demand(around.indices[:, : self._k]), np.sqrt(-around.scores)
            near, wide = radii[:, : self._k].mean(axis=1), radii[:, self._rank - 1]
            radius = np.maximum(np.maximum(near, wide * (demand > _NEVER)), self._beside)
            held = np.maximum(1 - _below(demand, _SHUNNED), _below(distances[asked], radius))
            values[asked] = np.minimum(values[asked], held)
        return values

    def _demand(self, neighborhoods: Array) -> Array:
        by_other, by_own = (counts[neighborhoods].sum(axis=1) for counts in self._choices)
        return np.asarray(by_other / np.maximum(by_own, 1e-9))


def _sample(rows: Array) -> Array:
    return rows[np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLE), False)]


def _neighbors(sample: Array) -> int:
    return min(_NEIGHBORS, max(_FEWEST_NEIGHBORS, len(sample) // 10))


def _below(values: Array, edge: Array | float) -> Array:
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        ratios = np.where(values > 0, values / edge, 0)
        return np.asarray(1 / (1 + ratios**_STEEPNESS))
