"""What a large job leaves in Redis, and how fast a store of shards is mapped."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import redis
from threadpoolctl import threadpool_limits

from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure, Peer
from benchmarks.problems.synthetic import independent_samples
from cospace_client import Client
from tests.harness import COSPACE, WAIT, Program, Service, metric, upload, wait_until

_COLUMNS = 384
_SHARD_ROWS = 100_000


def redis_memory(bench: Bench, seed: int) -> Iterator[Figure]:
    problem = independent_samples((200_000, 200_000), _COLUMNS, np.random.default_rng(seed))
    with ExitStack() as stack:
        service = _service(stack, _scratch(stack)).wait_until_ready()
        client = stack.enter_context(Client(service.url))
        client.align(problem.source, problem.target, seed=seed)
        memory = stack.enter_context(redis.Redis.from_url(service.redis_url)).info("memory")
        name = f"after {problem.name}"
        for what, field in (("memory", "used_memory"), ("resident memory", "used_memory_rss")):
            yield Figure(f"{name}: Redis's {what}", memory[field] / 1e9, "GB", at_most=0.1)
        yield Figure(f"{name}: in files", metric(service.api, "cospace_file_bytes") / 1e9, "GB")


def shards(count: int, bench: Bench, seed: int) -> Iterator[Figure]:
    """Against a plain script, then with a second pool. Each pool is held to a core of its own."""
    rng, name = np.random.default_rng(seed), f"{count * _SHARD_ROWS:,} x {_COLUMNS}"
    with ExitStack() as stack:
        folder = _scratch(stack)
        _write_store(folder / "in", count, rng)
        started = time.process_time()
        plain = timed(partial(_plain_script, folder, rng))
        plain_cpu = time.process_time() - started

        service = _service(stack, folder, workers=0, transform_roots=folder)
        request = {"model": None, "view": "a", "to": "b", "input": "in", "output": "out"}
        runs = []
        for pools, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
            command = ["taskset", "--cpu-list", str(core), *COSPACE, "worker"]
            stack.callback(Program(command, folder / "pool.log", data_dir=service.data_dir).stop)
            wait_until(lambda n=pools: metric(service.api, "cospace_workers") == 2 * n, 300)
            request["model"] = request["model"] or _linear_model(service.api, rng)
            runs.append(_transform(service.api, request, folder))
        _write_store(folder / "in", 1, rng, _SHARD_ROWS // 5)
        small = _transform(service.api, request, folder)

    one = runs[0]
    for what, ours, theirs in (("CPU", "cpu", plain_cpu), ("wall time", "wall", plain.seconds)):
        peer = Peer("a plain script", theirs)
        yield Figure(f"{name}: {what}", one[f"{ours}_seconds"], "s", None, 1.3 * theirs, peer)
    yield Figure(f"{name}: peak memory", one["peak_bytes"] / 1e9, "GB")
    growth = one["peak_bytes"] / small["peak_bytes"]
    yield Figure(f"{name}: memory over that of one shard a fifth as long", growth, "x", None, 1.3)
    for two in runs[1:]:
        gain = one["wall_seconds"] / two["wall_seconds"]
        note = f"{two['cpu_seconds'] / one['cpu_seconds']:.2f} times the CPU"
        yield Figure(f"{name}: two one-core pools against one", gain, "x", 1.8, note=note)


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cospace-")))


def _service(stack: ExitStack, folder: Path, **settings: object) -> Service:
    service = Service(folder / "data", **settings)
    stack.callback(service.stop)
    return service


def _write_store(
    folder: Path, count: int, rng: np.random.Generator, rows: int = _SHARD_ROWS
) -> None:
    """The shards are links to one file, so no reader waits for the disk."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    vectors = _as_lists(rng.standard_normal((rows, _COLUMNS), np.float32))
    table = pa.table({"id": [f"doc{n}" for n in range(rows)], "vector": vectors})
    pq.write_table(table, folder / "0.parquet", use_dictionary=False)
    for number in range(1, count):
        (folder / f"{number}.parquet").hardlink_to(folder / "0.parquet")


def _as_lists(rows: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def _plain_script(folder: Path, rng: np.random.Generator) -> None:
    weights = rng.standard_normal((_COLUMNS, _COLUMNS), np.float32)
    (folder / "plain").mkdir()
    with threadpool_limits(1):
        for path in (folder / "in").iterdir():
            table = pq.read_table(path, use_threads=False)
            rows = table["vector"].combine_chunks().flatten().to_numpy().reshape(-1, _COLUMNS)
            table = table.set_column(1, "vector", _as_lists(rows @ weights))
            pq.write_table(table, folder / "plain" / path.name, use_dictionary=False)
    shutil.rmtree(folder / "plain")


def _linear_model(api, rng: np.random.Generator) -> str:
    rows = rng.standard_normal((2000, _COLUMNS), np.float32)
    turned = rows @ np.linalg.qr(rng.standard_normal((_COLUMNS, _COLUMNS), np.float32))[0]
    views = [{"name": name, "data": upload(api, it)} for name, it in (("a", rows), ("b", turned))]
    return _ended(api, "/v1/embeddings", {"views": views, "dimension": _COLUMNS})["id"]


def _transform(api, request: dict, folder: Path) -> dict:
    usage = _ended(api, "/v1/transforms", request)["usage"]
    shutil.rmtree(folder / "out")
    return usage


def _ended(api, route: str, request: dict) -> dict:
    job = api.post(route, json=request, headers=WAIT).raise_for_status().json()
    while job["status"] in ("queued", "running"):
        job = api.get(f"/v1/jobs/{job['id']}", headers=WAIT).json()
    assert job["status"] == "succeeded", job["error"]
    return job


TASKS = [
    Task("storage", redis_memory),
    Task("shards", partial(shards, 6)),
    Task("shards-5m", partial(shards, 50), long=True),
]
