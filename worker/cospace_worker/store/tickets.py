"""RQ's queues. They hold nothing but tickets: a run's id and the number of its turn."""

from collections.abc import Iterable, Mapping
from typing import Literal

from redis import Redis
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

Lane = Literal["long", "short"]
LANES: tuple[Lane, ...] = ("long", "short")
TASK = "cospace_worker.tasks.solve"
SHARD_TASK = "cospace_worker.transforms.task.map_shard"


class Tickets:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self.queues = {
            lane: Queue(f"cospace-{lane}", connection=redis, serializer=JSONSerializer)
            for lane in LANES
        }

    def update(
        self, issued: Iterable[Mapping[str, Lane]], voided: Iterable[Mapping[str, Lane]]
    ) -> None:
        with self._redis.pipeline() as pipeline:
            pipeline.multi()
            for ticket in voided:
                self.queues[ticket["lane"]].remove(ticket["id"], pipeline)
                pipeline.delete(Job.key_for(ticket["id"]))
            for ticket in issued:
                self.queues[ticket["lane"]].enqueue_call(
                    SHARD_TASK if "parent" in ticket else TASK,
                    args=(ticket["id"],),
                    job_id=ticket["id"],
                    # The worker enforces the deadline by killing, and our records hold the outcome.
                    timeout=-1,
                    result_ttl=0,
                    failure_ttl=60,
                    # A run that has had a turn has already waited.
                    at_front=not ticket["id"].endswith("-1"),
                    pipeline=pipeline,
                )
            pipeline.execute()
