"""The task that RQ runs for each shard. Only workers import this module."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import structlog

from cospace_core.errors import InputError
from cospace_core.model.file import unpack_model
from cospace_core.numerics.parallel import use_cores
from cospace_worker.attempt import Attempt, current_attempt
from cospace_worker.store.errors import as_refusal
from cospace_worker.store.places import place_at
from cospace_worker.store.transforms import draft_name
from cospace_worker.transforms.plan import NPY, Plan, already_there, check_shard
from cospace_worker.transforms.shards import Route, map_npy, map_parquet

log = structlog.get_logger()


def map_shard(ticket: str) -> None:
    current_attempt.get().run(_map_and_report)


def _map_and_report(attempt: Attempt) -> None:
    store, claim = attempt.store, attempt.claim
    plan = Plan(**attempt.persist(partial(store.blobs.meta, claim.spec)))
    shard = plan.shards[claim.shard]
    # A shard's stage is its name, which a failure of any kind then begins with.
    attempt.persist(partial(store.runs.report_progress, claim.ticket, shard, 0))
    model = unpack_model(*attempt.persist(partial(store.blobs.load, plan.model)))
    route = Route(model, plan.request.view, plan.request.to)
    with use_cores(attempt.cores), _blaming_the_files(shard):
        rows = attempt.persist(partial(_write, attempt, plan, shard, route))
    if attempt.persist(partial(store.transforms.finish_shard, claim.ticket, rows, attempt.usage())):
        log.info("shard mapped", rows=rows)


def _write(attempt: Attempt, plan: Plan, shard: str, route: Route) -> int:
    settings, ticket = attempt.store.settings, attempt.claim.ticket
    check_shard(plan.input, plan.output, shard, settings.transform_roots or plan.roots)
    input, output = (place_at(url, settings) for url in (plan.input, plan.output))
    run, _, turn = ticket.rpartition("-")
    for earlier in range(1, int(turn)):
        output.remove(draft_name(f"{run}-{earlier}"))

    def may_replace() -> bool:
        """After a crash, the file that is there may be this job's own."""
        again = attempt.persist(partial(attempt.store.transforms.begin_commit, ticket))
        return again or plan.request.if_exists == "replace"

    progress = partial(attempt.progress, shard)
    with input.open(shard) as source, output.create(shard, draft_name(ticket), may_replace) as file:
        if shard.lower().endswith(NPY):
            return map_npy(route, source, file, progress)
        return map_parquet(route, source, file, progress, plan.request.column)


@contextmanager
def _blaming_the_files(shard: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise already_there(shard) from None
    except (OSError, ValueError, EOFError, KeyError, pa.ArrowException) as error:
        if isinstance(error, InputError | MemoryError) or as_refusal(error):
            raise
        cause = str(error)[:200].strip()
        raise InputError("unreadable_file", f"It cannot be read or written ({cause}).") from error
