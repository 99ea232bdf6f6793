"""Proteins and moons, beside graspologic."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import scores
from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.problems import Problem, shapes
from benchmarks.running import Solved, solve


def protein(bench: Bench, seed: int) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)
    poses = [(model, factor) for model in (10, 21) for factor in (2, 4)] * 3
    problems = [shapes.protein(bench.data, model, factor, rng) for model, factor in poses]
    runs = [solve(bench, problem, seed) for problem in problems]
    for solved in runs:
        yield from solved.figures
    peer_share, peer_time = _graspologic(bench, problems)
    share = scores.percent([solved.figures[0].holds is True for solved in runs])
    yield Figure("protein: poses with 95% right", share, "%", at_least=100, peer=peer_share)
    yield from bench.job_figures("protein, median pose", _median(runs).run, 0.2, peer_time)
    for dimension in (2, 1):
        yield from solve(bench, shapes.protein(bench.data, 10, 2, rng, dimension), seed).figures


def cut_protein(bench: Bench, seed: int) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)
    for declared in (True, False):
        problems = [shapes.cut_protein(bench.data, model, declared, rng) for model in (10, 21)]
        runs = [solve(bench, problem, seed) for problem in problems]
        for solved in runs:
            yield from solved.figures
        yield from bench.job_figures(problems[0].name, _median(runs).run)


def moons(bench: Bench, seed: int) -> Iterator[Figure]:
    rng = np.random.default_rng(seed)
    for noisy, peer in ((False, None), (True, Peer("COOT", 75.6, stated=True))):
        problems = [shapes.moons(degrees, noisy, rng) for degrees in range(10, 131, 10)]
        runs = [solve(bench, problem, seed) for problem in problems]
        yield from (replace(figure, peer=peer) for solved in runs for figure in solved.figures)
        yield from bench.job_figures(f"{problems[0].name}, median angle", _median(runs).run)


def _median(runs: list[Solved]) -> Solved:
    return sorted(runs, key=lambda solved: solved.run.seconds)[len(runs) // 2]


def _graspologic(bench: Bench, problems: list[Problem]) -> tuple[Peer | None, Peer | None]:
    """Its share of poses solved, and its time for one."""
    sources, targets = [p.source for p in problems], [p.target for p in problems]
    run = bench.peer("graspologic_procrustes", sources=sources, targets=targets)
    if run is None:
        return None, None
    partners = np.array([problem.partners for problem in problems])
    answers = run.outputs["sources"], run.outputs["targets"], partners
    share = scores.percent([right >= 95 for right in map(scores.partner_accuracy, *answers)])
    return Peer("graspologic", share), Peer("graspologic", run.cpu_seconds / len(problems))


TASKS = [Task("protein", protein), Task("moons", moons), Task("overlap-protein", cut_protein)]
