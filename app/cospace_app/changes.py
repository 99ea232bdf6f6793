"""One subscription to Redis, which wakes every request that waits for a job."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from redis import RedisError
from redis.asyncio import Redis

from cospace_worker.store.link import CHANGES


class Changes:
    """News is lost while Redis is away, so a waiter must also look for itself now and then."""

    def __init__(self) -> None:
        self._waiters: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    @contextmanager
    def watch(self, topics: Sequence[str]) -> Iterator[asyncio.Event]:
        changed = asyncio.Event()
        for topic in topics:
            self._waiters[topic].add(changed)
        try:
            yield changed
        finally:
            for topic in topics:
                self._waiters[topic].discard(changed)
                if not self._waiters[topic]:
                    del self._waiters[topic]

    async def listen(self, url: str) -> None:
        while True:
            with suppress(RedisError):
                await self._relay(url)
            await asyncio.sleep(0.25)

    async def _relay(self, url: str) -> None:
        client = Redis.from_url(url, protocol=2, socket_timeout=None, socket_keepalive=True)
        async with client, client.pubsub(ignore_subscribe_messages=True) as subscription:
            await subscription.subscribe(CHANGES)
            async for message in subscription.listen():
                for changed in self._waiters.get(message["data"].decode(), ()):
                    changed.set()
