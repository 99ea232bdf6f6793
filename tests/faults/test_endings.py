"""Jobs that fail, overrun or are canceled."""

import json

import numpy as np
import pytest

from tests.faults.rigging import RiggedJob, plain_request
from tests.harness import WAIT, is_gone, refused, upload, wait_until

POOL_SETTINGS = {"max_job_bytes": "200MB", "max_job_seconds": 8, "short_job_seconds": 0.5}


def failure(job):
    ended = job.ending()
    assert (ended["status"], ended["result"]) == ("failed", None)
    return ended["error"]["code"], ended["attempts"], ended["error"]["detail"]


def test_a_job_that_always_crashes_fails_with_its_cause(cluster):
    job = RiggedJob(cluster.service, "crash")
    code, attempts, detail = failure(job)
    assert (code, attempts, len(job.starts())) == ("worker_crashed", 3, 3)
    assert "signal 11" in detail


def test_a_solver_error_is_logged_and_neither_retried_nor_cached(cluster):
    job = RiggedJob(cluster.service, "raise")
    code, attempts, detail = failure(job)
    assert (code, attempts) == ("solver_error", 1)
    assert "Traceback" not in detail
    refused(cluster.service.api.get(f"{job.url}/arrays/a.embedding"), 409, "job_failed")
    wait_until(lambda: "a fault in the solver" in cluster.pool.log)
    events = [json.loads(line) for line in cluster.pool.log.splitlines()]
    assert job.state()["id"] in next(it["jobs"] for it in events if "exception" in it)
    cluster.service.api.post("/v1/embeddings", json=job.request, headers=WAIT)
    assert len(job.starts()) == 2


@pytest.mark.parametrize(
    ("order", "code", "setting"),
    [("hoard", "out_of_memory", "MAX_JOB_BYTES"), ("wait", "deadline_exceeded", "MAX_JOB_SECONDS")],
)
def test_a_job_past_a_limit_is_killed(cluster, order, code, setting):
    job = RiggedJob(cluster.service, order)
    process = job.process()
    ended_with, attempts, detail = failure(job)
    assert (ended_with, attempts) == (code, 1)
    assert setting in detail
    assert is_gone(process)


def test_cancel_at_every_stage(cluster):
    api = cluster.service.api
    running = RiggedJob(cluster.service)
    process = running.process()
    queued = RiggedJob(cluster.service)
    for job in (queued, running, running):
        assert api.post(f"{job.url}/cancel").json()["status"] == "canceled"
    wait_until(lambda: is_gone(process))
    refused(api.get(f"{running.url}/arrays/a.embedding"), 409, "job_canceled")

    finished = RiggedJob(cluster.service)
    result = finished.succeeds()
    assert api.post(f"{finished.url}/cancel").json() == result
    assert (queued.starts(), running.state()["status"]) == ([], "canceled")


def test_a_cancel_that_races_the_worker_gives_one_final_state(cluster):
    api = cluster.service.api
    answers = {}
    for polls in range(20):
        url = api.post("/v1/embeddings", json=plain_request()).headers["location"]
        for _ in range(polls):
            api.get(url)
        answers[url] = api.post(f"{url}/cancel").json()["status"]
    RiggedJob(cluster.service).succeeds()
    assert {url: api.get(url).json()["status"] for url in answers} == answers
    assert set(answers.values()) <= {"canceled", "succeeded"}


def test_one_clients_cancel_or_delete_leaves_anothers_job_alone(cluster):
    api = cluster.service.api
    job = RiggedJob(cluster.service)
    job.process()
    canceled, deleted = (
        api.post("/v1/embeddings", json=job.request).headers["location"] for _ in range(2)
    )
    api.post(f"{canceled}/cancel")
    api.delete(deleted)
    job.succeeds()
    assert len(job.starts()) == 1
    assert api.get(canceled).json()["status"] == "canceled"


def test_deleting_a_running_job_stops_it(cluster):
    job = RiggedJob(cluster.service)
    process = job.process()
    assert cluster.service.api.delete(job.url).status_code == 204
    wait_until(lambda: is_gone(process), seconds=6)


def test_a_waiting_job_keeps_a_dataset_that_is_deleted(cluster):
    api = cluster.service.api
    blocker = RiggedJob(cluster.service)
    blocker.process()
    dataset = upload(api, np.random.default_rng(0).normal(size=(2001, 3)))
    views = [{"name": name, "data": dataset} for name in "ab"]
    url = api.post("/v1/embeddings", json={"views": views}).headers["location"]
    api.delete(f"/v1/datasets/{dataset}")
    assert api.get(url).json()["status"] == "queued"
    blocker.release()
    assert api.get(url, headers=WAIT).json()["status"] == "succeeded"


def test_short_jobs_pass_long_ones_and_those_that_only_looked_short(cluster):
    api = cluster.service.api
    long = RiggedJob(cluster.service)
    long.process()
    impostor = RiggedJob(cluster.service, rows=30)
    impostor.process()
    short = api.post("/v1/embeddings", json=plain_request(), headers=WAIT).json()
    assert short["status"] == "succeeded"
    assert (long.state()["status"], impostor.state()["status"]) == ("running", "queued")
    long.succeeds()
    assert impostor.succeeds()["attempts"] == 1


def test_events_show_live_progress_and_then_the_result(cluster):
    job = RiggedJob(cluster.service)
    events = []
    with cluster.service.api.stream("GET", f"{job.url}/events") as stream:
        for line in stream.iter_lines():
            if line.startswith("event: "):
                events.append(line.removeprefix("event: "))
            elif line.startswith("data: "):
                state = json.loads(line.removeprefix("data: "))
                if state["progress"] == {"stage": "rigged", "fraction": 0.5}:
                    job.release()
    assert set(events[:-1]) == {"progress"}
    assert events[-1] == "succeeded"
    assert state == job.state()


def test_a_full_redis_refuses_new_work_and_finishes_the_old(cluster):
    api, client = cluster.service.api, cluster.redis.client
    job = RiggedJob(cluster.service)
    job.process()
    client.config_set("maxmemory", 1)
    try:
        job.release()
        refused(api.post("/v1/embeddings", json=plain_request()), 507, "store_full")
        assert api.get(job.url, headers={"Prefer": "wait=1"}).json()["status"] == "running"
    finally:
        client.config_set("maxmemory", 0)
    assert job.succeeds()["attempts"] == 1
