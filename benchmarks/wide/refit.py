"""Fits the verdict's thresholds to cached outcomes, and scores them on families left out."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.wide import runs
from benchmarks.wide.families import r_tables
from cospace_core.alignment.assess.verdict import FITTED, Evidence, judge
from cospace_core.numerics.arrays import Array

# Every fit starts from within these ranges, so it knows nothing of the shipped thresholds.
_GRIDS = {
    "related_z_score": np.arange(2, 3.1, 0.25),
    "related_explained": np.arange(0.1, 0.51, 0.025),
    "related_knn_ratio": np.arange(1.2, 1.71, 0.05),
    "sample_explained": np.arange(0.8, 1.21, 0.025),
    "sample_z_score": np.arange(10, 20.1, 1),
    "sample_directions": np.arange(3, 12.1, 1),
    "sample_strength": np.arange(30, 60.1, 2),
    "sample_margin": np.arange(5, 20.1, 0.5),
    "sample_knn_ratio": np.arange(1.04, 1.21, 0.01),
    "chamfer": np.arange(0.1, 0.71, 0.05),
    "margin": np.arange(3, 9.1, 0.5),
    "rows_a_direction": np.arange(1, 1.51, 0.125),
    "mixing": np.arange(0.5, 1.01, 0.025),
    "anchor_rank": np.arange(0.02, 0.121, 0.01),
    "contact": np.arange(0.02, 0.061, 0.005),
    "contact_margin": np.arange(0.2, 0.71, 0.05),
}
# What each mistake costs, beside a good run that is called ambiguous.
_COSTS = {
    ("wrong", "reliable"): 20.0,
    ("good", "ambiguous"): 1.0,
    ("good", "unreliable"): 2.0,
    ("wrong", "ambiguous"): 0.1,
}
# Sets that have nothing to do with each other should be called so, and symmetric ones should not.
_MISLEADING = 1.0
# The next wrong run will look better than any so far, so the fit sees their evidence this strong.
_SAFETY = 1.25


@dataclass(frozen=True)
class Run:
    name: str
    family: str
    grade: str
    evidence: Any
    symmetric: bool = False


def load(paths: Sequence[Path]) -> list[Run]:
    """The outcomes that this rule judges, less those that are kept as a test of it."""
    names = {field.name for field in fields(Evidence)}
    outcomes = [outcome for path in paths for outcome in runs.read(path).values()]
    return [
        Run(it["name"], it["family"], it["grade"], Evidence(**it["evidence"]))
        for it in outcomes
        if "chamfer" in it.get("evidence", {}) and set(it["evidence"]) <= names
        if "/many" not in it["name"] and it["family"] not in r_tables.UNSEEN
    ]


def _stronger(evidence: Evidence) -> Evidence:
    margin = None if evidence.margin is None else evidence.margin * _SAFETY
    return replace(evidence, margin=margin, z_score=evidence.z_score * _SAFETY)


def _cost(run: Run, verdict: str) -> float:
    misleading = "unrelated" in run.name and verdict == "ambiguous"
    misleading |= run.symmetric and verdict == "unreliable"
    return _MISLEADING if misleading else _COSTS.get((run.grade, verdict), 0)


@dataclass(frozen=True)
class Rule:
    """`judge(evidence, thresholds)`, the `shipped` thresholds, and the values to try for each."""

    judge: Callable[[Any, Any], Any]
    shipped: Any
    grids: Mapping[str, Array]
    stronger: Callable[[Any], Any] = lambda evidence: evidence

    def verdicts(self, some: Sequence[Run], bounds: Any) -> list[tuple[Run, str]]:
        return [(run, self.judge(run.evidence, bounds).verdict) for run in some]

    def cost(self, some: Sequence[Run], bounds: Any) -> float:
        return sum(_cost(*judged) for judged in self.verdicts(some, bounds))

    def fit(self, some: Sequence[Run]) -> Any:
        some = [
            replace(run, evidence=self.stronger(run.evidence)) if run.grade == "wrong" else run
            for run in some
        ]
        found = (self._descend(some, start) for start in (0.25, 0.5, 0.75))
        return min(found, key=partial(self.cost, some))

    def _descend(self, some: Sequence[Run], start: float) -> Any:
        """Coordinate descent. Of equally good values it takes the middle, furthest from any run."""
        starts = {name: float(np.quantile(grid, start)) for name, grid in self.grids.items()}
        bounds = replace(self.shipped, **starts)
        for _ in range(3):
            for name, grid in self.grids.items():
                tried = [replace(bounds, **{name: it}) for it in grid]
                # Only a run that the two ends judge differently can sway the choice.
                ends = zip(*(self.verdicts(some, tried[at]) for at in (0, -1)), strict=True)
                swayed = [low[0] for low, high in ends if low[1] != high[1]]
                costs = np.array([self.cost(swayed, it) for it in tried])
                best = grid[costs < costs.min() + 1e-9]
                bounds = replace(bounds, **{name: round(float(best[len(best) // 2]), 3)})
        return bounds

    def report(self, every: Sequence[Run], without: Callable[[str], Sequence[Run]] | None) -> None:
        """`without(family)` gives all runs, with evidence that owes nothing to that family."""
        fitted = self.fit(every)
        print(fitted)
        for title, bounds in (("As shipped", self.shipped), ("Fitted to all", fitted)):
            print(summary(title, self.verdicts(every, bounds)))
        if without is None:
            return
        unseen = []
        for family in sorted({run.family for run in every}):
            own = without(family)
            bounds = self.fit([run for run in own if run.family != family])
            unseen += self.verdicts([run for run in own if run.family == family], bounds)
        print(summary("Each family left out of its own fit", unseen))


def summary(title: str, verdicts: Sequence[tuple[Run, str]]) -> str:
    counts = Counter((run.grade, verdict) for run, verdict in verdicts)
    good, wrong = (sum(run.grade == grade for run, _ in verdicts) for grade in ("good", "wrong"))
    false = [run.name for run, said in verdicts if (run.grade, said) == ("wrong", "reliable")]
    return (
        f"{title}: {len(false)} of {wrong} wrong runs are reliable. Of {good} good runs, "
        f"{counts['good', 'reliable'] / good:.1%} are reliable and "
        f"{counts['good', 'unreliable'] / good:.1%} unreliable."
    ) + "".join(f"\n  wrong but reliable: {name}" for name in false)


def main(
    outcomes: Annotated[list[Path], typer.Argument(help="Files that `--label` has written.")],
    left_out: Annotated[bool, typer.Option(help="Also fit once without each family.")] = True,
) -> None:
    """Fit the thresholds of `assess/verdict.py`, without solving anything again."""
    every = load(outcomes)
    rule = Rule(judge, FITTED, _GRIDS, _stronger)
    rule.report(every, (lambda family: every) if left_out else None)


if __name__ == "__main__":
    typer.run(main)
