"""What to search, in which order, and when to stop."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from cospace_core.alignment.absentees import best_absence, without_a_cluster
from cospace_core.alignment.anchors import are_plentiful
from cospace_core.alignment.frames import Frame, FrameKind, Rules
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.overlap import with_implied_overlap
from cospace_core.alignment.search import Outcome, Search
from cospace_core.alignment.sides import Normalization, Side, prepare_sides, sample_size
from cospace_core.alignment.starts import (
    FIRST_WAVE,
    LATER_WAVE,
    SECOND_WAVE,
    THIRD_WAVE,
    Start,
    known_pairs,
    leading_profiles,
    principal_axes,
    random_turns,
    same_features,
)
from cospace_core.data.table import Table
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array, thinned, unit_rows
from cospace_core.solution import Progress

# Sets that spread over more directions than this are compared by cosine.
_SPHERE_FROM = 20.0
_WIDEST_WHITENED = 128
_MOST_UNEQUAL = 1000.0
_LATER_WAVES = {"fast": 0, "auto": 2, "thorough": 12}
_UNEVEN_SPREADS = 10.0


def find_pose(
    source: Table, target: Table, anchors: Array, options: AlignmentOptions, progress: Progress
) -> Outcome:
    """Search until an outcome is final, or the effort is spent."""
    best = _best(_outcomes(source, target, anchors, options, progress))
    rng = np.random.default_rng(options.seed)
    if min(options.shares) == 1:
        return with_implied_overlap(best, rng)
    frame = best.judge.frame
    loose = not best.evidence.is_final and frame.kind != "sphere" and not options.shared_features
    if not loose or options.effort == "fast":
        return best
    changes = {"overlap": 1.0, "effort": "fast", "normalize": frame.source.side.normalize}
    in_full = options.model_copy(update=changes)
    tries = []
    for tables in without_a_cluster(frame, rng):
        # A guess may leave nothing to align, which is no fault of the input.
        with suppress(InputError):
            outcomes = _outcomes(*tables, anchors, in_full, lambda stage, _: progress(stage, 0.6))
            tries.append(_best(outcomes))
    return best_absence(tries, best)


def _best(outcomes: Iterable[Outcome]) -> Outcome:
    """Stops drawing outcomes at the first that is final."""
    remaining = iter(outcomes)
    best = next(remaining)
    while not best.evidence.is_final and (later := next(remaining, None)):
        best = later if later.evidence.beats(best.evidence) else best
    return best


def _outcomes(
    source: Table, target: Table, anchors: Array, options: AlignmentOptions, progress: Progress
) -> Iterator[Outcome]:
    """One outcome for each way of preparing the data, the likeliest first."""
    rng, finished = np.random.default_rng(options.seed), 0

    def search(sides: tuple[Side, Side], waves: Sequence[Sequence[Start]]) -> Outcome:
        nonlocal finished
        frames = _frames(*sides, anchors, options)
        searches = [Search(frame, rng) for frame in (frames if len(waves) > 1 else frames[:1])]
        for count, wave in enumerate(waves):
            progress("search", 0.6 - 0.55 * 0.75**finished)
            finished += 1
            best = _best(one.run_wave(wave) for one in searches)
            if best.evidence.is_final:
                break
            if count >= 1:
                # Other frames have had their chance; further effort goes to the most promising.
                searches = [one for one in searches if one.outcome is best]
        return best

    normalize = "none" if options.normalize == "auto" else options.normalize
    if are_plentiful(anchors, source.columns, target.columns):
        yield search(prepare_sides(source, target, normalize, options), [[known_pairs]])
        return
    if options.shared_features:
        starts = [same_features, known_pairs, random_turns]
        yield search(prepare_sides(source, target, normalize, options), [starts])
        return
    if _may_be_vocabularies(source, target):
        # A long vocabulary is in order of frequency, and only its head is worth learning from.
        heads = prepare_sides(source, target, normalize, options, leading=True)
        if _is_broad(*heads):
            outcome = search(heads, [[leading_profiles, principal_axes]])
            if outcome.evidence.verdict == "reliable":
                yield outcome
    sides = prepare_sides(source, target, normalize, options)
    waves = [FIRST_WAVE, SECOND_WAVE, THIRD_WAVE] + [LATER_WAVE] * _LATER_WAVES[options.effort]
    yield search(sides, waves)
    for other in _other_normalizations(*sides, options):
        # Rows that all point one way have no spread left at length 1.
        with suppress(InputError):
            yield search(prepare_sides(source, target, other, options), waves[:2])


def _may_be_vocabularies(source: Table, target: Table) -> bool:
    long = any(table.rows > sample_size(table.columns) for table in (source, target))
    plain = source.weights is None and target.weights is None
    return long and plain and min(source.columns, target.columns) >= _SPHERE_FROM


def _other_normalizations(
    source: Side, target: Side, options: AlignmentOptions
) -> Iterator[Normalization]:
    if (
        options.normalize != "auto"
        or options.effort == "fast"
        or options.map in ("rigid", "similarity")
    ):
        return
    sides = source, target
    if min(len(side.mean) for side in sides) <= 3:
        return
    if all(side.values.min() >= 0 for side in sides):
        yield "unit"  # Counts, whose totals say more about the measurement than about the item.
    spreads = [side.variances[side.variances > 0] ** 0.5 for side in sides]
    if any(spread.max() > _UNEVEN_SPREADS * np.quantile(spread, 0.1) for spread in spreads):
        yield "standard"  # Columns in different units.


def _frames(source: Side, target: Side, anchors: Array, options: AlignmentOptions) -> list[Frame]:
    factor = source.spread / target.spread if options.map == "rigid" else None
    if factor is not None and not 1 / _MOST_UNEQUAL < factor < _MOST_UNEQUAL:
        raise InputError(
            "conflicting_options",
            f'map "rigid" keeps sizes, but source is {factor:.3g} times as large as target. '
            'Put both in the same units, or use map "similarity".',
        )
    rules = Rules(options.shares, factor, options.allow_reflection, options.shared_features)
    kinds: list[FrameKind] = ["sphere" if _is_broad(source, target) else "shape"]
    widest = max(side.rows.shape[1] for side in (source, target))
    enough_rows = min(len(side.rows) for side in (source, target)) >= 5 * widest
    if options.map in ("auto", "linear") and enough_rows and 1 < widest <= _WIDEST_WHITENED:
        kinds.append("whitened")
    return [Frame(kind, source, target, anchors, rules) for kind in kinds]


def _is_broad(source: Side, target: Side) -> bool:
    return min(_directions(source), _directions(target)) >= _SPHERE_FROM


def _directions(side: Side) -> float:
    """The participation ratio: how many axes of equal variance would look as broad as this set."""
    rows = unit_rows(thinned(side.rows, 1500))
    products = rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T
    return float(np.trace(products) ** 2 / max(np.vdot(products, products), 1e-30))
