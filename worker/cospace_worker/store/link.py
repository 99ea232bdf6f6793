"""The connection to Redis, and the script that makes every change of state."""

from contextlib import suppress
from functools import partial
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlsplit

import orjson
from redis import ConnectionError as RedisConnectionError
from redis import Redis, RedisError
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from cospace_worker.own_redis import own_redis_url
from cospace_worker.settings import Settings, SetupError
from cospace_worker.store.disks import room_in
from cospace_worker.store.errors import refusal
from cospace_worker.store.tickets import Tickets

PREFIX = "cospace:"
CHANGES = f"{PREFIX}changes"
_PARTS = (
    "common",
    "room",
    "blobs",
    "shelf",
    "datasets",
    "runs",
    "transforms",
    "jobs",
    "models",
    "upkeep",
)
SCRIPT = "\n".join((files(__package__) / "lua" / f"{part}.lua").read_text() for part in _PARTS)


def redis_url(settings: Settings) -> str:
    if settings.redis_url is None:
        raise SetupError("Set COSPACE_REDIS_URL to the Redis that the service uses.")
    url = settings.redis_url.get_secret_value()
    address = urlsplit(url)
    if settings.redis_password is None or address.password:
        return url
    password = quote(settings.redis_password.get_secret_value(), safe="")
    user, _, host = address.netloc.rpartition("@")
    return url.replace(f"://{address.netloc}", f"://{user.removesuffix(':')}:{password}@{host}", 1)


def connect(settings: Settings) -> Redis:
    """A client that replaces a stale connection, but reports an outage at once."""
    try:
        return Redis.from_url(
            redis_url(settings),
            protocol=2,
            driver_info=None,
            max_connections=1000,
            socket_connect_timeout=2,
            socket_timeout=10,
            retry=Retry(ConstantBackoff(0.02), 1, supported_errors=(RedisConnectionError,)),
        )
    except ValueError:
        raise SetupError("COSPACE_REDIS_URL must look like redis://:PASSWORD@HOST:PORT.") from None


class Link:
    def __init__(self, settings: Settings) -> None:
        self.redis = connect(settings)
        self.tickets = Tickets(self.redis)
        self.draft_seconds = 6 * settings.lease_seconds
        own = settings.persist and own_redis_url(settings.data_dir) == redis_url(settings)
        self._own_disk = partial(room_in, settings.data_dir / "redis", settings) if own else None
        self._script = self.redis.register_script(SCRIPT)
        self._settings = orjson.dumps(
            {
                "ttl": round(1000 * settings.ttl_seconds),
                "lease": round(1000 * settings.lease_seconds),
                "draft_ttl": round(1000 * self.draft_seconds),
                # Redis flushes within 2 s, unless its disk is slow.
                "grace": round(300 * settings.lease_seconds),
                "budget": int(settings.max_stored_bytes or 1 << 60),
                "memory": int(settings.redis_budget),
                "large": int(settings.large_array_bytes),
                "max_attempts": settings.max_attempts,
                "max_queue_depth": settings.max_queue_depth,
            }
        )

    def call(self, operation: str, /, **arguments: object) -> Any:
        """Run one operation of the script. Arguments that are None are left out."""
        arguments["redis_disk"] = self._own_disk and self._own_disk()
        given = {name: value for name, value in arguments.items() if value is not None}
        reply = orjson.loads(self._script(args=[self._settings, operation, orjson.dumps(given)]))
        if reply["issued"] or reply["voided"]:
            # The change has been made, and a sweep will make up for a ticket that is lost here.
            with suppress(RedisError):
                self.tickets.update(reply["issued"], reply["voided"])
        value = reply["value"]
        if isinstance(value, dict) and isinstance(value.get("refused"), str):
            raise refusal(value["refused"], value)
        return value

    def commit(self, operation: str, /, **arguments: object) -> Any:
        """`call`, for a change that a user is told of. Redis answers even if it cannot save it."""
        value = self.call(operation, **arguments)
        if self.redis.info("persistence").get("aof_last_write_status", "ok") != "ok":
            raise refusal("unsaved", {})
        return value
