"""Embedding jobs: quality on graphs, agreement with R, speed and size."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks import scores
from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure, Peer
from benchmarks.problems.synthetic import World
from cospace_client import View
from cospace_core.coordinates.mds import classical_mds
from cospace_core.numerics.arrays import Array


def wikipedia(bench: Bench, seed: int) -> Iterator[Figure]:
    data, rng = bench.data.arrays("multiview/wikipedia"), np.random.default_rng(seed)
    views = {
        name: View(bench.client.upload(data[f"{name}Adj"]), kind="graph", hop_cap=4)
        for name in ("GE", "GF")
    }
    draws = [rng.permutation(len(data["GE"]))[:600] for _ in range(10)]
    for dimension in (None, 10):
        matched = []
        for draw in draws:
            result = bench.client.embed(views, train_rows=draw[:500], dimension=dimension)
            english, french = (rows[draw[500:]] for rows in result.embeddings().values())
            matched.append(scores.partner_accuracy(english, french, np.arange(100)))
            result.delete()
        name = f"Wikipedia graphs, d = {dimension or 'chosen'}: nearest is the partner"
        peer = Peer("MMSJ, d = 10", 13.5, stated=True)
        yield Figure(name, float(np.mean(matched)), "%", None if dimension else 30, peer=peer)


def oracles(bench: Bench, seed: int) -> Iterator[Figure]:
    r, mfeat = bench.data.arrays("multiview/r_oracles"), bench.data.arrays("multiview/mfeat")
    pairs = {"lcs": (r["lcs_X"], r["lcs_Y"]), "mfeat_fou_kar": (mfeat["fou"], mfeat["kar"])}
    for name, (first, second) in pairs.items():
        expected = r[f"{name}_cor"]
        views = {"first": first, "second": second}
        result = bench.client.embed(views, regularization=0, dimension=len(expected))
        gap = float(np.abs(result.report["correlations"] - expected).max())
        yield Figure(f"R's cancor on {name}: largest difference", gap, at_most=1e-8)
    for name in ("eurodist", "UScitiesD"):
        cities = View(r[f"{name}_D"], kind="dissimilarities")
        result = bench.client.embed({"first": cities, "second": cities}, mds_dimension=2)
        gap = _gap_up_to_sign(result.array("first.mds"), r[f"{name}_points"])
        yield Figure(f"R's cmdscale on {name}: largest difference", gap, at_most=1e-8)


def gcca_speed(bench: Bench, seed: int) -> Iterator[Figure]:
    """Our time is a whole job's: reading the inputs, the held-out fit and the verdict too."""
    models = {name: bench.data.vectors(f"sentences/{name}") for name in ("minilm", "e5", "mpnet")}
    training, testing = np.arange(20_000), np.arange(30_000, 32_000)
    splits: dict[str, Any] = {"training": [training], "testing": [testing], "shrinkages": [0.0]}
    zoo = bench.peer("fusion_mcca", 2, dimension=64, **splits, **models)
    views = {name: bench.client.upload(rows[training]) for name, rows in models.items()}
    run = timed(lambda: bench.client.embed(views, dimension=64, regularization=0, seed=seed))
    name = "GCCA of 20,000 x (384 + 384 + 768)"
    ours = [run.value.model.transform(view, rows[testing]) for view, rows in models.items()]
    theirs = Peer("cca-zoo", scores.cosine_top1(*zoo.outputs["scores"][0, 0, 1:])) if zoo else None
    yield Figure(f"{name}: top-1 of fresh rows", scores.cosine_top1(*ours[1:]), "%", peer=theirs)
    peer = Peer("cca-zoo", zoo.cpu_seconds) if zoo else bench.stated("cca-zoo", 6.4)
    yield from bench.job_figures(name, run, peer.value / bench.scaled(5), peer)
    bench.discard(run.value)


def mds_speed(bench: Bench, seed: int) -> Iterator[Figure]:
    """The core alone, on sentences' cosine dissimilarities, whose flat spectrum is hard."""
    rows = np.random.default_rng(seed).permutation(bench.data.vectors("sentences/minilm"))[:4000]
    rows = rows / np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True)
    matrix = (1 - rows @ rows.T).clip(0) * (1 - np.eye(4000))
    seconds = []
    with threadpool_limits(1):
        for _ in range(3):
            start = time.process_time()
            axes = classical_mds(matrix, 50)
            points = axes.basis * (-2 * axes.eigenvalues)
            seconds.append(time.process_time() - start)
    run = bench.peer("fusion_mds", dissimilarities=matrix, dimension=50)
    peer = Peer("scikit-learn", run.cpu_seconds) if run else bench.stated("scikit-learn", 10)
    name = "MDS of 4,000 objects to 50 dimensions"
    yield Figure(f"{name}: CPU", min(seconds), "s", at_most=peer.value / 10, peer=peer)
    if run:
        gap = _gap_up_to_sign(points, run.outputs["points"])
        yield Figure(f"{name}: largest difference from the peer", gap, at_most=1e-8)


def large_features(rows: int, columns: int, bench: Bench, seed: int) -> Iterator[Figure]:
    world = World((columns, columns), np.random.default_rng(seed))
    objects = world.objects(rows)
    views = {"first": world.view(0, objects), "second": world.view(1, objects)}
    run = timed(lambda: bench.client.embed(views))
    name = f"two views of {rows:,} x {columns:,}"
    yield from bench.job_figures(name, run)
    some = {view: bench.client.upload(values[:20_000]) for view, values in views.items()}
    match = timed(
        lambda: run.value.model.match("first", "second", some["first"], corpus=some["second"])
    )
    yield Figure(f"{name}: match of {min(rows, 20_000):,} against as many", match.seconds, "s")
    bench.discard(run.value)


def large_dissimilarities(bench: Bench, seed: int) -> Iterator[Figure]:
    world = World((20, 20), np.random.default_rng(seed))
    objects = world.objects(10_000)
    views = {}
    for index, name in enumerate(("first", "second")):
        rows = world.view(index, objects)
        dataset = bench.client.upload(cdist(rows, rows, "cityblock"))
        views[name] = View(dataset, kind="dissimilarities")
    run = timed(lambda: bench.client.embed(views))
    yield from bench.job_figures("two float64 views of 10,000 x 10,000", run, memory_target=3)
    bench.discard(run.value)


def _gap_up_to_sign(found: Array, expected: Array) -> float:
    return float(np.abs(found * np.sign((found * expected).sum(axis=0)) - expected).max())


TASKS = [
    Task("wikipedia", wikipedia),
    Task("oracles", oracles),
    Task("gcca-speed", gcca_speed),
    Task("mds-speed", mds_speed),
    Task("embed-tall", partial(large_features, 100_000, 384)),
    Task("embed-wide", partial(large_features, 10_000, 4096)),
    Task("embed-dissimilarities", large_dissimilarities),
]
