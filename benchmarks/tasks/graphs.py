"""Graph matching through the service, beside scipy's FAQ and graspologic's GOAT."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import quadratic_assignment

from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure, Peer
from benchmarks.wide.cases import all_cases
from benchmarks.wide.families.graphs import GraphTrial
from benchmarks.wide.trial import calibration_error
from cospace_client import View
from cospace_core.numerics.arrays import Array

# For each case of the wide benchmark: the most CPU seconds and GB, where there is a target.
_SMALL = {
    "worm/left to right": (None, None),
    "maggot-graph/left to right": (None, None),
    "mouse/left to right": (None, None),
    "school/80% of the edges": (None, None),
    "yeast/5% more edges": (4, None),
    "yeast/25% more edges": (4, None),
    "wikipedia-graph/English to French": (5, None),
}
_LARGE = {
    "authors/ACM to DBLP": (30, 2),
    "uniform-graphs/100,000 nodes": (120, 4),
    "preferential-graphs/100,000 nodes": (120, 4),
}
# Both peers work on dense matrices, in cubic time.
_MOST_PEER_NODES = 2000


def graphs(cases: dict, bench: Bench, seed: int) -> Iterator[Figure]:
    for name, (seconds, memory) in cases.items():
        trial = all_cases()[name].build(bench.data, seed)
        features = trial.features or (None, None)
        sides = [View(trial.adjacency(k), kind="graph", features=features[k]) for k in (0, 1)]
        run = timed(partial(bench.client.align, *sides, seed=seed))
        match, confidence = (run.value.array(f"source.{it}") for it in ("match", "confidence"))
        right, goal = _right(trial, match), trial.at_least["match"]
        yield Figure(f"{name}: right", right, "%", at_least=goal, note=run.value.verdict)
        error = calibration_error(confidence, (match == trial.partners) & (match >= 0))
        yield Figure(f"{name}: calibration error", error)
        yield from bench.job_figures(name, run, seconds, memory_target=memory)
        for peer, found, cpu in _peers(bench, trial) if trial.sizes[0] < _MOST_PEER_NODES else ():
            share = Peer(peer, _right(trial, found))
            yield Figure(
                f"{name}: right, beside {peer}", right, "%", peer=share, note=f"{cpu:.1f} s"
            )
        bench.discard(run.value)


def _right(trial: GraphTrial, match: Array) -> float:
    return 100 * float((match == trial.partners)[trial.partners >= 0].mean())


def _peers(bench: Bench, trial: GraphTrial) -> Iterator[tuple[str, Array, float]]:
    """Each with its defaults: its name, its matching and its CPU seconds."""
    first, second = (trial.adjacency(side).toarray() for side in (0, 1))
    start = time.process_time()
    options = {"maximize": True, "rng": np.random.default_rng(0)}
    found = quadratic_assignment(first, second, options=options).col_ind
    yield "FAQ", found, time.process_time() - start
    if run := bench.peer("graspologic_goat", first=first, second=second):
        yield "GOAT", run.outputs["match"], run.cpu_seconds


TASKS = [
    Task("graphs", partial(graphs, _SMALL)),
    Task("graphs-large", partial(graphs, _LARGE), long=True),
]
