"""kill -9 of each part, with the parts run apart."""

import signal
import time

from tests.faults.rigging import RiggedJob, RiggedTransform, plain_request
from tests.harness import (
    WAIT,
    is_gone,
    metric,
    refused,
    wait_until,
)


def test_a_job_whose_process_is_killed_runs_again(cluster):
    job = RiggedJob(cluster.service)
    job.process().kill()
    job.process(start=2)
    assert job.succeeds()["attempts"] == 2


def test_a_killed_worker_takes_its_job_process_along_and_is_replaced(cluster):
    job = RiggedJob(cluster.service)
    first = job.process()
    first.parent().kill()
    job.process(start=2)
    assert is_gone(first)
    assert job.succeeds()["attempts"] == 2
    wait_until(lambda: metric(cluster.service.api, "cospace_workers") == 2)


def test_a_job_killed_with_its_worker_runs_again_before_those_that_wait(cluster):
    job = RiggedJob(cluster.service)
    first = job.process()
    waiting = RiggedJob(cluster.service)
    worker = first.parent()
    worker.suspend()
    first.kill()
    worker.kill()
    job.process(start=2)
    assert waiting.state()["status"] == "queued"
    job.succeeds()
    waiting.succeeds()


def test_a_killed_pool_leaves_no_process_and_its_lease_runs_out(cluster):
    job = RiggedJob(cluster.service)
    job.process()
    family = cluster.pool.family()
    cluster.pool.stop(signal.SIGKILL)
    wait_until(lambda: all(map(is_gone, family)))
    wait_until(lambda: job.state()["status"] == "queued")
    wait_until(lambda: cluster.service.api.get("/readyz").status_code == 503)
    cluster.pool.start()
    assert job.succeeds()["attempts"] == 2


def test_a_worker_that_was_given_up_cannot_publish(cluster):
    api = cluster.service.api
    published = metric(api, "cospace_runs_total")
    job = RiggedJob(cluster.service)
    first = job.process()
    worker = first.parent()
    worker.suspend()
    wait_until(lambda: job.state()["status"] == "queued")
    job.release()
    wait_until(lambda: is_gone(first))
    assert job.state()["status"] == "queued"
    worker.resume()
    assert job.succeeds()["attempts"] == 2
    assert metric(api, "cospace_runs_total") == published + 1


def test_a_job_outlives_the_api(cluster):
    job = RiggedJob(cluster.service)
    process = job.process()
    cluster.service.stop(signal.SIGKILL)
    job.release()
    wait_until(lambda: is_gone(process))
    cluster.service.start()
    assert job.succeeds()["attempts"] == 1


def test_nothing_is_lost_when_redis_is_killed_as_a_job_completes(cluster):
    api = cluster.service.api
    done = api.post("/v1/embeddings", json=plain_request(), headers=WAIT).json()
    job = RiggedJob(cluster.service)
    process = job.process()
    waiting = RiggedJob(cluster.service)
    cluster.redis.stop(signal.SIGKILL)
    job.release()

    for reply in (api.get(job.url), api.post("/v1/embeddings", json=plain_request())):
        refused(reply, 503, "redis_unavailable")
        assert int(reply.headers["retry-after"]) > 0
    assert (api.get("/healthz").status_code, api.get("/readyz").status_code) == (200, 503)
    outlasts_the_lease = process.create_time() + 4
    wait_until(lambda: time.time() > outlasts_the_lease)

    cluster.redis.start()
    assert job.succeeds()["attempts"] == 1
    waiting.succeeds()
    assert api.get(f"/v1/jobs/{done['id']}").json() == done


def test_a_ticket_that_vanished_from_the_queue_is_issued_again(cluster):
    job = RiggedJob(cluster.service)
    job.process()
    waiting = RiggedJob(cluster.service)
    assert cluster.redis.client.lpop("rq:queue:cospace-long")
    job.succeeds()
    assert waiting.succeeds()["attempts"] == 1


def test_a_stopped_pool_hands_its_job_back_without_using_an_attempt(cluster):
    job = RiggedJob(cluster.service)
    job.process()
    assert cluster.pool.stop() == 0
    assert job.state()["status"] == "queued"
    cluster.pool.start()
    assert job.succeeds()["attempts"] == 1


def test_a_crash_in_a_transform_redoes_only_the_shard_in_flight(cluster):
    job, api = RiggedTransform(cluster.service), cluster.service.api
    process, before = job.process(), job.written()
    assert job.state()["progress"] == {"stage": "shards", "fraction": 0.4}
    again = api.post("/v1/transforms", json=job.request | {"if_exists": "replace"})
    assert "Another transform" in refused(again, 409, "output_exists")
    api.delete(f"/v1/jobs/{job.request['model']}").raise_for_status()
    process.kill()
    job.process(start=2)
    job.release()
    assert job.ending()["result"]["rows"] == 20
    after = job.written()
    assert list(after) == [f"{number}.npy" for number in range(5)]
    assert [after[name] for name in ("0.npy", "1.npy")] == [before["0.npy"], before["1.npy"]]


def test_a_canceled_transform_leaves_whole_shards_and_can_be_resumed(cluster):
    job, api = RiggedTransform(cluster.service), cluster.service.api
    process = job.process()
    assert api.post(f"{job.url}/cancel").json()["status"] == "canceled"
    wait_until(lambda: is_gone(process) and not list(job.output.glob(".*")))
    assert list(job.written()) == ["0.npy", "1.npy"]
    job.release()
    resumed = api.post("/v1/transforms", json=job.request | {"if_exists": "skip"}, headers=WAIT)
    assert resumed.json()["result"]["shards"] == 3


def test_a_file_that_appears_in_a_transforms_way_is_not_overwritten(cluster):
    job = RiggedTransform(cluster.service)
    job.process()
    (job.output / "2.npy").write_text("precious")
    job.release()
    assert job.ending()["error"]["code"] == "output_exists"
    assert (job.output / "2.npy").read_text() == "precious"


def test_a_shard_that_always_crashes_fails_its_transform_by_name(cluster):
    job = RiggedTransform(cluster.service, "crash")
    assert job.ending()["error"]["detail"].startswith("2.npy: The job was tried 3 times")
    wait_until(lambda: not list(job.output.glob(".*")))
