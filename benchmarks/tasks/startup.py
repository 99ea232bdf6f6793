"""How long a user waits before any work is done. Each is the best of three, on warm caches."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure
from benchmarks.problems import shapes


def _seconds(bench: Bench, folder: str, *arguments: str) -> float:
    def run() -> None:
        command = [sys.executable, *arguments]
        subprocess.run(command, cwd=folder, env=bench.environment, check=True, capture_output=True)

    return min(timed(run).seconds for _ in range(3))


def startup(bench: Bench, seed: int) -> Iterator[Figure]:
    problem = shapes.protein(bench.data, 10, 2, np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "a.csv"), problem.source, delimiter=",")
        np.savetxt(Path(folder, "b.csv"), problem.target, delimiter=",")
        seconds = _seconds(bench, folder, "-m", "cospace_app", "align", "a.csv", "b.csv", "--json")
        yield Figure("cospace align on a protein", seconds, "s", at_most=bench.scaled(1.5))


def importing(bench: Bench, seed: int) -> Iterator[Figure]:
    code = "import time; t = time.perf_counter(); import cospace; print(time.perf_counter() - t)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))
    yield Figure("import cospace", seconds, "s", at_most=bench.scaled(0.3))


TASKS = [Task("startup-command", startup), Task("startup-import", importing)]
