"""A verdict's reasons and advice, in plain words."""

from cospace_core.alignment.anchors import FEWEST_TO_HOLD_OUT, FIXING_ANCHORS, WIDEST_FOR_ANCHORS
from cospace_core.alignment.assess.verdict import FEWEST_ANCHORS, Evidence, Finding
from cospace_core.alignment.fit.refine import Fitted
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AnchorSummary, Rival
from cospace_core.alignment.task import Task

_ALONE = "No other solution that the search found comes close."
_REASONS = {
    Finding.PINNED: ["There are enough anchors to fix the map, and they agree with each other."],
    Finding.MIXED: ["Where the sets overlap, they mix about as well as two samples of one set do."],
    Finding.SAME_ITEMS: ["Rows land on rows of the other set, as the same items do.", _ALONE],
    Finding.COINCIDE: ["The sets fill the same places, as two samples of one set do.", _ALONE],
    Finding.TOUCHING: ["The surfaces lie on each other, and could not slide.", _ALONE],
    Finding.RIVALLED: ["Another solution fits about as well, and pairs the rows differently."],
    Finding.LOOSE: [
        "The sets fit loosely. The map is right only if both have the same make-up: the same kinds "
        "of rows, in about the same shares. The data alone cannot show that."
    ],
    Finding.THIN: [
        "The map fits, but there are too few rows or anchors to rule out that it is wrong in part."
    ],
    Finding.APART: [
        "The sets stay apart. A larger move could mix them, but it would be right only if both "
        "have the same make-up, which the data alone cannot show."
    ],
    Finding.STRANDED: [
        "Most rows fit, but each set has a dense part that lies beside the other set, not on it."
    ],
    Finding.CONTRADICTED: ["The sets fit each other, but in a way that most anchors contradict."],
    Finding.COLLAPSED: [
        "The three-block iteration collapsed: it lost the pairing that it began with."
    ],
    Finding.TOO_FEW: [
        "The rows are too few for the directions that they spread in, so some map would fit any "
        "pairing, and new rows fall outside what it has seen."
    ],
    Finding.UNRELATED: [
        "No map was found that fits much better than one between unrelated sets would. The sets "
        "may be unrelated, too small, or too featureless to match."
    ],
}
_LONGEST_ID = 60
# On more axes than these, rivals are too many for one anchor each to settle the matter.
_FEW_AXES = 8


def reasons_for(finding: Finding, anchors: AnchorSummary | None, fitted: Fitted) -> list[str]:
    reasons = list(_REASONS.get(finding, []))
    if anchors is not None and anchors.heldout:
        reasons.append(
            f"For the {anchors.heldout} anchors held out of the fit, {anchors.foscttm:.1%} of rows "
            "lie closer than the true partner (chance gives 50%), and "
            f"{anchors.precision_at_1:.0%} find it first."
        )
    if not fitted.converged:
        rounds = len(fitted.history)
        reasons.append(f"The three-block iteration did not converge within max_iter = {rounds}.")
    return reasons


def advice_for(
    finding: Finding,
    evidence: Evidence,
    rivals: list[Rival],
    task: Task,
    fitted: Fitted,
) -> list[str]:
    options = task.options
    advice = [] if fitted.converged else ["Raise max_iter, or tol."]
    if finding.verdict == "reliable":
        return advice
    given = [
        name for name in ("whitening", "epsilon", "beta") if getattr(options, name) is not None
    ]
    if finding is Finding.COLLAPSED and given:
        advice.append(f"Leave {' and '.join(given)} unset.")
    if finding in (Finding.CONTRADICTED, Finding.REFUTED) or evidence.rejected >= 0.5:
        advice.append("Check the anchors: the source comes first, and row numbers count from 0.")
    if finding is Finding.TOO_FEW:
        advice.append(
            f"Bring more rows, paired or not: at least {2 / evidence.rows_a_direction:.0f} times "
            "as many distinct ones."
        )
    advice.append(_anchors_advice(finding, rivals, evidence.axes <= _FEW_AXES, task))
    if finding is Finding.APART and options.map != "flexible":
        advice.append(
            'If the sets do hold the same kinds of rows, map "flexible" mixes them further.'
        )
    if finding is Finding.UNRELATED:
        advice += _search_advice(options)
    return advice


def _anchors_advice(finding: Finding, rivals: list[Rival], few: bool, task: Task) -> str:
    rows = list(dict.fromkeys(map(_name, rivals)))
    if finding is Finding.RIVALLED and rows and few:
        count = (
            "One anchor is enough" if len(rivals) == 1 else f"Up to {len(rows)} anchors are needed"
        )
        enough = f"{count} to tell the solutions apart."
        return (
            f"Add an anchor for the source's {' and '.join(rows)}, where they differ most. {enough}"
        )
    columns = min(task.source.columns, task.target.columns, WIDEST_FOR_ANCHORS)
    needed = max(FIXING_ANCHORS * columns, FEWEST_ANCHORS)
    return (
        f"Add anchors, from every kind of row that both sets have. A few help, {needed} fix the "
        f"map, and from {FEWEST_TO_HOLD_OUT} the result is tested on some that it has not seen."
    )


def _name(rival: Rival) -> str:
    if rival.source_id is None:
        return f"row {rival.source_row}"
    return repr(str(rival.source_id)[:_LONGEST_ID])


def _search_advice(options: AlignmentOptions) -> list[str]:
    advice = []
    if min(options.shares) == 1:
        advice.append("If you know what share of each set has a counterpart, set overlap.")
    elif options.map == "auto":
        advice.append('If both sets are in the same units, map "rigid" narrows the search.')
    if options.map == "rigid":
        advice.append('The best fit may need the scaling that map "rigid" forbids.')
    if not options.allow_reflection:
        advice.append("The best fit may need the mirror that allow_reflection forbids.")
    if options.effort != "thorough":
        advice.append('More rows, or effort "thorough", give the search a better chance.')
    return advice
