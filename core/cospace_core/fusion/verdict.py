"""Whether the views really share something, judged on held-out objects alone."""

from collections.abc import Mapping

from cospace_core.fusion.heldout import Matching
from cospace_core.numerics.arrays import Array
from cospace_core.schema import Quality

# In standard errors. Folds overlap and settings are searched, so chance reaches past the usual 3.
CLEAR_SIGNIFICANCE = 5.0
_WEAK_CORRELATION = 0.4
# A dozen objects cannot rank that far from chance, but they can agree almost exactly as well.
_EXACT_CORRELATION, _EXACT_FOSCTTM, _EXACT_SIGNIFICANCE = 0.98, 0.1, 3.0

_CHECK_PAIRING = (
    "Check that the views list the same objects in the same order, or give them ids. If the rows "
    "are not paired at all, run an alignment instead."
)


def judge(matchings: Mapping[str, Matching | None], heldout: Array, training: Array) -> Quality:
    """`heldout` and `training` are the axes' correlations."""
    measured = {name: matching for name, matching in matchings.items() if matching}
    if not measured:
        return Quality(
            verdict="unreliable",
            reasons=["There are too few training objects to hold any out, so nothing was tested."],
            advice=["Give more objects that the views share."],
        )
    evidence = {
        "heldout_correlation": float(heldout.max()),
        "training_correlation": float(training.max()),
        "heldout_foscttm": sum(m.foscttm for m in measured.values()) / len(measured),
        "heldout_reciprocal_rank": sum(m.reciprocal_rank for m in measured.values())
        / len(measured),
        "significance": max(m.significance for m in measured.values()),
    }
    measures = [
        f"The best axis has correlation {heldout.max():.2f} on held-out objects, and "
        f"{training.max():.2f} on the training objects.",
        f"For a held-out object, {evidence['heldout_foscttm']:.1%} of the others lie closer than "
        "its own other views do; by chance it would be 50%.",
    ]
    exact = heldout.max() > _EXACT_CORRELATION and evidence["heldout_foscttm"] < _EXACT_FOSCTTM
    needed = _EXACT_SIGNIFICANCE if exact else CLEAR_SIGNIFICANCE
    if evidence["significance"] < needed:
        reasons = ["Held-out objects do not match clearly better than by chance.", *measures]
        advice = [_CHECK_PAIRING, "If the pairing is right, give more training objects."]
        if training.max() - heldout.max() > 0.5:
            advice.append("The fit memorises: leave regularization and mds_dimension to be chosen.")
        return Quality(verdict="unreliable", reasons=reasons, advice=advice, evidence=evidence)
    doubts, advice = _doubts(matchings, float(heldout.max()), needed)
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
