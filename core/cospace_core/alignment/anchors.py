"""How known pairs are weighed, held out and scored."""

import numpy as np

from cospace_core.alignment.checks import Anchors
from cospace_core.alignment.report import AnchorSummary
from cospace_core.numerics.arrays import Array, squared_lengths, thinned
from cospace_core.numerics.metrics import neighbor_recall, partner_ranks, precision_at
from cospace_core.numerics.neighbors import top_products

# A known pair counts as this many rows of the coupling.
_ROWS_AN_ANCHOR = 8.0
_FEWEST_TO_HOLD_OUT = 100
_MOST_HELD_OUT = 500


def anchor_weights(misses: Array, rows: int) -> Array:
    """Each anchor's mass beside a coupling of mass 1, from its squared miss.

    An anchor that misses by far more than the others, and than a tenth of the typical distance
    between rows, is taken to be wrong and fades out. `misses` may be a stack.
    """
    return np.asarray(_ROWS_AN_ANCHOR / max(rows, 100) * anchor_trust(misses))


def anchor_trust(misses: Array) -> Array:
    usual = np.quantile(misses, 0.4, axis=-1, keepdims=True, method="lower")
    limit = np.minimum(4 * usual, usual + 0.8) + 0.02
    return np.asarray(1 / (1 + np.minimum(misses / limit, 100) ** 8))


def hold_out(pairs: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Split anchors into those to learn from and those to test on, whole source rows at a time."""
    sources = np.unique(pairs[:, 0])
    if len(sources) < _FEWEST_TO_HOLD_OUT:
        return pairs, pairs[:0]
    tested = np.isin(
        pairs[:, 0], rng.permutation(sources)[: min(len(sources) // 5, _MOST_HELD_OUT)]
    )
    return pairs[~tested], pairs[tested]


def are_plentiful(pairs: Array, *columns: int) -> bool:
    """Whether the anchors alone fix a linear map, which makes this the paired problem."""
    return len(pairs) >= max(2 * min(*columns, 512), _FEWEST_TO_HOLD_OUT)


def anchor_summary(known: Anchors, tested: Array, x: Array, y: Array) -> AnchorSummary:
    """How all anchors sit in the common space, and how the held-out ones are retrieved."""
    sample = thinned(known.pairs, 50_000)
    misses = squared_lengths(x[sample[:, 0]] - y[sample[:, 1]])
    closer = precision = recall = None
    if len(tested):
        queries, partners = x[tested[:, 0]], tested[:, 1]
        closer = float(partner_ranks(queries, y, partners).mean() / (len(y) - 1))
        sources, places = np.unique(tested[:, 0], return_inverse=True)
        finds = top_products(x[sources], y, 1, -squared_lengths(y) / 2).indices
        precision = precision_at(finds, np.column_stack([places, partners]))[1]
        recall = neighbor_recall(queries, y, partners)
    return AnchorSummary(
        used=len(known.pairs) - len(tested),
        skipped=known.skipped,
        rejected=round(float((anchor_trust(misses) < 0.5).mean()) * len(known.pairs)),
        heldout=len(tested),
        foscttm=closer,
        precision_at_1=precision,
        neighbor_recall_at_10=recall,
    )
