"""Loads the solvers once, forks the workers, and replaces any that die."""

import gc
import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module

import psutil
import structlog
from redis import RedisError
from threadpoolctl import threadpool_limits

from cospace_worker.own_redis import own_redis_url
from cospace_worker.processes import RESTART_PAUSE, describe_exit, die_with_parent, stop_on_signals
from cospace_worker.resources import host_name
from cospace_worker.settings import Settings, SetupError
from cospace_worker.store import Store
from cospace_worker.store.places import place_at
from cospace_worker.store.tickets import LANES, SHARD_TASK, TASK, Lane
from cospace_worker.worker import Worker

log = structlog.get_logger()

_STOP_PATIENCE = 4.0


@dataclass
class _Place:
    """A worker's place in the pool, which outlasts the worker."""

    lanes: Sequence[Lane]
    pid: int = 0
    started: float = -RESTART_PAUSE


def run_pool(settings: Settings) -> None:
    """Work until a signal says stop. Unfinished runs then go back to the queue."""
    if not settings.workers:
        raise SetupError("A pool needs at least one worker.")
    if settings.redis_url is None and (url := own_redis_url(settings.data_dir)):
        settings = settings.with_redis(url)
    store = Store(settings)
    store.upkeep.wait_for_redis()
    _load_solvers(settings)
    store.shelf.attach(may_move=False)
    stop = stop_on_signals()
    pool = _Pool(settings, store)
    log.info("workers starting", workers=settings.workers)
    try:
        while not stop.is_set():
            with suppress(RedisError):
                pool.tend()
            time.sleep(0.1)
    finally:
        pool.stop()


def _load_solvers(settings: Settings) -> None:
    tasks = import_module(TASK.rpartition(".")[0])
    import_module(SHARD_TASK.rpartition(".")[0])
    if settings.transform_roots:
        # Where it is installed, pyarrow would import it again for every shard.
        with suppress(ImportError):
            import_module("pandas")
    threadpool_limits(1)
    tasks.warm_up()
    for url in filter(None, [settings.blob_url, *settings.transform_roots]):
        place_at(url, settings)  # A bucket loads its library, which each fork then has.
    # A collection in a fork would otherwise touch, and so copy, every inherited object.
    gc.freeze()


class _Pool:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        # Queues cannot preempt, so one more worker takes nothing but short jobs.
        self._places = [*(_Place(LANES) for _ in range(settings.workers)), _Place(["short"])]
        self._next_round = 0.0

    def tend(self) -> None:
        self._reap()
        now = time.monotonic()
        vacant = [it for it in self._places if not it.pid and now - it.started > RESTART_PAUSE]
        if not vacant and now < self._next_round:
            return
        self._next_round = now + self._settings.lease_seconds / 10
        # Before any new worker starts, so that a crashed run is the first thing that it takes.
        self._recover_orphans()
        for place in vacant:
            place.pid, place.started = self._fork(place.lanes), now
        for place in self._staffed():
            self._store.upkeep.enlist(_name(place.pid))
        self._store.upkeep.sweep()

    def stop(self) -> None:
        for number, patience in ((signal.SIGTERM, _STOP_PATIENCE), (signal.SIGKILL, 1.0)):
            deadline = time.monotonic() + patience
            for place in self._staffed():
                os.kill(place.pid, number)
            while self._staffed() and time.monotonic() < deadline:
                time.sleep(0.01)
                self._reap(expected=True)

    def _staffed(self) -> list[_Place]:
        return [place for place in self._places if place.pid]

    def _reap(self, expected: bool = False) -> None:
        for place in self._staffed():
            pid, status = os.waitpid(place.pid, os.WNOHANG)
            if not pid:
                continue
            place.pid, self._next_round = 0, 0.0
            if not expected:
                log.error("worker lost", why=describe_exit(os.waitstatus_to_exitcode(status)))
            with suppress(RedisError):
                self._store.upkeep.retire(_name(pid))

    def _recover_orphans(self) -> None:
        """A dead worker on this host can be seen, so its run need not wait for its lease to end."""
        for ticket, pid in self._store.runs.holders_here().items():
            if not _is_alive(pid) and self._store.runs.lose(ticket, "its worker was killed"):
                log.warning("job interrupted", ticket=ticket, cause="its worker was killed")

    def _fork(self, lanes: Sequence[Lane]) -> int:
        parent = os.getpid()
        if pid := os.fork():
            return pid
        try:
            die_with_parent(parent)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            Worker(self._settings, self._store, lanes).work(logging_level="WARNING")
        except RedisError as error:
            log.warning("worker lost Redis", error=type(error).__name__)
        except Exception:
            log.exception("worker failed")
        finally:
            os._exit(0)


def _name(pid: int) -> str:
    return f"{host_name()}/{pid}"


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
