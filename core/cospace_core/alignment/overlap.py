"""Notices rows without a counterpart, where the user set no overlap.

A fit that must place them is bent by them: cutting a tenth from a protein moves most residues
onto a neighbour. Only sets of the same items can show this, since only there do the others land
on a row of their own.
"""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.frames import Frame
from cospace_core.alignment.judge import TIGHT
from cospace_core.alignment.poses import Pose
from cospace_core.alignment.search import Outcome, Search
from cospace_core.alignment.starts import FIRST_WAVE, Start

# Of the squared distance between a side's own neighbours.
_LANDED = 0.5
# Fewer than this many astray are a loose end, and do have counterparts.
_LOOSE_END = 0.1
_SMALLEST_PART = 0.3
_MOST_AXES_FOR_A_BLIND_SEARCH = 3
_MOST_ROWS_FOR_A_BLIND_SEARCH = 5000


def with_implied_overlap(outcome: Outcome, rng: np.random.Generator) -> Outcome:
    """A better outcome in which only a part must match, or else the same one."""
    frame = outcome.judge.frame
    sides = frame.source.side, frame.target.side
    # On a line almost any rows fit somewhere, and a sample lacks partners that its set has.
    if frame.rank == 1 or any(side.is_sampled for side in sides):
        return outcome
    if (shares := _visible_shares(outcome)) == (1, 1):
        return outcome

    def found_so_far(frame: Frame, rng: np.random.Generator) -> list[Pose]:
        return [outcome.best.pose, *(fit.pose for fit, _ in outcome.rivals)]

    kind = frame.kind
    starts: list[Start] = [found_so_far]
    if shares is None:
        # The misfit may come from taking a part for its whole.
        if (shares := _shares_of_a_part(frame)) is None:
            return outcome
        kind, starts = "shape", [*(starts if kind == "shape" else []), *FIRST_WAVE]
    rules = replace(frame.rules, shares=shares)
    partial = Search(Frame(kind, *sides, frame.anchor_rows, rules), rng).run_wave(starts)
    evidence = partial.evidence
    closer = evidence.closeness < min(TIGHT, outcome.evidence.closeness + 1e-3)
    return partial if closer and evidence.is_final else outcome


def _visible_shares(outcome: Outcome) -> tuple[float, float] | None:
    """The share of each side that lands on a row, or None unless most of the smaller side does."""
    whole = outcome.judge.frame.whole
    distances = outcome.judge.distances(outcome.best.pose)
    source_is_smaller = len(whole.x) <= len(whole.y)
    of_smaller, of_larger = distances if source_is_smaller else distances[::-1]
    if np.median(of_smaller) >= TIGHT / 2:
        return None
    smaller, larger = (float((side < _LANDED).mean()) for side in (of_smaller, of_larger))
    smaller = 1.0 if smaller > 1 - _LOOSE_END else smaller
    # Rows pair off one to one, unless so many more have landed that some must be copies.
    one_to_one = smaller * min(len(whole.x), len(whole.y)) / max(len(whole.x), len(whole.y))
    larger = larger if larger == 1 or larger > one_to_one + 2 * _LOOSE_END else one_to_one
    return (smaller, larger) if source_is_smaller else (larger, smaller)


def _shares_of_a_part(frame: Frame) -> tuple[float, float] | None:
    rows, columns = len(frame.whole.x), len(frame.whole.y)
    fewer, more = sorted((rows, columns))
    small = more <= _MOST_ROWS_FOR_A_BLIND_SEARCH
    flat = max(frame.source.rank, frame.target.rank) <= _MOST_AXES_FOR_A_BLIND_SEARCH
    if small and flat and _SMALLEST_PART * more <= fewer < more:
        return fewer / rows, fewer / columns
    return None
