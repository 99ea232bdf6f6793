"""Fits graph matching's confidence and verdict: `python -m benchmarks.wide.refit_graphs DATA`.

The verdict rests on the confidence, so a family is judged with both fitted without it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.data import DataFolder
from benchmarks.wide.cases import Case
from benchmarks.wide.families import graph_kinds, graphs
from benchmarks.wide.refit import Rule, Run
from benchmarks.wide.trial import calibration_error
from cospace_core.alignment.graphs import assess, verdict
from cospace_core.alignment.graphs.align import solution_of
from cospace_core.alignment.graphs.checks import check_graphs
from cospace_core.alignment.graphs.search import find_matching
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.numerics.arrays import Array
from cospace_core.solution import no_progress

# A wrong matching has under a quarter right and a good one over half, which bounds the first.
_GRIDS = {
    "sure_share": np.arange(0.25, 0.51, 0.025),
    "decoy_margin": np.arange(0, 0.21, 0.01),
    "rivalled_share": np.arange(0.1, 0.81, 0.05),
    "related_expected_share": np.arange(0.05, 0.41, 0.025),
    "related_kept_edges": np.arange(0.5, 1.01, 0.05),
}


@dataclass(frozen=True)
class Nodes:
    """One run, and its matched source nodes that are not anchors, of `count` that could be."""

    run: Run
    predictors: Array
    ceilings: Array
    right: Array
    count: int

    def confidence(self, weights: Array) -> Array:
        return self.ceilings * expit(self.predictors @ weights)

    def loss(self, weights: Array) -> float:
        confidence = self.confidence(weights).clip(1e-6, 1 - 1e-6)
        return -float(np.log(np.where(self.right, confidence, 1 - confidence)).mean())

    def weighted(self, weights: Array) -> Run:
        """The run as it would be with these weights. A pinned one owes little to them."""
        if self.run.evidence.pinned:
            return self.run
        shares = assess.expected_shares(self.confidence(weights), self.ceilings, 0, self.count)
        return replace(self.run, evidence=replace(self.run.evidence, **shares))


def solve(case: Case, data: DataFolder, seed: int) -> Nodes:
    trial, options = case.build(data, seed), AlignmentOptions(seed=seed)
    source, target, anchors = trial.inputs()
    pair = check_graphs([source, target], options).pair((0, 1), anchors, by_id=False)
    found = find_matching(pair, options, no_progress)
    solution = solution_of(pair, found, options)
    evidence = verdict.Evidence(**solution.report.quality.evidence)
    run = Run(case.name, case.family, trial.assess(solution).grade, evidence, trial.symmetric)
    kept = (found.match >= 0) & (found.best.posterior.hints.bonus == 0)
    right = (found.match == trial.partners) & (not trial.symmetric)
    ceilings = assess.ceilings(pair, found.match)
    count = min(trial.sizes) - len(pair.anchors.pairs)
    return Nodes(run, assess.predictors(found)[kept], ceilings[kept], right[kept], count)


def report(solved: Sequence[Nodes]) -> None:
    @cache
    def weights(without: str | None) -> Array:
        """Every run counts alike, whatever its size."""
        some = [it for it in solved if it.run.family != without]
        return minimize(lambda w: np.mean([it.loss(w) for it in some]), assess.WEIGHTS).x.round(2)

    def runs(without: str | None) -> list[Run]:
        return [it.weighted(weights(without)) for it in solved]

    print("Mean calibration error, each family left out of its own fit:")
    for family in dict.fromkeys(it.run.family for it in solved):
        own = [it for it in solved if it.run.family == family]
        errors = [calibration_error(it.confidence(weights(family)), it.right) for it in own]
        print(f"  {family:24}{np.mean(errors):8.3f}")
    print("WEIGHTS =", tuple(weights(None).tolist()))
    Rule(verdict.judge, verdict.FITTED, _GRIDS).report(runs(None), runs)


def main(
    data: Annotated[Path, typer.Argument(help="The folder of real data.")],
    seeds: Annotated[int, typer.Option(min=1, help="Draws of each case, at 3 minutes each.")] = 2,
) -> None:
    """Fit the weights of `graphs/assess.py` and the thresholds of `graphs/verdict.py`."""
    small = [case for case in (*graphs.cases(), *graph_kinds.cases()) if not case.large]
    report([solve(case, DataFolder(data), seed) for seed in range(seeds) for case in small])


if __name__ == "__main__":
    typer.run(main)
