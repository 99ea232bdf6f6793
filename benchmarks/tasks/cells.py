"""Single cells. SCOT is not a package, so its figures, by its default recipe, are stated."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.problems import cells
from benchmarks.running import solve


def snareseq(bench: Bench, seed: int) -> Iterator[Figure]:
    peer = Peer("SCOT", 0.223, stated=True)
    problem = cells.cells(bench.data, "snareseq", np.random.default_rng(seed), 0.16, peer)
    solved = solve(bench, problem, seed)
    yield from solved.figures
    yield from bench.job_figures(problem.name, solved.run, 4, bench.stated("SCOT", 194))


def scgem(bench: Bench, seed: int) -> Iterator[Figure]:
    peer = Peer("SCOT", 0.215, stated=True)
    problem = cells.cells(bench.data, "scgem", np.random.default_rng(seed), 0.20, peer)
    solved = solve(bench, problem, seed)
    yield from solved.figures
    yield from bench.job_figures(problem.name, solved.run)


def missing_type(bench: Bench, seed: int) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)
    for anchors, removed in product((0, 10), (1, 2, 3, 4)):
        problem = cells.cells_without_type(bench.data, removed, anchors, rng)
        yield from solve(bench, problem, seed).figures


TASKS = [Task("snareseq", snareseq), Task("scgem", scgem), Task("overlap-cells", missing_type)]
