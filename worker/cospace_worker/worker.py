"""An RQ worker that forks for each run, and watches the fork: its lease, its time and its size."""

import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType

import rq
import structlog
from redis import RedisError
from rq.exceptions import StopRequested
from rq.executions import Execution
from rq.job import Job
from rq.serializers import JSONSerializer

from cospace_worker.attempt import Attempt, current_attempt
from cospace_worker.processes import describe_exit, die_with_parent
from cospace_worker.resources import own_memory
from cospace_worker.settings import Settings, readable_size
from cospace_worker.store import Store
from cospace_worker.store.link import connect
from cospace_worker.store.tickets import Lane, Tickets

log = structlog.get_logger()

Settlement = Callable[[], bool]

_WATCH_PAUSE = 0.05
_RENEW_PAUSE = 0.25
# A short job may finish before a stop; a longer one is handed back.
_STOP_GRACE = 1.0


class Worker(rq.Worker):
    max_connection_wait_time = 1.0

    def __init__(self, settings: Settings, store: Store, lanes: Sequence[Lane]) -> None:
        # RQ lengthens its client's timeout for blocking reads, so it gets a client of its own.
        connection = connect(settings)
        self._queues = Tickets(connection).queues
        super().__init__(
            [self._queues[lane] for lane in lanes],
            connection=connection,
            serializer=JSONSerializer,
            worker_ttl=20,
            maintenance_interval=60,
        )
        self._settings = settings
        self._store = store
        self._short_only = "long" not in lanes
        self._busy = False
        self._stop_by = float("inf")

    def subscribe(self) -> None:
        """RQ's command thread is not needed, and a process that forks is safer without one."""

    def request_stop(self, signum: int, frame: FrameType | None) -> None:
        self._stop_requested = True
        self._stop_by = min(self._stop_by, time.monotonic() + _STOP_GRACE)
        if not self._busy:
            # Once, so that a second signal does not break into the clean-up.
            self._busy = True
            raise StopRequested

    def execute_job(self, job: Job, queue: rq.Queue) -> None:
        self._busy = True
        try:
            claim = self._store.runs.claim(job.id)
            if claim is None:
                self._forget(job, queue)
                return
            current_attempt.set(Attempt(self._store, claim, 6 * self._settings.lease_seconds))
            with structlog.contextvars.bound_contextvars(jobs=claim.jobs, ticket=job.id):
                log.info("job started", worker_pid=os.getpid())
                super().execute_job(job, queue)
        finally:
            self._busy = self._stop_requested

    def fork_work_horse(self, job: Job, queue: rq.Queue) -> None:
        # The pipe closes when the fork ends, which can be waited for with a timeout.
        self._horse_ended, held_by_horse = os.pipe()
        super().fork_work_horse(job, queue)
        os.close(held_by_horse)

    def main_work_horse(self, job: Job, queue: rq.Queue) -> None:
        if queue == self._queues["long"]:
            # Polls and short jobs come first when the cores are full.
            os.nice(5)
        super().main_work_horse(job, queue)

    def setup_work_horse_signals(self) -> None:
        die_with_parent(self.pid)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        # If the machine runs out of memory, the kernel should take this process, and not Redis.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")

    def monitor_work_horse(self, job: Job, queue: rq.Queue, execution: Execution) -> None:
        settle = self._watch(job, execution)
        if settle is not None:
            os.kill(self.horse_pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(self.horse_pid, 0)[1])
        os.close(self._horse_ended)
        self._horse_pid = 0
        self.executions.pop(execution.id, None)
        cause = "its worker stopped it" if settle else f"its process {describe_exit(code)}"
        # This changes nothing if the fork has already ended the run.
        settle = settle or partial(self._store.runs.lose, job.id, cause)
        if current_attempt.get().persist(settle):
            log.warning("job interrupted", cause=cause)
        self._forget(job, queue, execution)

    def _forget(self, job: Job, queue: rq.Queue, execution: Execution | None = None) -> None:
        """Remove RQ's traces of a ticket, which a killed or a late fork leaves behind."""
        with self.connection.pipeline() as pipeline:
            if execution is not None:
                execution.delete(job, pipeline)
            pipeline.lrem(queue.intermediate_queue_key, 1, job.id)
            pipeline.delete(job.key)
            pipeline.execute()

    def _watch(self, job: Job, execution: Execution) -> Settlement | None:
        """Wait for the fork to end, or answer how to settle its run once it has been killed."""
        started = renewed = time.monotonic()
        runs = self._store.runs
        while not select.select([self._horse_ended], [], [], _WATCH_PAUSE)[0]:
            now = time.monotonic()
            if now > self._stop_by:
                return partial(runs.hand_back, job.id)
            if breach := self._breach(now - started):
                log.warning("job failed", code=breach[0])
                return partial(runs.fail, job.id, *breach)
            if now - renewed > _RENEW_PAUSE:
                with suppress(RedisError):
                    if not self._renew(job, execution):
                        return lambda: False
                    if self._blocks_short_jobs(now - started):
                        return partial(runs.hand_back, job.id, "long")
                renewed = time.monotonic()
        return None

    def _breach(self, seconds: float) -> tuple[str, str] | None:
        settings = self._settings
        if seconds > settings.max_job_seconds:
            return "deadline_exceeded", (
                f"The job ran for more than {settings.max_job_seconds:g} s. Send fewer rows, "
                "lower effort or max_iter, or raise COSPACE_MAX_JOB_SECONDS."
            )
        # The fork starts as large as this process, with the solvers loaded.
        if own_memory(self.horse_pid) - own_memory(self.pid) > settings.max_job_bytes:
            return "out_of_memory", (
                f"The job used more than {readable_size(settings.max_job_bytes)} of memory. "
                "Send fewer rows or columns, or raise COSPACE_MAX_JOB_BYTES."
            )
        return None

    def _renew(self, job: Job, execution: Execution) -> bool:
        neighbors = self._store.runs.renew(job.id)
        if neighbors:
            current_attempt.get().share_host(neighbors)
            if (rq.utils.now() - execution.last_heartbeat).total_seconds() > 20:
                self.maintain_heartbeats(job, execution)
        return bool(neighbors)

    def _blocks_short_jobs(self, seconds: float) -> bool:
        overdue = self._short_only and seconds > self._settings.short_job_seconds
        return overdue and self._queues["short"].count > 0
