"""The task that RQ runs. Only workers import this module, since it loads the solvers."""

from collections.abc import Mapping

import structlog

from cospace_core.alignment import align as alignment
from cospace_core.alignment import sets  # noqa: F401  Every fork inherits it.
from cospace_core.alignment.graphs import align as graphs
from cospace_core.data.table import Table
from cospace_core.fusion import embed as fusion
from cospace_core.numerics.parallel import use_cores
from cospace_core.schema import Report
from cospace_core.solution import Progress, Solution
from cospace_worker.attempt import Attempt, current_attempt
from cospace_worker.spec import Spec

log = structlog.get_logger()


def solve(ticket: str) -> None:
    current_attempt.get().run(_solve_and_publish)


def run_solver(spec: Spec, tables: Mapping[str, Table], progress: Progress) -> Solution[Report]:
    return spec.solve(tables, progress)


def warm_up() -> None:
    """Compile and load all that a job needs, so that every fork inherits it."""
    for method in (alignment, graphs, fusion):
        try:
            method.warm_up()
        except Exception:
            # Jobs then start slowly or fail with their cause, which is better than no workers.
            log.exception("warm-up failed", method=method.__name__)


def _solve_and_publish(attempt: Attempt) -> None:
    store, claim = attempt.store, attempt.claim
    spec = attempt.persist(lambda: Spec.read(store.blobs, claim.spec))
    with use_cores(attempt.cores):
        # The tables have no name here, so that they are freed before the result is written.
        solution = run_solver(
            spec, attempt.persist(lambda: spec.tables(store.blobs)), attempt.progress
        )
    usage = attempt.usage()
    if attempt.persist(lambda: store.runs.publish(claim.ticket, solution, usage)):
        log.info("job succeeded", kind=spec.kind, seconds=usage.wall_seconds)
