"""Domain adaptation: labels carried between the four Office-Caltech collections of pictures."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.scores import nearest_rows, percent
from cospace_client import View
from cospace_core.numerics.arrays import Array


def office_caltech(bench: Bench, seed: int) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)
    domains = [_domain(bench, name, rng) for name in ("amazon", "caltech", "dslr", "webcam")]
    accuracies = defaultdict(list)
    for (source, known), (target, truth) in permutations(domains, 2):
        labelled = View(source, labels=known)
        result = bench.client.align(labelled, target, shared_features=True, seed=seed)
        guesses = {
            "by classify": result.model.classify("target", "source").labels,
            "by 1-NN": known[nearest_rows(result.embedding("target"), result.embedding("source"))],
            "by 1-NN, not aligned": known[nearest_rows(target, source)],
        }
        for way, labels in guesses.items():
            accuracies[way].append(percent(truth == labels))
        bench.discard(result)
    peer = Peer("OTDA, by 1-NN", 48.2, stated=True)
    for way, values in accuracies.items():
        target_mean = 51 if way == "by classify" else None
        name = f"Office-Caltech, mean of 12 pairs: {way}"
        yield Figure(name, float(np.mean(values)), "%", at_least=target_mean, peer=peer)


def _domain(bench: Bench, name: str, rng: np.random.Generator) -> tuple[Array, Array]:
    """Shuffled rows divided by their sum, with standardised columns; and their classes."""
    data = bench.data.arrays(f"office_caltech/{name}")
    order = rng.permutation(len(data["X"]))
    shares = (data["X"] / data["X"].sum(axis=1, keepdims=True, dtype=np.float64))[order]
    spreads = shares.std(axis=0)
    rows = (shares - shares.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    return rows, data["y"].ravel()[order]


TASKS = [Task("office-caltech", office_caltech)]
