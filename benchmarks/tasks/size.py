"""How time and memory grow with the number of rows."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure
from benchmarks.problems.synthetic import independent_samples
from benchmarks.running import solve


def growth(bench: Bench, seed: int) -> Iterator[Figure]:
    before = None
    for rows, seconds, memory in ((2000, None, None), (20_000, None, None), (200_000, 300, 4)):
        problem = independent_samples((rows, rows), 384, np.random.default_rng(seed))
        solved = solve(bench, problem, seed)
        yield from solved.figures
        yield from bench.job_figures(problem.name, solved.run, seconds, memory_target=memory)
        spent = solved.run.value.usage.cpu_seconds
        if before is not None:
            name = f"{problem.name}: CPU over that of a tenth of the rows"
            yield Figure(name, spent / before, "x", at_most=12)
        before = spent


def million(bench: Bench, seed: int) -> Iterator[Figure]:
    problem = independent_samples((1_000_000, 1_000_000), 128, np.random.default_rng(seed))
    solved = solve(bench, problem, seed)
    yield from solved.figures
    yield from bench.job_figures(problem.name, solved.run)


TASKS = [Task("size", growth), Task("million", million, long=True)]
