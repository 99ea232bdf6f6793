"""How time and memory grow with the number of rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from redis import Redis

from benchmarks.bench import Bench, Task, median_ms, timed
from benchmarks.figure import Figure
from benchmarks.problems.language import blended_sentences
from benchmarks.problems.synthetic import independent_samples
from benchmarks.running import solve


def growth(bench: Bench, seed: int) -> Iterator[Figure]:
    before = None
    for rows in (2000, 20_000, 200_000):
        problem = independent_samples((rows, rows), 384, np.random.default_rng(seed))
        solved = solve(bench, problem, seed)
        yield from solved.figures
        yield from bench.job_figures(problem.name, solved.run)
        spent = solved.run.value.usage.cpu_seconds
        if before is not None:
            name = f"{problem.name}: CPU over that of a tenth of the rows"
            yield Figure(name, spent / before, "x", at_most=12)
        before = spent


def million(bench: Bench, seed: int) -> Iterator[Figure]:
    problem = independent_samples((1_000_000, 1_000_000), 128, np.random.default_rng(seed))
    solved = solve(bench, problem, seed)
    yield from solved.figures
    yield from bench.job_figures(problem.name, solved.run, 45)


def real_vectors(rows: int, bench: Bench, seed: int) -> Iterator[Figure]:
    """A large job, what it leaves in Redis, and the first queries to its model."""
    problem, client = blended_sentences(bench.data, rows, np.random.default_rng(seed)), bench.client
    run = timed(lambda: client.align(problem.source, problem.target, seed=seed))
    yield from bench.job_figures(problem.name, run, 18, memory_target=1.2)
    if bench.address.redis_url:
        with Redis.from_url(bench.address.redis_url) as redis:
            held = redis.info("memory")["used_memory"] / 1e9
        yield Figure(f"{problem.name}: Redis's memory afterwards", held, "GB", at_most=0.1)
    model, queries = run.value.model, iter(problem.source)

    def match() -> None:
        model.match("source", "target", next(queries)[None])

    yield Figure("first match of one row", timed(match).seconds, "s", at_most=bench.scaled(0.3))
    yield Figure("later matches", median_ms(match, 101), "ms", at_most=bench.scaled(5))
    yield from problem.score(run.value)
    bench.discard(run.value)


TASKS = [
    Task("size", growth),
    Task("size-real", partial(real_vectors, 200_000)),
    Task("million", million, long=True),
]
