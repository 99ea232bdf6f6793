"""Maps that bend, on deformed shapes and drifting sensors. The peers' figures are stated."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.problems.disguise import shuffled
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.neighbors import nearest


def shapes(bench: Bench, seed: int) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)
    fish, hinge = bench.data.arrays("scans/deformed"), bench.data.arrays("protein/hinge")
    source, target = fish["fish_source"], fish["fish_target"]
    result = bench.client.align(source, shuffled(target, rng)[0], map="flexible", seed=seed)
    errors = np.linalg.norm(result.model.transform("source", source, to="target") - target, axis=1)
    error, peer = float(np.sqrt(np.mean(errors**2))), Peer("CPD", 0.02, stated=True)
    yield Figure("fish: error", error, at_most=0.02, peer=peer, note=result.verdict)
    target, places = shuffled(hinge["ca_4ake"], rng)
    result = bench.client.align(hinge["ca_1ake"], target, map="flexible", seed=seed)
    right, peer = 100 * (result.array("source.match") == places).mean(), Peer("TM-align", 71, True)
    yield Figure("hinge: right residue", right, "%", 71, peer=peer, note=result.verdict)


def gas_drift(bench: Bench, seed: int) -> Iterator[Figure]:
    gases, peer = bench.data.arrays("batches/gas_drift"), Peer("CORAL", 0.61, stated=True)
    first = gases["domain"] == 1

    def accuracy(later: Array, normalize: str) -> float:
        options = {"map": "flexible", "shared_features": True, "normalize": normalize, "seed": seed}
        result = bench.client.align(gases["X"][first], gases["X"][later], **options)
        found = nearest(result.embedding("target"), result.embedding("source"), 1).indices[:, 0]
        return float((gases["label"][first][found] == gases["label"][later]).mean())

    for normalize, goal in (("auto", 0.75), ("standard", None)):
        scores = [
            accuracy(gases["domain"] == it, normalize) for it in np.unique(gases["domain"])[1:]
        ]
        name, each = (
            f"gas drift, {normalize}: 1-NN accuracy",
            " ".join(f"{it:.2f}" for it in scores),
        )
        yield Figure(name, float(np.mean(scores)), "", goal, None, peer, each)


TASKS = [Task("flexible-shapes", shapes), Task("flexible-gas", gas_drift)]
