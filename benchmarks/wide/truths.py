"""What is known about a trial's answer, and the one rule that grades a model against it.

A truth holds its own raw rows and sends them through the model, so a trial's rows may be shuffled
or added to freely.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from scipy.linalg import orthogonal_procrustes

from benchmarks.wide import oracles
from benchmarks.wide.oracles import missed_share, partner_ranks, voted_labels
from cospace_core.model.fitted import Model
from cospace_core.model.queries.transform import embed_rows, transform
from cospace_core.numerics.arrays import Array

Grade = Literal["good", "between", "wrong"]


@dataclass(frozen=True)
class Graded:
    """`score` runs from 0 to 100, higher being better. `measures` are in the truth's own terms."""

    score: float
    grade: Grade
    measures: dict[str, float]


class Truth(Protocol):
    def oracle(self) -> float:
        """What a map that is fitted with the answer achieves. It is cached."""

    def grade(self, model: Model, oracle: float) -> Graded: ...


def _graded(score: float, good: bool, wrong: bool, measures: dict[str, float]) -> Graded:
    grade: Grade = "good" if good else "wrong" if wrong else "between"
    return Graded(100 * float(np.clip(score, 0, 1)), grade, measures)


def _embedded(model: Model, source: Array, target: Array) -> tuple[Array, Array]:
    return embed_rows(model, "source", source), embed_rows(model, "target", target)


@dataclass(frozen=True)
class Pairs:
    """Row i of `source` belongs with row i of `target`.

    A row is missed if its partner is not in the nearest twentieth. Good is under 5 points more
    misses than the oracle, which learns from `taught` or else by folds; wrong is over 15.
    """

    source: Array
    target: Array
    taught: tuple[Array, Array] | None = None

    def oracle(self) -> float:
        return oracles.fewest_misses(self.source, self.target, self.taught)

    def grade(self, model: Model, oracle: float) -> Graded:
        ranks = partner_ranks(*_embedded(model, self.source, self.target))
        excess = missed_share(ranks, len(ranks)) - oracle
        measures = {"top1": 100 * np.mean(ranks == 0), "excess_misses": 100 * excess}
        return _graded(
            1 - excess / max(0.95 - oracle, 0.05), excess < 0.05, excess > 0.15, measures
        )


@dataclass(frozen=True)
class Labels:
    """The side with more kinds of label votes, by 5 neighbours, on the rows whose label it has.

    Good is 90% of the oracle's accuracy, and wrong is under 75%. With `same_columns`, `gain` is
    the accuracy less that of no alignment.
    """

    source: Array
    source_labels: Array
    target: Array
    target_labels: Array
    same_columns: bool = False

    def _task(self, source: Array, target: Array) -> tuple[Array, Array, Array, Array]:
        sides = [(source, self.source_labels), (target, self.target_labels)]
        (voters, votes), (rows, labels) = sorted(sides, key=lambda side: -len(set(side[1])))
        shared = np.isin(labels, votes)
        return voters, votes, rows[shared], labels[shared]

    def transfer(self, source: Array, target: Array, k: int = 5) -> float:
        voters, votes, rows, labels = self._task(source, target)
        return float(np.mean(voted_labels(voters, votes, rows, k) == labels))

    def oracle(self) -> float:
        fitted = oracles.best_transfer(*self._task(self.source, self.target))
        return max(fitted, self.transfer(self.source, self.target) if self.same_columns else 0)

    def grade(self, model: Model, oracle: float) -> Graded:
        embedded = _embedded(model, self.source, self.target)
        measures = {
            "transfer": self.transfer(*embedded),
            "transfer_1nn": self.transfer(*embedded, 1),
        }
        if self.same_columns:
            measures["gain"] = measures["transfer"] - self.transfer(self.source, self.target)
        share = measures["transfer"] / oracle
        return _graded(share, share >= 0.9, share < 0.75, measures)


@dataclass(frozen=True)
class Pose:
    """The source's `points` belong at `placed`, in the target's coordinates.

    Good is a root mean square displacement under 2% of the radius, or the truth's `own_error`;
    wrong is over 5%. `metres` is that displacement in the source's units.
    """

    points: Array
    placed: Array
    own_error: float = 0.0

    def oracle(self) -> float:
        return self.own_error

    @property
    def radius(self) -> float:
        return float(np.sqrt(self.points.var(axis=0).sum()))

    def errors(self, moved: Array) -> dict[str, float]:
        found, true = moved - moved.mean(axis=0), self.placed - self.placed.mean(axis=0)
        turn, _ = orthogonal_procrustes(found, true)
        cosine = (np.trace(turn) - (len(turn) - 2)) / 2 if np.linalg.det(turn) > 0 else -1
        return {
            "degrees": float(np.degrees(np.arccos(np.clip(cosine, -1, 1)))),
            "metres": float(
                self.radius * np.linalg.norm(moved - self.placed) / np.linalg.norm(true)
            ),
        }

    def grade(self, model: Model, oracle: float) -> Graded:
        errors = self.errors(transform(model, "source", self.points, "target"))
        share, allowed = errors["metres"] / self.radius, max(0.02, oracle / self.radius)
        return _graded(1 - 5 * share, share < allowed, share > 0.05, errors)


@dataclass(frozen=True)
class Nodes:
    """Row i of `source` is row i of `target`. Good is over 50% matched; wrong is under 25%."""

    source: Array
    target: Array

    def oracle(self) -> float:
        return 1.0

    def grade(self, model: Model, oracle: float) -> Graded:
        right = float(np.mean(partner_ranks(*_embedded(model, self.source, self.target)) == 0))
        return _graded(right, right > 0.5, right < 0.25, {"top1": 100 * right})


class NoAnswer:
    """Nothing is right, or several answers are, so every run is wrong and has no score."""

    def oracle(self) -> float:
        return 0.0

    def grade(self, model: Model, oracle: float) -> Graded:
        return Graded(float("nan"), "wrong", {})
