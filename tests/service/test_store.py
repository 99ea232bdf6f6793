"""Expiry, references and changes of state, on a real Redis with no processes around it."""

import numpy as np
import pytest
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from cospace_core.data.table import Table
from cospace_core.model.fitted import FittedView, Model
from cospace_core.model.maps import ViewMap
from cospace_core.schema import Quality, Report
from cospace_core.solution import Solution
from cospace_worker.settings import Settings
from cospace_worker.store import Store
from cospace_worker.store.errors import StoreError
from cospace_worker.store.jobs import NewRun, Submission, Usage
from cospace_worker.store.tables import read_table, write_table
from tests.harness import wait_until

VALUES = np.arange(6.0).reshape(3, 2)


class Result(Report):
    dimension: int = 2
    quality: Quality = Quality(verdict="reliable", reasons=[])


@pytest.fixture
def store(bare_redis):
    opened = Store(Settings(redis_url=bare_redis.url, ttl_seconds=0.2, lease_seconds=0.1))
    with opened.redis:
        yield opened


def start(store, request, borrowed=()):
    run = NewRun(store.blobs.write({}, {}), [], [], borrowed, "short", result_bytes=10)
    job = store.jobs.start(Submission("alignment", request, {}, None), run)
    store.blobs.discard([run.spec])
    return job


def next_ticket(store):
    ticket = store.redis.lpop("rq:queue:cospace-short")
    return ticket and ticket.decode()


def publish(store, ticket, **arrays):
    view = FittedView(ViewMap(np.zeros(2), np.eye(2)), VALUES, np.eye(2))
    solution = Solution(Model("alignment", {"source": view, "target": view}), Result(), arrays)
    usage = Usage(cpu_seconds=0, wall_seconds=0, peak_bytes=0, stages={})
    return store.runs.publish(ticket, solution, usage)


def sweep_until_gone(store, key):
    wait_until(lambda: store.upkeep.sweep() or not store.redis.exists(f"cospace:{key}"))


def test_expiry_spares_a_waiting_jobs_input_and_a_kept_model(store):
    dataset = store.datasets.add("ds_1", write_table(store.blobs, Table(VALUES)), None)
    job = start(store, "request", [dataset.blob])
    sweep_until_gone(store, "dataset:ds_1")
    np.testing.assert_array_equal(read_table(store.blobs, dataset.blob).values, VALUES)

    assert publish(store, store.runs.claim(next_ticket(store)).ticket)
    assert not store.redis.exists(f"cospace:blob:{dataset.blob}")
    store.models.keep("kept", job.id)
    sweep_until_gone(store, f"job:{job.id}")
    _, arrays = store.blobs.load(store.models.find("kept").blob)
    np.testing.assert_array_equal(arrays["source.embedding"], VALUES)
    store.models.delete("kept")
    assert store.upkeep.statistics().counts["bytes"] == "0"


def test_a_draft_that_nothing_took_up_is_swept(store):
    sweep_until_gone(store, f"blob:{store.blobs.write({}, {'values': VALUES})}")
    assert store.upkeep.statistics().counts["bytes"] == "0"


def test_deleted_data_leaves_the_disk_too(store, tmp_path):
    def on_disk():
        try:
            return any(b"confidential" in it.read_bytes() for it in tmp_path.glob("**/*.aof*"))
        except FileNotFoundError:
            return True

    store.datasets.add("ds_1", write_table(store.blobs, Table(VALUES, ["confidential"] * 3)), None)
    assert on_disk()
    store.datasets.delete("ds_1")
    wait_until(lambda: store.upkeep.sweep() or not on_disk())


def test_a_result_is_held_to_the_stores_limit(bare_redis):
    store = Store(Settings(redis_url=bare_redis.url, max_stored_bytes=100_000))
    with store.redis:
        start(store, "request")
        ticket = store.runs.claim(next_ticket(store)).ticket
        other = store.blobs.write({}, {"values": np.zeros(5000)})
        for size, passing in ((20_000, False), (10_000, True)):
            with pytest.raises(StoreError, match="store_full") as caught:
                publish(store, ticket, coupling=np.zeros(size))
            assert caught.value.passing == passing
        store.blobs.discard([other])
        assert publish(store, ticket, coupling=np.zeros(10_000))


def test_containers_on_one_machine_count_each_others_runs(store, monkeypatch):
    for host, neighbors in (("a/m/1", [1, 1]), ("b/m/2", [1, 2]), ("c/n/1", [1, 1])):
        monkeypatch.setattr("cospace_worker.store.runs.host_name", lambda host=host: host)
        start(store, host)
        assert store.runs.claim(next_ticket(store)).neighbors == neighbors


def test_a_transform_spreads_over_every_worker_and_keeps_one_shard_waiting(store):
    fan_out = {"shards": 4, "output": "/out", "result": "{}"}
    run = NewRun(store.blobs.write({}, {}), [], [], [], "long", 0, fan_out)
    store.jobs.start(Submission("transform", "request", {}, None), run)
    for shard in range(4):
        (ticket,) = store.redis.lpop("rq:queue:cospace-long", 9)
        assert store.runs.claim(ticket.decode()).shard == shard
    now = store.upkeep.statistics()
    assert (now.running, now.queued) == (4, 0)


class Jobs(RuleBasedStateMachine):
    """Clients and workers act in any order, and workers go on using tickets that are void."""

    def __init__(self, store):
        super().__init__()
        store.redis.flushall()
        self.store, self.jobs, self.tickets, self.published = store, {}, ["run_0-1"], set()

    @rule(request=st.sampled_from("ab"))
    def submit(self, request):
        job = start(self.store, request)
        self.jobs[job.id] = job

    @rule()
    def claim(self):
        if (ticket := next_ticket(self.store)) and self.store.runs.claim(ticket):
            self.tickets.append(ticket)

    @rule(age=st.integers(0, 2), how=st.sampled_from(["publish", "lose", "hand_back", "fail"]))
    def settle(self, age, how):
        ticket = self.tickets[-1 - age % len(self.tickets)]
        if how != "publish":
            arguments = {"lose": ["a crash"], "hand_back": [], "fail": ["code", "detail"]}[how]
            getattr(self.store.runs, how)(ticket, *arguments)
        elif publish(self.store, ticket):
            assert ticket.split("-")[0] not in self.published
            self.published.add(ticket.split("-")[0])

    @precondition(lambda self: self.jobs)
    @rule(which=st.integers(0, 9), delete=st.booleans())
    def withdraw(self, which, delete):
        job = list(self.jobs)[which % len(self.jobs)]
        if delete:
            self.store.jobs.delete(self.jobs.pop(job).id)
        else:
            self.store.jobs.cancel(job)

    @invariant()
    def a_final_state_is_final_and_a_result_is_whole(self):
        for id, before in self.jobs.items():
            job = self.jobs[id] = self.store.jobs.get(id)
            assert job == before or not before.ended
            assert job.attempts <= 3
            assert bool(job.arrays) == (job.status == "succeeded")
            if job.arrays:
                assert self.store.blobs.load(job.model)[1].keys() == job.arrays.keys()

    @invariant()
    def every_waiting_run_has_one_ticket(self):
        waiting = {job.run for job in map(self.store.jobs.get, self.jobs) if job.status == "queued"}
        tickets = self.store.redis.lrange("rq:queue:cospace-short", 0, -1)
        assert sorted(ticket.decode().split("-")[0] for ticket in tickets) == sorted(waiting)

    def teardown(self):
        for id in self.jobs:
            self.store.jobs.delete(id)
        counts = self.store.upkeep.statistics().counts
        assert counts.get("bytes", "0") == counts.get("reserved", "0") == "0"
        assert set(self.store.redis.keys("cospace:*")) <= {b"cospace:counts", b"cospace:sequence"}


def test_every_job_has_one_final_state_in_any_order_of_events(store):
    quick = hypothesis_settings(
        max_examples=25, stateful_step_count=35, derandomize=True, database=None, deadline=None
    )
    run_machine(lambda: Jobs(store), settings=quick)
