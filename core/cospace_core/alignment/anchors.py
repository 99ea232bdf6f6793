"""How known pairs are weighed and held out."""

import numpy as np

from cospace_core.numerics.arrays import Array, participation_ratio

# A known pair counts as this many rows of the coupling.
_ROWS_AN_ANCHOR = 8.0
# From here a fifth of the anchors is enough for a test, and 500 are plenty.
FEWEST_TO_HOLD_OUT = 100
_MOST_HELD_OUT = 500
# This many anchors a column fix a linear map.
FIXING_ANCHORS = 2
# Columns past this many hold too little variance to need anchors of their own.
WIDEST_FOR_ANCHORS = 512
# An anchor is doubted once its squared residual is this many times the usual one,
_OUTLYING = 4.0
# or this far on the way to a random pair's, which is 2. Under the last it is never doubted.
_WIDEST_EXCESS, _NEGLIGIBLE = 0.8, 0.02


def anchor_weights(residuals: Array, points: Array, rows: int) -> Array:
    """Each anchor's mass beside a coupling of mass 1 between `rows` rows."""
    trust = anchor_trust(residuals, points)
    return np.asarray(_ROWS_AN_ANCHOR / max(rows, FEWEST_TO_HOLD_OUT) * trust)


def anchor_trust(residuals: Array, points: Array) -> Array:
    """From 1 to 0 for each squared residual (..., k), in a space of unit spread with these points.

    An anchor that misses by far more than the others fades out, unless it is still closer than
    99% of random pairs are. That quantile is Wilson and Hilferty's, for a chi-square.
    """
    usual = np.quantile(residuals, 0.4, axis=-1, keepdims=True, method="lower")
    variance = 2 / (9 * participation_ratio(points))
    rare = 2 * (1 - variance - 2.33 * variance**0.5) ** 3
    limit = np.minimum(_OUTLYING * usual, usual + _WIDEST_EXCESS).clip(rare) + _NEGLIGIBLE
    return np.asarray(1 / (1 + np.minimum(residuals / limit, 100) ** 8))


def hold_out(pairs: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Split anchors into those to learn from and those to test on, whole source rows at a time."""
    sources = np.unique(pairs[:, 0])
    if len(sources) < FEWEST_TO_HOLD_OUT:
        return pairs, pairs[:0]
    chosen = rng.permutation(sources)[: min(len(sources) // 5, _MOST_HELD_OUT)]
    heldout = np.isin(pairs[:, 0], chosen)
    return pairs[~heldout], pairs[heldout]


def are_plentiful(count: int, *columns: int) -> bool:
    """Whether so many anchors alone fix a linear map, which makes this the paired problem."""
    return count >= max(FIXING_ANCHORS * min(*columns, WIDEST_FOR_ANCHORS), FEWEST_TO_HOLD_OUT)
