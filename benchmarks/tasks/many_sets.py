"""Three or more sets in one job: beside a job for each pair, and beside Harmony."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import scores
from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.problems.disguise import turned
from cospace_client import Result
from cospace_core.numerics.arrays import Array

_MODELS = ("minilm", "e5", "mpnet", "german")
_NEIGHBORS = 30


def captions(bench: Bench, seed: int) -> Iterator[Figure]:
    """3,000 different captions for each model, and 2,000 that none has for the test."""
    rng, client = np.random.default_rng(seed), bench.client
    vectors = {name: turned(bench.data.vectors(f"captions/{name}"), rng) for name in _MODELS}
    drawn = rng.permutation(12_000).reshape(len(_MODELS), -1)
    sets = {name: vectors[name][rows] for name, rows in zip(_MODELS, drawn, strict=True)}

    def top1(result: Result, pair: tuple[str, str]) -> float:
        return scores.cosine_top1(
            *(result.model.transform(it, vectors[it][12_000:]) for it in pair)
        )

    together = client.align(sets, seed=seed)
    stranger = bench.data.vectors("images/dino")[:3000]
    crowded = client.align(sets | {"pictures": stranger}, seed=seed)
    losses, seconds = [], 0.0
    for pair in combinations(_MODELS, 2):
        alone = client.align({name: sets[name] for name in pair}, seed=seed)
        ours, own = top1(together, pair), Peer("its own job", top1(alone, pair))
        yield Figure(f"four models, {' to '.join(pair)}: top-1", ours, "%", own.value, peer=own)
        losses.append(ours - top1(crowded, pair))
        seconds += alone.usage.cpu_seconds
        alone.delete()
    spent, six = together.usage.cpu_seconds, Peer("six jobs", seconds)
    yield Figure("four models: CPU", spent, "s", None, 0.6 * seconds, six, together.verdict)
    verdicts = crowded.report["quality"]["views"]
    named = [name for name, verdict in verdicts.items() if verdict == "unreliable"]
    yield Figure("a fifth, unrelated set: it alone is named", named == ["pictures"], at_least=1)
    yield Figure("a fifth, unrelated set: points lost by the rest", max(losses), at_most=1)
    together.delete()
    bench.discard(crowded)


def mixing_and_purity(rows: Array, batch: Array, label: Array) -> tuple[float, float]:
    """Of a cell's 30 neighbours: the share from other batches, over that share if its label were
    fully mixed; and the share with its label."""
    near = np.argsort(cdist(rows, rows), axis=1)[:, 1 : _NEIGHBORS + 1]
    alike = label[:, None] == label
    expected = (alike & (batch[:, None] != batch)).sum(axis=1) / alike.sum(axis=1)
    mixing = (batch[near] != batch[:, None]).mean() / expected.mean()
    return float(mixing), float((label[near] == label[:, None]).mean())


def batches(name: str, bench: Bench, seed: int) -> Iterator[Figure]:
    stored = bench.data.arrays(f"batches/{name}")
    order = np.argsort(stored["batch"], kind="stable")
    rows, batch, label = (stored[key][order] for key in ("X", "batch", "label"))
    sets = {f"batch_{it}": rows[batch == it] for it in np.unique(batch)}
    result = bench.client.align(sets, shared_features=True, map="flexible", seed=seed)
    mixing, purity = mixing_and_purity(np.vstack([*result.embeddings().values()]), batch, label)
    peers = [None] * 3
    if run := bench.peer("batches_harmony", 2, rows=rows, batch=batch):
        theirs = *mixing_and_purity(run.outputs["embedding"], batch, label), run.cpu_seconds
        peers = [Peer("harmonypy", value) for value in theirs]
    _, least, most = (peer and round(peer.value, 3) for peer in peers)
    yield Figure(f"{name}: mixing", mixing, "", 0.95, peer=peers[0], note=result.verdict)
    yield Figure(f"{name}: purity", round(purity, 3), "", least, peer=peers[1])
    yield Figure(f"{name}: CPU", result.usage.cpu_seconds, "s", None, most, peers[2])
    bench.discard(result)


TASKS = [
    Task("sets-captions", captions),
    *(Task(f"sets-{it}", partial(batches, it)) for it in ("cell_lines", "pbmc_chemistries")),
]
