"""Whether the verdict tells good runs from failed ones."""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks import scores
from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure
from benchmarks.problems.trials import Trial, trials

_DRAWS = 4


def _run(bench: Bench, trial: Trial, seed: int) -> tuple[bool, bool]:
    """Whether the run succeeded, and whether it was called reliable."""
    result = bench.client.align(trial.source, trial.target, seed=seed, **trial.options)
    good = trial.pairs is not None and trial.succeeded(
        result.model.transform("source", trial.pairs[0]),
        result.model.transform("target", trial.pairs[1]),
    )
    trusted = result.verdict == "reliable"
    if good != trusted:
        print(f"  {trial.name}: {'good' if good else 'failed'}, {result.verdict}", file=sys.stderr)
    bench.discard(result)
    return good, trusted


def verdicts(bench: Bench, seed: int) -> Iterator[Figure]:
    draws = range(_DRAWS * seed, _DRAWS * (seed + 1))
    runs = [
        _run(bench, t, draw)
        for draw in draws
        for t in trials(bench.data, np.random.default_rng(draw))
    ]
    good, trusted = np.array(runs).T
    yield Figure(
        "verdict: failed runs called reliable",
        int(trusted[~good].sum()),
        at_most=0,
        note=f"of {(~good).sum()}",
    )
    yield Figure(
        "verdict: good runs called reliable",
        scores.percent(trusted[good]),
        "%",
        90,
        note=f"of {good.sum()}",
    )


TASKS = [Task("verdict", verdicts)]
