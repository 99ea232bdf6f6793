"""How the known pairs sit under the final map, and how the held-out ones are retrieved."""

from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.anchors import anchor_trust
from cospace_core.alignment.assess.verdict import NEAR_SHARE
from cospace_core.alignment.correspondence import Correspondence
from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.report import AnchorSummary
from cospace_core.alignment.samples import SAMPLE_ROWS
from cospace_core.alignment.task import Task
from cospace_core.model.fitted import fit_view
from cospace_core.model.queries.evaluate import own_space_recall
from cospace_core.numerics.arrays import Array, squared_lengths, thinned
from cospace_core.numerics.metrics import partner_ranks, precision_at
from cospace_core.numerics.neighbors import nearest

_RANKED = 500


@dataclass(frozen=True)
class AnchorTest:
    """`rank` is the mean share of rows closer than an anchor's partner, where chance gives 0.5.

    `missed` is the share whose partner is not in the nearest twentieth. Both are over the held-out
    anchors if there are any. `rejected` is a share of all anchors.
    """

    summary: AnchorSummary
    rank: float
    rejected: float
    missed: float


def score_anchors(task: Task, space: CommonSpace, found: Correspondence) -> AnchorTest | None:
    known, heldout = task.anchors.pairs, task.heldout
    if not len(known):
        return None
    x, y = space.coordinates
    pairs = thinned(known, SAMPLE_ROWS)
    residuals = squared_lengths(x[pairs[:, 0]] - y[pairs[:, 1]])
    astray = found.reach.contradicts(residuals)
    rejected = float((astray | (anchor_trust(residuals, y) < 0.5)).mean())
    precision = recall = None
    if len(heldout):
        ranks, precision, recall = _retrieval(task, space)
    else:
        ranks = _ranks(x[pairs[:, 0]], y, pairs[:, 1])
    rank, missed = float(ranks.mean() / (len(y) - 1)), float((ranks > NEAR_SHARE * len(y)).mean())
    summary = AnchorSummary(
        used=len(known) - len(heldout),
        skipped=task.anchors.skipped,
        rejected=round(rejected * len(known)),
        heldout=len(heldout),
        foscttm=rank if len(heldout) else None,
        precision_at_1=precision,
        neighbor_recall_at_10=recall,
    )
    return AnchorTest(summary, rank, rejected, missed)


def _ranks(queries: Array, corpus: Array, partners: Array) -> Array:
    return partner_ranks(thinned(queries, _RANKED), corpus, thinned(partners, _RANKED))


def _retrieval(task: Task, space: CommonSpace) -> tuple[Array, float, float]:
    """Ranks, precision at 1 and neighbour recall, under the map that did not see these pairs."""
    source, target = space.maps_under(space.fitted.unseen)
    rows, places = np.unique(task.heldout[:, 0], return_inverse=True)
    x, y = source.apply(task.source.values[rows]), target.apply(task.target.values)
    partners = task.heldout[:, 1]
    precision = precision_at(nearest(x, y, 1).indices, np.column_stack([places, partners]))[1]
    if space.migration is not None:
        recall = space.migration.neighbor_recall
    else:
        view = fit_view(target, task.target, y)
        recall = own_space_recall(view, x[places], partners, task.target.values)
    return _ranks(x[places], y, partners), precision, recall
