"""Checks the Redis at the start, and keeps the store tidy afterwards."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import structlog
from redis import AuthenticationError, ResponseError

from cospace_worker.redis_program import OLDEST_REDIS
from cospace_worker.settings import Settings, SetupError, is_loopback
from cospace_worker.store.errors import OUTAGES
from cospace_worker.store.link import Link, redis_url
from cospace_worker.store.rights import check_rights

log = structlog.get_logger()

# Raise it with any change to the keys or the blobs that an older release could misread.
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Statistics:
    counts: dict[str, str]
    queued: int
    running: int
    workers: int


class Upkeep:
    def __init__(self, link: Link, settings: Settings) -> None:
        self._link = link
        self._settings = settings

    def wait_for_redis(self, stop: threading.Event | None = None) -> None:
        """Redis may start later than this process, or be loading its files."""
        complain_at = time.monotonic() + 2
        while stop is None or not stop.is_set():
            try:
                return self._check_redis()
            except OUTAGES as error:
                if time.monotonic() > complain_at:
                    log.warning("waiting for Redis", why=str(error))
                    complain_at += 30
            time.sleep(0.05)
        return None

    def _check_redis(self) -> None:
        """Refuse a Redis that would expose, evict or misread the data."""
        address = urlsplit(redis_url(self._settings))
        if not (address.password or is_loopback(address.hostname or "localhost")):
            raise SetupError(
                "A Redis on another host needs a password: set requirepass there, and "
                "COSPACE_REDIS_PASSWORD here."
            )
        try:
            check_rights(self._link)
            info = self._link.redis.info("default")
        except AuthenticationError:
            raise SetupError(
                "Redis refused the password. Check COSPACE_REDIS_URL and COSPACE_REDIS_PASSWORD."
            ) from None
        if tuple(map(int, str(info["redis_version"]).split(".")[:2])) < OLDEST_REDIS:
            raise SetupError(f"Redis is version {info['redis_version']}; 6.2 or later is needed.")
        if info.get("maxmemory") and info["maxmemory_policy"].startswith("allkeys"):
            raise SetupError(
                f"Redis has maxmemory-policy {info['maxmemory_policy']}, which deletes jobs when "
                "it is full. Set it to noeviction."
            )
        stored = self._link.call("format", version=FORMAT_VERSION)
        if stored != FORMAT_VERSION:
            raise SetupError(
                f"Redis holds data of format {stored}, and this release reads format "
                f"{FORMAT_VERSION}. Run the release that wrote it, or a later one."
            )

    def sweep(self) -> None:
        """Expire what is due and recover what was lost. Any number of processes may do so."""
        queues = [queue.key for queue in self._link.tickets.queues.values()]
        if self._link.call("sweep", queues=queues):
            self._compact()

    def enlist(self, worker: str) -> None:
        self._link.call("enlist", worker=worker)

    def retire(self, worker: str) -> None:
        self._link.call("retire", worker=worker)

    def statistics(self) -> Statistics:
        return Statistics(**self._link.call("statistics"))

    def _compact(self) -> None:
        """Deleted data stays in Redis's append-only file until that file is rewritten."""
        info = self._link.redis.info("persistence")
        if info.get("aof_rewrite_in_progress"):
            return
        # A rewrite copies all that is stored, so it gets a small share of the time.
        pause = max(6 * self._settings.lease_seconds, 50 * info.get("aof_last_rewrite_time_sec", 0))
        if self._link.call("note_compaction", pause=round(1000 * pause)) and info["aof_enabled"]:
            # A hosted Redis may forbid this, and looks after its own files.
            with suppress(ResponseError):
                self._link.redis.bgrewriteaof()
