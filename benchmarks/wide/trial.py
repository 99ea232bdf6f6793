"""One alignment with its known answer: how it is solved, and what is measured."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from benchmarks.wide.truths import Graded, Truth
from cospace_core.alignment.align import align
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution

_BINS = 10


@dataclass(frozen=True)
class Trial:
    """Subclass it and replace `solve` for sides that are not two feature tables.

    `partners[i]` is the target row that is the same item as source row i, or -1. `absent` marks the
    source rows that are like nothing in the target. `more` gives further measures. `at_least` and
    `at_most` are targets for measures by name, and `verdicts` are the ones that a target allows.
    """

    source: Array
    target: Array
    truth: Truth
    options: Mapping[str, Any] = field(default_factory=dict)
    anchors: Array | None = None
    partners: Array | None = None
    absent: Array | None = None
    source_labels: Sequence[int] | None = None
    keep_order: bool = False
    more: Callable[[Solution], Mapping[str, float]] | None = None
    at_least: Mapping[str, float] = field(default_factory=dict)
    at_most: Mapping[str, float] = field(default_factory=dict)
    verdicts: tuple[str, ...] = ("reliable", "ambiguous", "unreliable")

    def solve(self, **options: Any) -> Solution:
        anchors = None if self.anchors is None else Table(self.anchors.astype(np.float64))
        source, target = Table(self.source, labels=self.source_labels), Table(self.target)
        return align(source, target, AlignmentOptions(**{**self.options, **options}), anchors)

    def assess(self, solution: Solution, oracle: float | None = None) -> Graded:
        graded = self.truth.grade(solution.model, self.truth.oracle() if oracle is None else oracle)
        measures = graded.measures | dict(self._row_measures(solution.arrays))
        measures |= self.more(solution) if self.more else {}
        return replace(graded, measures={name: float(value) for name, value in measures.items()})

    def missed_targets(self, measures: Mapping[str, float], verdict: str) -> list[str]:
        low = [(name, "<", goal) for name, goal in self.at_least.items() if measures[name] < goal]
        high = [(name, ">", goal) for name, goal in self.at_most.items() if measures[name] > goal]
        missed = [f"{name} {measures[name]:.3g} {sign} {goal:g}" for name, sign, goal in low + high]
        return missed + [f"called {verdict}"] * (verdict not in self.verdicts)

    def shuffled(self, rng: np.random.Generator) -> "Trial":
        """The target's rows in a random order, so that the order tells nothing."""
        if self.keep_order:
            return self
        order = rng.permutation(len(self.target))
        places = np.append(np.argsort(order), -1)
        anchors, partners = self.anchors, self.partners
        if anchors is not None:
            anchors = np.column_stack([anchors[:, 0], places[anchors[:, 1]]])
        partners = None if partners is None else places[partners]
        return replace(self, target=self.target[order], anchors=anchors, partners=partners)

    def _row_measures(self, arrays: Mapping[str, Array]) -> Iterator[tuple[str, float]]:
        if self.partners is not None:
            paired = self.partners >= 0
            right = paired & (arrays["source.match"] == self.partners)
            yield "calibration", calibration_error(arrays["source.confidence"], right)
            if paired.any():
                yield "match", 100 * right[paired].mean()
        if self.absent is not None:
            support = arrays.get("source.support", arrays["source.match"] >= 0)
            yield "absent_unsupported", 100 * np.mean(support[self.absent] < 0.5)
            yield "present_supported", 100 * np.mean(support[~self.absent] >= 0.5)


def calibration_error(confidence: Array, right: Array) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
