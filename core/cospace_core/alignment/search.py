"""The search for the right basin within one frame: guess, settle, judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cospace_core.alignment.breeding import Breeder
from cospace_core.alignment.frames import Frame
from cospace_core.alignment.judge import TIGHT, Fit, Judge, Nearness
from cospace_core.alignment.polish import polish
from cospace_core.alignment.poses import Pose, best_distinct, refine, turned
from cospace_core.alignment.starts import Start
from cospace_core.alignment.verdict import CLEAR_LEAD, Evidence
from cospace_core.numerics.parallel import parallel_map

_BATCH_ROWS, _BATCH_ROWS_ON_SPHERE = 1100, 2000
_DISTINCT_FROM = 0.2
_NO_RIVAL = 99.0
_LOOSE = 1.6
# A challenge that finds a better pose is repeated on that one.
_MOST_CHALLENGES, _WORTHWHILE_GAIN = 5, 0.015
_PINNED_MISS = 0.2
# Breeding on few rows mostly fits their noise, so they get fewer waves of it.
_ROWS_AN_AXIS_A_WAVE = 6
# Rounds, and how many poses go on after them. A round on the sphere costs more, and few starts
# give more than one guess there.
_SETTLING = ((3, 6), (4, 5), (6, 4))
_SETTLING_ON_SPHERE = ((3, 2), (4, 2), (4, 2))


@dataclass(frozen=True)
class Outcome:
    """The best fit, and the distinct others with its lead over each, closest first."""

    judge: Judge
    best: Fit
    rivals: list[tuple[Fit, float]]
    evidence: Evidence


class Search:
    """The fits found so far in one frame. `outcome` exists once a wave has run."""

    outcome: Outcome

    def __init__(self, frame: Frame, rng: np.random.Generator) -> None:
        self.frame, self._rng = frame, rng
        self._fits: list[Fit] = []
        self._waves = 0
        self._breeder: Breeder | None = None
        # The same fit often stays the best from wave to wave.
        self._measured: dict[Fit, tuple[Nearness, float]] = {}

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.frame)

    def run_wave(self, starts: Sequence[Start]) -> Outcome:
        """Try these starts beside the best pose so far."""
        level = self.frame.whole
        guesses = [
            pose.resized(level.axes) for start in starts for pose in start(self.frame, self._rng)
        ]
        if not guesses:
            return self.outcome
        self._waves += 1
        # Blurred rounds could only spoil a guess that is right as it stands.
        exact = [pose for pose in guesses if self.judge.is_exact(pose)]
        self._admit(exact + self._settle(guesses + self._leaders(1)))
        if self._may_be_wrong_in_part():
            if self.frame.kind == "sphere":
                self._breed(guesses)
            else:
                self._challenge()
        return self.outcome

    def _leaders(self, count: int) -> list[Pose]:
        return [fit.pose for fit in self._fits[:count]]

    def _may_be_wrong_in_part(self) -> bool:
        evidence = self.outcome.evidence
        guided = evidence.pinned or self.frame.rules.shared_features
        return not guided and not (evidence.is_final and evidence.closeness < TIGHT)

    def _gains_by(self, poses: list[Pose]) -> bool:
        before = self.outcome.best
        self._admit(poses)
        return self.outcome.best.score <= before.score - _WORTHWHILE_GAIN

    def _breed(self, newcomers: list[Pose]) -> None:
        """One line descends from the newcomers alone, or a wrong leader would crowd them out."""
        level, evidence = self.frame.whole, self.outcome.evidence
        earned = min(len(level.x), len(level.y)) / evidence.axes / _ROWS_AN_AXIS_A_WAVE
        if self._waves > 1 + earned and (evidence.is_thin or evidence.verdict == "unreliable"):
            return
        self._breeder = self._breeder or Breeder(level)
        for _ in range(_MOST_CHALLENGES):
            bred = self._breeder.breed((self._leaders(3), newcomers), self._rng)
            gained = self._gains_by(self._settle(bred, skipped=2))
            if not gained or len(bred) == 1 or self.outcome.evidence.verdict != "reliable":
                break
            newcomers = self._leaders(3)

    def _challenge(self) -> None:
        for _ in range(_MOST_CHALLENGES if self.outcome.evidence.verdict == "reliable" else 0):
            if not self._gains_by(self._settle([self._forgetful(self.outcome.best.pose)])):
                break

    def _forgetful(self, pose: Pose) -> Pose:
        """The pose without its later axes. If the data does not bring them back, it is a rival."""
        level = self.frame.whole
        known = max(level.axes[0] // 3, 1)
        matrix = self._rng.normal(0, 0.02, level.axes)
        matrix[:known] = pose.matrix[:known]
        return replace(turned(level, matrix, pose.origin), shift=pose.shift)

    def _admit(self, poses: list[Pose]) -> None:
        fits = self._fits + parallel_map(self.judge.assess, poses)
        # Rounding lets the earlier of two equal fits win, so a set meets itself by the identity.
        self._fits = sorted(fits, key=lambda fit: round(fit.score, 3))[:16]
        best, rivals = self._standing(self._fits[0])
        level = self.frame.whole
        if best.pose.mirrors(level):
            tied = [
                fit for fit, lead in rivals if lead < CLEAR_LEAD / 2 and not fit.pose.mirrors(level)
            ]
            best, rivals = self._standing(tied[0]) if tied else (best, rivals)
        self.outcome = Outcome(self.judge, best, rivals, self._evidence(best, rivals))

    def _evidence(self, best: Fit, rivals: list[tuple[Fit, float]]) -> Evidence:
        if best not in self._measured:
            self._measured[best] = self.judge.near_twin(best.pose), self.judge.looseness(best.pose)
        near, (twin, looseness) = best.near, self._measured[best]
        structure = np.log(twin.closeness / near.closeness) / (
            np.hypot(near.error, twin.error) + 1e-3
        )
        lead = min([_NO_RIVAL, *(lead for _, lead in rivals)])
        level = self.frame.whole
        guided = len(level.anchors[0]) or level.rules.shared_features
        if self._waves == 1 and near.closeness > _LOOSE and not guided:
            # The first wave's starts are much alike, so they may all agree on a poor fit.
            lead = 0.0
        misses = best.pose.misses(*level.anchors)
        pinned = (misses < _PINNED_MISS).sum() >= max(2 * level.axes[0] + 2, 0.6 * len(misses))
        return Evidence(
            near.closeness,
            twin.closeness,
            float(structure),
            looseness,
            lead,
            bool(pinned),
            min(level.axes),
            self._breeder is not None,
        )

    def _standing(self, best: Fit) -> tuple[Fit, list[tuple[Fit, float]]]:
        kept = [best]
        for fit in self._fits:
            if all(self.judge.disagreement(other, fit) > _DISTINCT_FROM for other in kept):
                kept.append(fit)
        rivals = [(fit, self.judge.lead(best, fit)) for fit in kept[1:]]
        return best, sorted(rivals, key=lambda rival: rival[1])

    def _settle(self, poses: list[Pose], skipped: int = 0) -> list[Pose]:
        """Rounds on batches of real rows, with fewer poses left after each."""
        judge, whole = self.judge, self.frame.whole
        for rounds, kept in (_SETTLING_ON_SPHERE if whole.spherical else _SETTLING)[skipped:]:
            level = whole.batch(
                _BATCH_ROWS_ON_SPHERE if whole.spherical else _BATCH_ROWS, self._rng
            )
            poses = refine(level, poses, [judge.blur] * rounds)
            poses = best_distinct(level, poses, kept, judge.reach / 2)
        return poses if whole.spherical else parallel_map(partial(polish, judge), poses)
