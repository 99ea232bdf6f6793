"""Changing embedding model, beside ridge, Procrustes and kernel ridge on the same pairs.

Recall is the share of the new model's own top 10 that its queries find in the mapped old index.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import orthogonal_procrustes, solve

from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure, Peer
from cospace_client import Result
from cospace_core.numerics.arrays import Array, padded, unit_rows
from cospace_core.numerics.tiles import top_products

# The old and the new model, the rows of the index, and those of the queries.
_CORPORA = {
    "sentences": (
        "sentences/minilm",
        "sentences/mpnet",
        np.s_[20_000:30_000],
        np.s_[30_000:31_000],
    ),
    "captions": ("captions/e5", "captions/mpnet", np.s_[6000:12_000], np.s_[12_000:]),
    "images": ("images/resnet50", "images/dino", np.s_[4000:9000], np.s_[9000:]),
    "sentences to e5": ("sentences/mpnet", "sentences/e5", np.s_[20_000:30_000], np.s_[33_000:]),
}


@dataclass(frozen=True)
class _Store:
    old: Array
    new: Array
    index: slice
    queries: slice

    @classmethod
    def of(cls, bench: Bench, corpus: str) -> "_Store":
        old, new, index, queries = _CORPORA[corpus]
        return cls(*(unit_rows(bench.data.vectors(name)) for name in (old, new)), index, queries)

    def top(self, index: Array) -> Array:
        return top_products(self.new[self.queries], unit_rows(index), 10).indices

    @cached_property
    def truth(self) -> Array:
        return self.top(self.new[self.index])

    def recall(self, found: Array) -> float:
        return 100 * float((found[:, :, None] == self.truth[:, None]).any(axis=2).mean())

    def mapped(self, result: Result) -> Array:
        return result.model.transform("source", self.old[self.index], to="target")


def _baselines(store: _Store, pairs: int) -> dict[str, Array]:
    """Each maps centred unit rows. Ridge and kernel ridge have the settings that do best here."""
    old_mean, new_mean = store.old[:pairs].mean(axis=0), store.new[:pairs].mean(axis=0)
    x, index = unit_rows(store.old[:pairs] - old_mean), unit_rows(store.old[store.index] - old_mean)
    y, width = store.new[:pairs] - new_mean, max(x.shape[1], store.new.shape[1])
    turn = orthogonal_procrustes(padded(x, (pairs, width)), padded(y, (pairs, width)))[0]

    def kernel(rows: Array) -> Array:
        cosines = rows @ x.T
        return np.asarray(np.exp(cosines - 1) + 0.3 * cosines)

    def ridged(gram: Array, penalty: float, targets: Array) -> Array:
        gram[np.diag_indices(len(gram))] += penalty
        return solve(gram, targets, assume_a="pos", overwrite_a=True, check_finite=False)

    size, weights = np.linalg.norm(y, axis=1).mean(), ridged(kernel(x), 0.02, y)
    return {
        "ridge": index @ ridged(x.T @ x, 0.3, x.T @ y) + new_mean,
        "Procrustes": size * index @ turn[: x.shape[1], : y.shape[1]] + new_mean,
        "kernel ridge": np.vstack([kernel(it) @ weights for it in np.array_split(index, 10)])
        + new_mean,
    }


def _fit(bench: Bench, source: Array, target: Array, pairs: int, **options: object) -> Result:
    anchors = np.c_[:pairs, :pairs] if pairs else None
    return bench.client.align(source, target, anchors=anchors, **options)


def paired(
    corpus: str, pairs: int, goal: float | None, bench: Bench, seed: int
) -> Iterator[Figure]:
    store, name = _Store.of(bench, corpus), f"{corpus}, {pairs:,} pairs"
    fit = partial(_fit, bench, store.old[:pairs], store.new[:pairs], pairs, seed=seed)
    linear, flexible = fit(), fit(map="flexible")
    peers = [Peer(k, store.recall(store.top(v))) for k, v in _baselines(store, pairs).items()]
    line, bent = store.mapped(linear), store.mapped(flexible)
    for peer in peers[:2]:
        yield Figure(f"{name}, beside {peer.name}", store.recall(store.top(line)), "%", peer=peer)
    recall, report = store.recall(store.top(bent)), flexible.report["migration"]
    promised = f"promised {report['mapped_index']['recall']:.1%} in {report['corpus_size']:,} rows"
    yield Figure(f"{name}, flexible", recall, "%", goal, peer=peers[2], note=promised)
    if corpus == "captions":
        same_picture = (store.top(bent) == 4000 + np.arange(2000)[:, None]).any(axis=1).mean()
        yield Figure(f"{name}, flexible: the same picture", 100 * same_picture, "%", 72.5)
    found = store.top(np.where(np.arange(len(bent))[:, None] % 2, bent, store.new[store.index]))
    share, half_goal = f"mapped rows get {(found % 2).mean():.0%}", 77 if pairs == 10_000 else None
    yield Figure(f"{name}, half migrated", store.recall(found), "%", half_goal, note=share)
    slow, fast = (
        min(timed(partial(store.mapped, result)).seconds for _ in range(2))
        for result in (flexible, linear)
    )
    yield Figure(f"{name}: flexible transform over linear", slow / fast, "x", at_most=10)
    for kind, result in (("linear", linear), ("flexible", flexible)):
        yield Figure(f"{name}, {kind}: CPU", result.usage.cpu_seconds, "s")


def unpaired(bench: Bench, seed: int) -> Iterator[Figure]:
    """10,000 different rows a side, and more and more pairs."""
    store, least = _Store.of(bench, "sentences"), None
    for pairs, kind in ((0, "auto"), (100, "auto"), (1000, "auto"), (1000, "flexible")):
        target = np.vstack([store.new[:pairs], store.new[10_000 + pairs : 20_000]])
        result = _fit(bench, store.old[:10_000], target, pairs, map=kind, seed=seed)
        recall, anchors = store.recall(store.top(store.mapped(result))), result.report["anchors"]
        name, goal = f"10,000 rows a side, {pairs:,} pairs, {kind}", 55 if kind != "auto" else least
        yield Figure(name, recall, "%", goal, note=f"{result.usage.cpu_seconds:.1f} s")
        least = recall
        if pairs:
            fresh = result.model.transform("source", store.old[store.queries], to="target")
            real, found = (
                top_products(it, target, 10)[0] for it in (store.new[store.queries], fresh)
            )
            share = (real[:, :, None] == found[:, None]).any(axis=2).mean()
            error = abs(anchors["neighbor_recall_at_10"] - share)
            yield Figure(f"{name}: error of neighbor_recall_at_10", error, at_most=0.05)
            yield Figure(f"{name}: rejected", anchors["rejected"], at_most=0)


TASKS = [
    Task("migration-sentences-1k", partial(paired, "sentences", 1000, 52.5)),
    Task("migration-sentences-10k", partial(paired, "sentences", 10_000, 61)),
    Task("migration-captions", partial(paired, "captions", 6000, 71.5)),
    Task("migration-images", partial(paired, "images", 3000, None)),
    Task("migration-e5", partial(paired, "sentences to e5", 3000, None)),
    Task("migration-unpaired", unpaired),
]
