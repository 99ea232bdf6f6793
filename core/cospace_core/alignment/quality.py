"""The verdict on a finished alignment, with its reasons and advice in plain words."""

from dataclasses import asdict

import numpy as np

from cospace_core.alignment.iteration import Iterated
from cospace_core.alignment.judge import TIGHT, Fit
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AlignmentQuality, AnchorSummary, Rival
from cospace_core.alignment.search import Outcome
from cospace_core.alignment.spacing import distances_to
from cospace_core.alignment.verdict import Evidence
from cospace_core.schema import Verdict

_MOST_RIVALS = 4
_COLLAPSED_K = 0.1
_LOST_FROM_DRIFT = 0.5
_UNSETTLED_CHANGE = 0.25
# The share of rows closer than a held-out anchor's partner. Chance is 0.5.
_CONFIRMED_BELOW = 0.2

_ADD_ANCHORS = "Add anchors: 10 or 20 known pairs help, and from 100 the result is tested on them."


def quality_of(
    outcome: Outcome, fitted: Iterated, anchors: AnchorSummary | None, options: AlignmentOptions
) -> AlignmentQuality:
    evidence = outcome.evidence
    verdict, reasons = evidence.verdict, _reasons(evidence)
    tested = None if anchors is None else anchors.foscttm
    if anchors is not None and tested is not None:
        verdict, reasons = _by_heldout(anchors, tested)
    rivals = _rivals(outcome) if verdict == "ambiguous" else []
    advice = _advice(verdict, rivals, options)
    for fatal, reason, remedy in _faults(
        fitted, trusted=tested is not None and verdict == "reliable"
    ):
        verdict = "unreliable" if fatal else verdict
        reasons, advice = [reason, *reasons] if fatal else [*reasons, reason], [remedy, *advice]
    numbers = asdict(evidence) | {"explained": evidence.explained, "drift": fitted.drift}
    return AlignmentQuality(
        verdict=verdict,
        reasons=reasons,
        advice=advice,
        evidence={name: round(float(value), 4) for name, value in numbers.items()},
        rivals=rivals if verdict == "ambiguous" else [],
    )


def _reasons(evidence: Evidence) -> list[str]:
    if evidence.pinned:
        return ["There are enough anchors to fix the map, and they agree with each other."]
    if evidence.is_thin and evidence.lead >= evidence.needed_lead:
        return ["One map stands out, but the rows are too few to fix it in so many dimensions."]
    if evidence.verdict == "unreliable":
        return [
            "No map was found that fits much better than one between unrelated sets would. The "
            "sets may be unrelated, too small, or too featureless to match."
        ]
    fit = (
        "Rows land on rows of the other set, as the same items do."
        if evidence.closeness < TIGHT
        else "The sets fit each other much better than the source fits random points."
    )
    if evidence.verdict == "ambiguous":
        return ["Another solution fits about as well, and pairs the rows differently.", fit]
    return [fit, "No other solution that the search found comes close."]


def _by_heldout(anchors: AnchorSummary, closer: float) -> tuple[Verdict, list[str]]:
    """Anchors that took no part in the fit outrank any evidence from shapes."""
    reason = (
        f"For the {anchors.heldout} anchors held out of the fit, {closer:.1%} of rows lie closer "
        f"than the true partner (chance gives 50%), and {anchors.precision_at_1:.0%} find it first."
    )
    return "reliable" if closer < _CONFIRMED_BELOW else "unreliable", [reason]


def _faults(fitted: Iterated, trusted: bool) -> list[tuple[bool, str, str]]:
    """What went wrong in the final iteration: whether it is fatal, what it was, and the remedy."""
    faults = []
    if fitted.projections.k < _COLLAPSED_K or (fitted.drift > _LOST_FROM_DRIFT and not trusted):
        reason = "The three-block iteration collapsed: it lost the pairing that the search found."
        faults.append((True, reason, "Leave whitening, epsilon and beta unset, or add anchors."))
    if not fitted.converged:
        *earlier, last = fitted.history
        moving = bool(earlier) and abs(earlier[-1] - last) > _UNSETTLED_CHANGE * max(last, 0.01)
        reason = (
            f"The three-block iteration did not converge within max_iter = {len(fitted.history)}."
        )
        faults.append((moving, reason, "Raise max_iter, or tol."))
    return faults


def _advice(verdict: Verdict, rivals: list[Rival], options: AlignmentOptions) -> list[str]:
    if verdict == "reliable":
        return []
    if rivals:
        rows = ", ".join(map(str, dict.fromkeys(rival.source_row for rival in rivals)))
        return [f"Add an anchor for source row {rows}: the solutions disagree most there."]
    advice = [_ADD_ANCHORS]
    if min(options.shares) == 1:
        advice.append("If part of one set has no counterpart in the other, set overlap.")
    elif options.map == "auto":
        advice.append('If both sets are in the same units, map "rigid" narrows the search.')
    if options.map == "rigid" or not options.allow_reflection:
        advice.append("The best fit may need the scaling or the mirror that the options forbid.")
    if options.effort != "thorough":
        advice.append('More rows, or effort "thorough", give the search a better chance.')
    return advice


def _rivals(outcome: Outcome) -> list[Rival]:
    """The most different first, since mistaking one of those would cost the most."""
    close = [fit for fit, lead in outcome.rivals if lead < outcome.evidence.needed_lead]
    close.sort(key=lambda fit: -outcome.judge.apart(outcome.best.pose, fit.pose).mean())
    return [_rival(outcome, fit) for fit in close[:_MOST_RIVALS]]


def _rival(outcome: Outcome, rival: Fit) -> Rival:
    judge, best = outcome.judge, outcome.best
    frame, apart = judge.frame, judge.apart(best.pose, rival.pose)
    # Not the very furthest, which is often an outlier.
    row = frame.bench_rows[0][np.argsort(apart)[int(0.95 * len(apart))]]
    images = np.stack([fit.pose.move(frame.whole.x[row]) for fit in (best, rival)])
    partners = frame.target.side.index[distances_to(images, frame.whole.y)[0][:, 0]]
    return Rival(
        relative_cost=(rival.transport_cost + 1e-6) / (best.transport_cost + 1e-6),
        disagreement=judge.disagreement(best, rival),
        source_row=int(frame.source.side.index[row]),
        answer_target_row=int(partners[0]),
        rival_target_row=int(partners[1]),
    )
