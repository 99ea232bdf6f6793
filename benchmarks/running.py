"""Sends a problem through the service."""

from dataclasses import dataclass, replace

from benchmarks.bench import Bench, Timed, timed
from benchmarks.figure import Figure
from benchmarks.problems import Problem
from cospace_client import Result


@dataclass(frozen=True)
class Solved:
    run: Timed[Result]
    figures: list[Figure]


def solve(bench: Bench, problem: Problem, seed: int) -> Solved:
    """Upload, align and score. The time runs from the first byte sent to the finished job."""
    client = bench.client
    run = timed(lambda: client.align(problem.source, problem.target, seed=seed, **problem.options))
    result = run.value
    figures = [replace(figure, note=result.verdict) for figure in problem.score(result)]
    bench.discard(result)
    return Solved(run, figures)
