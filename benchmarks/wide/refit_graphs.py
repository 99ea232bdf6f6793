"""Fits the weights of graph matching's confidence: `python -m benchmarks.wide.refit_graphs DATA`.

Each family is also scored by weights that were fitted without it.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.data import DataFolder
from benchmarks.wide.cases import Case
from benchmarks.wide.families import graphs
from benchmarks.wide.trial import calibration_error
from cospace_core.alignment.graphs import assess
from cospace_core.alignment.graphs.checks import check_graphs
from cospace_core.alignment.graphs.search import find_matching
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.numerics.arrays import Array
from cospace_core.solution import no_progress


@dataclass(frozen=True)
class Nodes:
    """One run's matched source nodes."""

    case: Case
    predictors: Array
    ceilings: Array
    right: Array

    def confidence(self, weights: Array) -> Array:
        return self.ceilings * expit(self.predictors @ weights)

    def loss(self, weights: Array) -> float:
        confidence = self.confidence(weights).clip(1e-6, 1 - 1e-6)
        return -float(np.log(np.where(self.right, confidence, 1 - confidence)).mean())


def solve(case: Case, data: DataFolder) -> Nodes:
    trial, options = case.build(data), AlignmentOptions()
    source, target, anchors = trial.inputs()
    pair = check_graphs(source, target, options, anchors)
    found = find_matching(pair, options, no_progress)
    kept = (found.match >= 0) & (found.best.posterior.hints.bonus == 0)
    right = (found.match == trial.partners) & (not trial.symmetric)
    ceilings = assess.ceilings(pair, found.match)
    return Nodes(case, assess.predictors(found)[kept], ceilings[kept], right[kept])


def fit(runs: list[Nodes]) -> Array:
    """Every run counts alike, whatever its size."""
    return minimize(lambda w: np.mean([run.loss(w) for run in runs]), assess.WEIGHTS).x


def report(runs: list[Nodes]) -> None:
    print("Mean calibration error; highest mean confidence of a wrong run; lowest of a good run.")
    for family in dict.fromkeys(run.case.family for run in runs):
        weights = fit([run for run in runs if run.case.family != family])
        own = [(run.confidence(weights), run.right) for run in runs if run.case.family == family]
        error = np.mean([calibration_error(*run) for run in own])
        wrong = max((guess.mean() for guess, right in own if right.mean() < 0.25), default=np.nan)
        good = min((guess.mean() for guess, right in own if right.mean() > 0.5), default=np.nan)
        print(f"{family:24}{error:8.3f}{wrong:8.2f}{good:8.2f}")
    print("WEIGHTS =", tuple(fit(runs).round(2).tolist()))


if __name__ == "__main__":
    folder = DataFolder(Path(sys.argv[1]))
    report([solve(case, folder) for case in graphs.cases() if not case.large])
