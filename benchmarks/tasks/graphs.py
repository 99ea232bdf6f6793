"""Graph matching through the service, beside scipy's FAQ and graspologic's GOAT."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import combinations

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


def several(name: str, versions: tuple[str, ...], bench: Bench, seed: int) -> Iterator[Figure]:
    """Versions of one network in one job, beside a job for each pair."""
    stored, client = bench.data.arrays(f"graphs/{name}"), bench.client
    nodes = {"a": np.arange(stored["n"])}
    for version in versions:
        truth = stored[f"truth_{version}"]
        nodes[version] = truth[truth[:, 0].argsort(), 1]
    views = {it: View(stored[f"edges_{it}"], kind="graph", ids=range(stored["n"])) for it in nodes}
    together = client.align(views, seed=seed)
    for first, second in combinations(views, 2):
        alone = client.align({it: views[it] for it in (first, second)}, seed=seed)
        ours, own = (
            100
            * np.mean(it.model.match(first, second, k=1).indices[nodes[first], 0] == nodes[second])
            for it in (together, alone)
        )
        title = f"{name}, {first} to {second}: right"
        yield Figure(title, ours, "%", peer=Peer("its own job", own), note=together.verdict)
        alone.delete()
    yield Figure(f"{name}: CPU for {len(views)} graphs", together.usage.cpu_seconds, "s")
    bench.discard(together)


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
    Task("sets-yeast", partial(several, "yeast", ("b05", "b15", "b25"))),
    Task("sets-school", partial(several, "school", ("b95", "b80"))),
    Task("graphs-large", partial(graphs, _LARGE), long=True),
]
