"""Inputs of unusual shapes, through each interface.

An interface's figure leaves the solve out, and so holds what the interface itself costs: start-up,
upload and download.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure
from benchmarks.problems.synthetic import World, independent_samples
from cospace_client import Result
from cospace_core.numerics.arrays import Matrix

Inputs = dict[str, Matrix]
_ROUTES = {"align": "/v1/alignments", "embed": "/v1/embeddings"}


def _unpaired(rows: tuple[int, int], columns: int, rng: np.random.Generator) -> Inputs:
    problem = independent_samples(rows, columns, rng)
    return {"source": problem.source, "target": problem.target}


def _ten_views(rng: np.random.Generator) -> Inputs:
    world = World(tuple(range(50, 250, 20)), rng)
    objects = world.objects(5000)
    return {f"view{index}": world.view(index, objects) for index in range(10)}


def _word_counts(rng: np.random.Generator) -> Inputs:
    """10,000 documents of 60 words on 50 topics, in two vocabularies of 30,000 words."""
    topics = rng.integers(50, size=(10_000, 1))
    documents = np.repeat(np.arange(10_000), 60)

    def counts() -> Matrix:
        words = (600 * topics + rng.zipf(1.3, (10_000, 60))) % 30_000
        entries = np.ones(words.size, np.float32), (documents, words.ravel())
        return sparse.csr_array(entries, shape=(10_000, 30_000))

    return {"first": counts(), "second": counts()}


_SHAPES: dict[str, tuple[str, Callable[[np.random.Generator], Inputs]]] = {
    "small": ("align", partial(_unpaired, (200, 200), 3)),
    "wide": ("align", partial(_unpaired, (3000, 3000), 4096)),
    "tall": ("align", partial(_unpaired, (100_000, 100_000), 3)),
    "lopsided": ("align", partial(_unpaired, (500, 100_000), 64)),
    "ten-views": ("embed", _ten_views),
    "sparse": ("embed", _word_counts),
}


def width(shape: str, bench: Bench, seed: int) -> Iterator[Figure]:
    command, build = _SHAPES[shape]
    inputs, client = build(np.random.default_rng(seed)), bench.client
    run = timed(
        lambda: client.align(*inputs.values()) if command == "align" else client.embed(inputs)
    )
    result = run.value
    yield from bench.job_figures(shape, run)
    yield Figure(f"{shape}: client, over the solve", run.seconds - result.usage.wall_seconds, "s")
    with tempfile.TemporaryDirectory() as name:
        files = {view: _save(rows, Path(name, view)) for view, rows in inputs.items()}
        for way, submit in (("multipart", _multipart), ("command line", _command_line)):
            job = timed(partial(submit, bench, command, files))
            solve = 0 if job.value["cached"] else job.value["usage"]["wall_seconds"]
            yield Figure(f"{shape}: {way}, over the solve", job.seconds - solve, "s")
            client.job(job.value["id"]).delete()
        for way, call in _result_calls(result, inputs, Path(name)).items():
            yield Figure(f"{shape}: {way}", timed(call).seconds, "s")
    bench.discard(result)


def _result_calls(result: Result, inputs: Inputs, folder: Path) -> dict[str, Callable[[], object]]:
    first, last = result.views[0], result.views[-1]
    return {
        "embeddings as arrays": result.embeddings,
        "bundle": partial(result.save, folder / "bundle.zip"),
        "transform of a whole view": partial(result.model.transform, last, inputs[last]),
        "match of 200 rows": partial(result.model.match, first, last, inputs[first][:200]),
    }


def _save(rows: Matrix, stem: Path) -> Path:
    if isinstance(rows, np.ndarray):
        np.save(stem.with_suffix(".npy"), rows)
        return stem.with_suffix(".npy")
    sparse.save_npz(stem.with_suffix(".npz"), rows, compressed=False)
    return stem.with_suffix(".npz")


def _multipart(bench: Bench, command: str, files: dict[str, Path]) -> Any:
    with ExitStack() as stack:
        parts = {view: stack.enter_context(path.open("rb")) for view, path in files.items()}
        reply = bench.http.post(_ROUTES[command], files=parts)
    return bench.client.job(reply.raise_for_status().json()["id"]).wait().record


def _command_line(bench: Bench, command: str, files: dict[str, Path]) -> Any:
    address = {"COSPACE_URL": bench.address.url, "COSPACE_API_KEY": bench.address.api_key or ""}
    call = [sys.executable, "-m", "cospace_app", command, *map(str, files.values())]
    call += ["--json", "--quiet", "--accept", "unreliable"]
    folder = next(iter(files.values())).parent
    return json.loads(subprocess.check_output(call, cwd=folder, env=bench.environment | address))


TASKS = [Task(f"width-{shape}", partial(width, shape)) for shape in _SHAPES]
