"""Whether the views really share something, judged on held-out objects alone."""

from collections.abc import Mapping

from cospace_core.fusion.heldout import Matching
from cospace_core.fusion.report import HeldOut
from cospace_core.numerics.arrays import Array
from cospace_core.schema import Quality

# In standard errors. Folds overlap and settings are searched, so chance reaches past the usual 3.
CLEAR_SIGNIFICANCE = 5.0
_WEAK_CORRELATION = 0.4
# A dozen objects cannot rank that far from chance, but they can agree almost exactly as well.
_EXACT_CORRELATION, _EXACT_FOSCTTM, _EXACT_SIGNIFICANCE = 0.98, 0.1, 3.0
# Unrelated smooth series agree almost exactly too, but the search does not favour their test.
_SERIAL_SIGNIFICANCE = 4.0
# Below this many objects a fold has under ten, which are easy to tell apart even for a map that
# sees less than half of a row.
FEW_OBJECTS, _LEAST_SPAN = 50, 0.5

_CHECK_PAIRING = (
    "Check that the views list the same objects in the same order, or give them ids. If the rows "
    "are not paired at all, run an alignment instead."
)
_IF_SORTED = (
    "Neighbouring rows resemble each other, as in a time series. If the rows are independent "
    "objects that were merely sorted, give each a group of its own, or shuffle all views alike."
)


def judge(
    matchings: Mapping[str, Matching | None],
    heldout: Array,
    training: Array,
    held_out: HeldOut,
    spans: Mapping[str, float],
) -> Quality:
    """`heldout` and `training` are the axes' correlations. `spans` has, for each view with few
    objects, the share of a new row's variance that they span."""
    measured = {name: matching for name, matching in matchings.items() if matching}
    if not measured:
        return Quality(
            verdict="unreliable",
            reasons=["There are too few training objects to hold any out, so nothing was tested."],
            advice=[
                f"Give more {'groups' if held_out == 'groups' else 'objects'} that the views share."
            ],
        )
    evidence = {
        "heldout_correlation": float(heldout.max()),
        "training_correlation": float(training.max()),
        "heldout_foscttm": sum(m.foscttm for m in measured.values()) / len(measured),
        "heldout_reciprocal_rank": sum(m.reciprocal_rank for m in measured.values())
        / len(measured),
        "significance": max(m.significance for m in measured.values()),
    } | ({"spanned_share": min(spans.values())} if spans else {})
    measures = [
        f"The best axis has correlation {heldout.max():.2f} on held-out objects, and "
        f"{training.max():.2f} on the training objects.",
        f"For a held-out object, {evidence['heldout_foscttm']:.1%} of the others lie closer than "
        "its own other views do; by chance it would be 50%.",
    ]
    exact = heldout.max() > _EXACT_CORRELATION and evidence["heldout_foscttm"] < _EXACT_FOSCTTM
    needed = _EXACT_SIGNIFICANCE if exact else CLEAR_SIGNIFICANCE
    needed = _SERIAL_SIGNIFICANCE if held_out == "blocks" else needed
    if evidence["significance"] < needed:
        reasons = ["Held-out objects do not match clearly better than by chance.", *measures]
        advice = [_CHECK_PAIRING, "If the pairing is right, give more training objects."]
        if held_out == "blocks":
            reasons[0] = (
                "The views agree no better than they do when one is shifted along the rows."
            )
            advice.append(_IF_SORTED)
        elif training.max() - heldout.max() > 0.5:
            advice.append("The fit memorises: leave regularization and mds_dimension to be chosen.")
        return Quality(verdict="unreliable", reasons=reasons, advice=advice, evidence=evidence)
    doubts, advice = _doubts(matchings, float(heldout.max()), needed)
    if held_out == "blocks" and evidence["significance"] < CLEAR_SIGNIFICANCE:
        doubts.append("The series change too slowly for their length to rule out chance.")
        advice.append("Give a longer series, or one that is smoothed less.")
    if spans and spans[name := min(spans, key=spans.__getitem__)] < _LEAST_SPAN:
        doubts.append(
            f"The training objects are so few that they span only {max(spans[name], 0):.0%} of "
            f"the variance in view {name!r}. The map cannot see the rest of a new row."
        )
        advice.append(f"Bring more objects that the views share: at least {FEW_OBJECTS}.")
    reasons = [*(doubts or ["Held-out objects match far better than by chance."]), *measures]
    return Quality(
        verdict="ambiguous" if doubts else "reliable",
        reasons=reasons,
        advice=advice,
        evidence=evidence,
    )


def _doubts(
    matchings: Mapping[str, Matching | None], correlation: float, needed: float
) -> tuple[list[str], list[str]]:
    # Once some view has passed, the search no longer explains another's score.
    least = 0.7 * needed
    apart = [name for name, m in matchings.items() if m is None or m.significance < least]
    if apart:
        return (
            [f"View {name!r} shows no clear relation to the other views." for name in apart],
            [f"Check the row order or ids of view {name!r}, or leave it out." for name in apart],
        )
    if correlation < _WEAK_CORRELATION:
        return (
            ["The views are related, but too weakly to match single objects."],
            ["Use the result for trends over many objects, or add a more informative view."],
        )
    return [], []
