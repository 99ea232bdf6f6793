"""Large arrays in a folder and in S3, on a real Redis with no processes around it."""

import mmap
import shutil
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import pytest

from cospace_core.data.table import Table
from cospace_worker.settings import Settings, SetupError
from cospace_worker.store import Store
from cospace_worker.store.errors import StoreError
from cospace_worker.store.tables import read_table, write_table
from tests.harness import wait_until

LARGE = np.random.default_rng(0).normal(size=(40_000, 8))
TABLE = Table(LARGE, [f"row {n}" for n in range(40_000)], weights=LARGE[:, 0].copy())


@pytest.fixture
def open_store(bare_redis, tmp_path):
    with ExitStack() as stack:

        def opened(api=True, **settings):
            settings = {"lease_seconds": 0.2, "large_array_bytes": 100_000} | settings
            store = Store(Settings(redis_url=bare_redis.url, data_dir=tmp_path, **settings))
            stack.enter_context(store.redis)
            store.shelf.attach(may_move=api)
            return store

        yield opened


@dataclass
class Shelved:
    store: Store
    keys: object

    def files(self):
        return [key for key in self.keys() if not key.endswith("/cospace")]

    def is_empty_after_upkeep(self):
        self.store.upkeep.sweep()
        self.store.shelf.tidy()
        return not self.files()


@pytest.fixture(params=["folder", "s3"])
def shelved(request, open_store, tmp_path, monkeypatch):
    if request.param == "folder":
        folder = tmp_path / "shelf"
        return Shelved(open_store(blob_url=str(folder)), lambda: map(str, folder.glob("*/*")))
    s3 = request.getfixturevalue("s3")
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    store = open_store(blob_url=f"{s3.url}/{tmp_path.name}")
    return Shelved(store, lambda: s3.keys(f"{tmp_path.name}/"))


def test_large_arrays_leave_redis_are_mapped_and_go_with_their_dataset(shelved, open_store):
    store = shelved.store
    blob = store.datasets.add("ds_1", write_table(store.blobs, TABLE), None).blob
    assert store.redis.memory_usage(f"cospace:blob:{blob}") < 2000
    assert len(shelved.files()) == 1

    told_only_of_redis = open_store(api=False).blobs
    table = read_table(told_only_of_redis, blob)
    assert isinstance(table.values.base, mmap.mmap)
    np.testing.assert_array_equal(table.values, LARGE)
    np.testing.assert_array_equal(table.weights, TABLE.weights)
    assert table.ids == TABLE.ids
    table.values[:] = 0
    spec = store.blobs.specs(blob)["values"]
    assert b"".join(store.blobs.stream(blob, "values", spec)) == LARGE.tobytes()

    store.datasets.delete("ds_1")
    wait_until(shelved.is_empty_after_upkeep)
    counts = store.upkeep.statistics().counts
    assert counts["bytes"] == counts["filed"] == "0"
    with pytest.raises(StoreError, match="data_not_found"):
        store.blobs.stream(blob, "values", spec)


def test_no_orphan_is_left_by_a_draft_or_by_a_blob_that_redis_forgot(shelved):
    store = shelved.store
    kept = store.datasets.add("ds_1", write_table(store.blobs, TABLE), None).blob
    forgotten, _ = (store.blobs.write({}, {"values": LARGE}) for _ in range(2))
    store.redis.delete(f"cospace:blob:{forgotten}")
    wait_until(lambda: shelved.is_empty_after_upkeep() or len(shelved.files()) == 1)
    np.testing.assert_array_equal(read_table(store.blobs, kept).values, LARGE)


def test_without_a_shelf_everything_stays_in_redis(open_store, tmp_path):
    blob = write_table(open_store().blobs, TABLE).blob
    np.testing.assert_array_equal(read_table(open_store(api=False).blobs, blob).values, LARGE)
    assert [it.name for it in tmp_path.iterdir()] == ["redis"]


def test_a_shelf_may_be_moved_but_not_lost(open_store, tmp_path):
    store = open_store(blob_url=str(tmp_path / "first"))
    blob = store.datasets.add("ds_1", write_table(store.blobs, TABLE), None).blob
    for api in (True, False):
        with pytest.raises(SetupError, match=r"first/\w+, but .* Mount or copy"):
            open_store(api, blob_url=str(tmp_path / "second"))
    shutil.move(tmp_path / "first", tmp_path / "second")
    with pytest.raises(StoreError, match="storage_unavailable"):
        read_table(store.blobs, blob)
    open_store(blob_url=f"file://{tmp_path}/second")
    np.testing.assert_array_equal(read_table(open_store(api=False).blobs, blob).values, LARGE)


def test_an_empty_redis_leaves_the_files_of_another_alone(open_store, tmp_path):
    store = open_store(blob_url=str(tmp_path / "shelf"))
    blob = store.datasets.add("ds_1", write_table(store.blobs, TABLE), None).blob
    store.redis.flushall()
    for _ in range(2):
        store.shelf.tidy()
    assert store.blobs.mapped_bytes(write_table(store.blobs, TABLE).blob)
    assert not store.redis.exists("cospace:trash")
    assert list(tmp_path.glob(f"shelf/*/{blob}"))


def test_a_bucket_that_is_not_there_is_refused_at_the_start(open_store, s3, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("cospace_worker.store.places.bucket._client", lambda pid: s3.client)
    with pytest.raises(SetupError, match="COSPACE_BLOB_URL cannot be used"):
        open_store(blob_url="s3://NO_SUCH_NAME")
