"""The task that RQ runs. Only workers import this module, since it loads the solvers."""

from collections.abc import Mapping

import structlog
from redis import OutOfMemoryError

from cospace_core.alignment import align as alignment
from cospace_core.data.table import Table
from cospace_core.errors import InputError
from cospace_core.fusion import embed as fusion
from cospace_core.numerics.parallel import use_cores
from cospace_core.schema import Report
from cospace_core.solution import Progress, Solution
from cospace_worker.attempt import Attempt, current_attempt
from cospace_worker.spec import Spec
from cospace_worker.store.errors import StoreError

log = structlog.get_logger()


def solve(ticket: str) -> None:
    """Any error fails the run for good: the same input would raise it again."""
    attempt = current_attempt.get()
    try:
        _solve_and_publish(attempt)
    except Exception as error:
        code, detail = _explain(error)
        if attempt.persist(lambda: attempt.store.runs.fail(ticket, code, detail)):
            log.warning("job failed", code=code, exc_info=code == "solver_error")


def run_solver(spec: Spec, tables: Mapping[str, Table], progress: Progress) -> Solution[Report]:
    return spec.solve(tables, progress)


def warm_up() -> None:
    """Compile and load all that a job needs, so that every fork inherits it."""
    for method in (alignment, fusion):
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


def _explain(error: Exception) -> tuple[str, str]:
    if isinstance(error, InputError | StoreError):
        return error.code, error.detail
    if isinstance(error, MemoryError):
        return "out_of_memory", "The worker's machine ran out of memory. Send fewer rows."
    if isinstance(error, OutOfMemoryError):
        return "store_full", "Redis had no room for the result. Delete datasets, jobs or models."
    return "solver_error", (
        f"The solver stopped on a fault of its own ({type(error).__name__}). "
        "The service's log has the details, under this job's id."
    )
