"""Gathers the evidence on a finished alignment, and gives its verdict with reasons and advice."""

from dataclasses import asdict, replace

import numpy as np

from cospace_core.alignment.anchors import WIDEST_FOR_ANCHORS
from cospace_core.alignment.assess.anchors import AnchorTest, score_anchors
from cospace_core.alignment.assess.stranded import stranded_share
from cospace_core.alignment.assess.verdict import Evidence, judge, needed_margin
from cospace_core.alignment.assess.wording import advice_for, reasons_for
from cospace_core.alignment.correspondence import Correspondence
from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.fit.refine import Fitted
from cospace_core.alignment.report import AlignmentQuality, AnchorSummary, Rival
from cospace_core.alignment.search.result import RunnerUp, SearchResult
from cospace_core.alignment.space import EVALUATION_ROWS
from cospace_core.alignment.spacing import distances_to
from cospace_core.alignment.task import Task
from cospace_core.numerics.arrays import participation_ratio, thinned

_MOST_RIVALS = 4
_OF_ANCHORS = ("anchors", "anchors_a_column", "anchor_rank", "rejected")
# Under the paper's constraint, a scale k this small has shrunk one side to a point.
_COLLAPSED_K = 0.1
# An iteration whose cost still changes by this share at its last round has gone nowhere yet.
_UNSETTLED = 0.25


def assess(
    task: Task, found: SearchResult, space: CommonSpace, matches: Correspondence
) -> tuple[AlignmentQuality, AnchorSummary | None]:
    test = score_anchors(task, space, matches)
    landed = max(float(it.confidence.mean()) for it in matches.sides) if space.is_bent else None
    evidence = _evidence(found, space.fitted, test)
    evidence = replace(evidence, stranded=_stranded(space, matches), landed=landed)
    finding, anchors = judge(evidence), test.summary if test else None
    close = [it for it in found.runners_up if it.margin < needed_margin(evidence)]
    rivals = _rivals(task, found, close) if finding.verdict == "ambiguous" else []
    measured = {name: value for name, value in asdict(evidence).items() if value is not None}
    measured = {k: v for k, v in measured.items() if test or k not in _OF_ANCHORS}
    quality = AlignmentQuality(
        verdict=finding.verdict,
        reasons=reasons_for(finding, anchors, space.fitted),
        advice=advice_for(finding, evidence, rivals, task, space.fitted),
        evidence={name: round(float(value), 6) for name, value in measured.items()},
        rivals=rivals,
    )
    return quality, anchors


def _evidence(found: SearchResult, fitted: Fitted, anchors: AnchorTest | None) -> Evidence:
    space, measures, axes = found.space, found.measures, min(found.space.whole.axes)
    sides = zip(space.samples, space.distinct_rows, strict=True)
    rows = [len(at) / participation_ratio(it.rows[at[:2000]], unbiased=True) for it, at in sides]
    *earlier, last = fitted.history
    moving = (
        not fitted.converged and earlier and abs(earlier[-1] - last) > _UNSETTLED * max(last, 0.01)
    )
    used = anchors.summary.used if anchors else 0
    return Evidence(
        chamfer=measures.chamfer,
        null_chamfer=measures.null_chamfer,
        z_score=measures.z_score,
        explained=measures.explained,
        knn_ratio=measures.knn_ratio,
        margin=found.margin if found.runners_up else None,
        axes=axes,
        directions=space.directions,
        rows_a_direction=min(rows),
        drift=1.0 if moving or fitted.projections.k < _COLLAPSED_K else fitted.drift,
        move=measures.move,
        mixing=measures.mixing,
        worst_mixing=measures.worst_mixing,
        contact=measures.contact,
        anchors=used,
        anchors_a_column=used / min(*(len(it.mean) for it in space.samples), WIDEST_FOR_ANCHORS),
        anchor_rank=anchors.rank if anchors else 0.5,
        heldout_missed=anchors.missed if anchors and anchors.summary.heldout else None,
        rejected=anchors.rejected if anchors else 0.0,
    )


def _stranded(space: CommonSpace, matches: Correspondence) -> float:
    held = (thinned(np.flatnonzero(side.support >= 0.5), EVALUATION_ROWS) for side in matches.sides)
    return stranded_share(*(rows[at] for rows, at in zip(space.coordinates, held, strict=True)))


def _rivals(task: Task, found: SearchResult, close: list[RunnerUp]) -> list[Rival]:
    """The most different first, since mistaking one of those would cost the most."""
    space, best = found.space, found.estimate
    x, rows = space.evaluation.x, space.distinct_rows[0][space.evaluation_rows[0]]

    def describe(rival: RunnerUp) -> tuple[float, Rival]:
        apart = best.residuals(x, rival.estimate.move(x))
        # Not the very furthest, which is often an outlier.
        place = np.argsort(apart)[int(0.95 * len(apart))]
        images = np.stack([estimate.move(x[place]) for estimate in (best, rival.estimate)])
        ours, theirs = space.target.sample.index[distances_to(images, space.whole.y)[0][:, 0]]
        row, names, others = (
            space.source.sample.index[rows[place]],
            task.source.ids,
            task.target.ids,
        )
        return float(apart.mean()), Rival(
            relative_cost=(rival.estimate.cost + 1e-6) / (best.cost + 1e-6),
            disagreement=rival.disagreement,
            source_row=int(row),
            answer_target_row=int(ours),
            rival_target_row=int(theirs),
            source_id=names[row] if names else None,
            answer_target_id=others[ours] if others else None,
            rival_target_id=others[theirs] if others else None,
        )

    ordered = sorted(map(describe, close), key=lambda it: -it[0])
    return [rival for _, rival in ordered[:_MOST_RIVALS]]
