"""What the service adds to the mathematics."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.bench import Bench, Task, median_ms, timed
from benchmarks.figure import Figure, Peer
from benchmarks.machine import child_memory_growth, loopback_seconds
from benchmarks.problems.synthetic import World
from cospace_client import Result


def overhead(bench: Bench, seed: int) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)

    def submit(points: list[list[float]]) -> Any:
        request = {"source": {"data": points}, "target": {"data": points}}
        reply = bench.http.post("/v1/alignments", json=request, headers={"Prefer": "wait=60"})
        return reply.raise_for_status().json()

    limit = bench.scaled
    sets = rng.standard_normal((31, 20, 3)).tolist()
    runs = [timed(partial(submit, points)) for points in sets]
    extra = statistics.median(run.seconds - run.value["usage"]["wall_seconds"] for run in runs)
    bare = Peer("a bare RQ job", limit(12.5), stated=True)
    yield Figure("tiny job, over its solve", 1e3 * extra, "ms", at_most=limit(50), peer=bare)
    yield Figure("cached job", median_ms(partial(submit, sets[0]), 101), "ms", at_most=limit(10))
    for run in runs:
        bench.client.job(run.value["id"]).delete()

    result = _model_of_384_columns(bench, rng)
    vector = rng.standard_normal(384).astype(np.float32)
    request = {"view": "first", "data": [vector.tolist()]}
    path = f"/v1/models/{result.model.name}/transform"
    calls = {
        "as JSON": lambda: bench.http.post(path, json=request).raise_for_status(),
        "by the client": lambda: result.model.transform("first", vector),
    }
    for way, call in calls.items():
        name = f"one 384-d vector through transform, {way}"
        yield Figure(name, median_ms(call, 301), "ms", at_most=limit(3))
    bench.discard(result)


def bulk_transform(bench: Bench, seed: int) -> Iterator[Figure]:
    """numpy writes into memory that it already has; the transfer is through a bare socket."""
    rng = np.random.default_rng(seed)
    result = _model_of_384_columns(bench, rng)
    mean, projection = (result.array(f"first.{part}") for part in ("mean", "projection"))
    mean, projection = mean.astype(np.float32), projection.astype(np.float32)
    rows = rng.random((1_000_000, 384), np.float32)
    moved = np.ones((len(rows), projection.shape[1]), np.float32)
    alone = timed(lambda: np.subtract(np.matmul(rows, projection, moved), mean @ projection, moved))
    transfer = loopback_seconds(rows.nbytes + moved.nbytes)
    with child_memory_growth() as growth:
        ours = timed(lambda: result.model.transform("first", rows).shape)
    floor = Peer("numpy plus the transfer", alone.seconds + transfer)
    name = "1,000,000 x 384 through transform"
    yield Figure(name, ours.seconds, "s", at_most=3 * floor.value, peer=floor)
    yield bench.share_of_peak(name, 2 * rows.size * projection.shape[1], ours.seconds)
    yield from (Figure(f"{name}: growth of the service's memory", gb, "GB") for gb in growth)
    bench.discard(result)


def _model_of_384_columns(bench: Bench, rng: np.random.Generator) -> Result:
    world = World((384, 384), rng)
    objects = world.objects(2000)
    views = {"first": world.view(0, objects), "second": world.view(1, objects)}
    return bench.client.embed(views, dimension=384, regularization=0)


TASKS = [Task("overhead", overhead), Task("bulk-transform", bulk_transform)]
