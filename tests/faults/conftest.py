from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from tests.faults.rigging import RIG
from tests.harness import COSPACE, BareRedis, Program, Service, metric, wait_until


@dataclass
class Cluster:
    """Redis, the API and a pool with one general worker, each a program of its own."""

    redis: BareRedis
    service: Service
    pool: Program


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        redis = BareRedis(folder / "redis")
        stack.callback(redis.stop)
        settings = {"redis_url": redis.url, "lease_seconds": 3, "transform_roots": folder}
        shared = dict(settings)
        settings |= getattr(request.module, "POOL_SETTINGS", {})
        pool = Program([*COSPACE, "worker"], folder / "pool.log", RIG, workers=1, **settings)
        stack.callback(pool.stop)
        service = Service(folder / "data", workers=0, **shared)
        stack.callback(service.stop)
        yield Cluster(redis, service.wait_until_ready(), pool)


@pytest.fixture
def cluster(running_cluster):
    """Whatever a test did, deleting its jobs must leave nothing of them in Redis."""
    yield running_cluster
    api, client = running_cluster.service.api, running_cluster.redis.client
    for job in api.get("/v1/jobs?limit=1000").json()["items"]:
        api.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    lasting = {b"format", b"counts", b"sequence", b"workers", b"swept", b"shelf", b"compacted"}
    wait_until(lambda: {key.split(b":")[1] for key in client.keys("cospace:*")} <= lasting)
    wait_until(lambda: not client.keys("rq:job:*"))
    assert metric(api, "cospace_stored_bytes") == metric(api, "cospace_reserved_bytes") == 0
