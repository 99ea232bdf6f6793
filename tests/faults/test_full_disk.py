"""The data folder on a small disk of its own, which takes the right to mount one."""

import os
import subprocess
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from redis import ResponseError

from cospace_app.problems import translate
from cospace_core.data.table import Table
from cospace_worker.settings import Settings
from cospace_worker.store import Store
from cospace_worker.store.errors import StoreError
from cospace_worker.store.tables import write_table
from tests.faults.rigging import RIG, plain_request
from tests.harness import (
    WAIT,
    BareRedis,
    Service,
    download,
    metric,
    npy,
    refused,
    upload,
    wait_until,
)


@contextmanager
def small_disk(disk):
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=60m", "none", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a disk")
    try:
        yield disk
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """A service on a disk of 60 MB, and a job that has succeeded there."""
    with small_disk(tmp_path_factory.mktemp("cramped") / "data") as disk:
        service = Service(disk, env=RIG, lease_seconds=2)
        yield service, service.api.post("/v1/embeddings", json=plain_request(), headers=WAIT).json()
        service.stop()


@pytest.mark.parametrize("rows", [20_000, 100_000], ids=["in Redis", "in files"])
def test_uploads_are_refused_before_the_disk_fills_and_go_on_after_deletes(cramped, rows):
    api, rng = cramped[0].api, np.random.default_rng(0)
    # The disk is shared, and what an earlier case deleted leaves it only at Redis's next rewrite.
    first = npy(rng.random((rows, 8)))
    kept = [wait_until(lambda: api.post("/v1/datasets", content=first).json().get("id"))]
    while (reply := api.post("/v1/datasets", content=npy(rng.random((rows, 8))))).is_success:
        kept.append(reply.json()["id"])
    refused(reply, 507, "disk_full")
    assert download(api, f"/v1/datasets/{kept[0]}/values").shape == (rows, 8)
    for dataset in kept:
        api.delete(f"/v1/datasets/{dataset}").raise_for_status()
    again = npy(rng.random((rows, 8)))
    wait_until(lambda: api.post("/v1/datasets", content=again).is_success)


def test_on_a_disk_that_another_program_fills_nothing_acknowledged_is_lost(cramped):
    service, job = cramped
    service.api.put("/v1/models/before", json={"job": job["id"]}).raise_for_status()
    dataset = upload(service.api, np.eye(3))
    fill(service.data_dir)

    api = service.api
    refused(api.put("/v1/models/after", json={"job": job["id"]}), 507, "disk_full")
    refused(api.post("/v1/embeddings", json=plain_request()), 507, "disk_full")
    refused(api.post("/v1/datasets", content=npy(np.eye(4))), 507, "disk_full")
    assert len(download(api, job["result"]["arrays"]["a.embedding"]["url"])) == 30
    assert metric(api, "cospace_stored_bytes")
    # Redis must record a delete, which takes a few bytes.
    filler = service.data_dir / "filler"
    os.truncate(filler, filler.stat().st_size - (64 << 10))
    wait_until(lambda: api.delete(f"/v1/datasets/{dataset}").is_success)
    service.stop()
    service.settings["workers"] = 0
    service.start()
    assert [it["name"] for it in service.api.get("/v1/models").json()["models"]] == ["before"]
    refused(service.api.get(f"/v1/datasets/{dataset}"), 404, "dataset_not_found")


def test_a_redis_that_cannot_save_acknowledges_no_change_and_is_still_read(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        redis = BareRedis(disk)
        store = Store(Settings(redis_url=redis.url))
        store.models.put("kept", {}, {}, {})
        draft = write_table(store.blobs, Table(np.eye(2)))
        fill(disk)
        # Redis answers this write, which is too long for the room left in its file's last page.
        with pytest.raises(StoreError, match="disk_full"):
            store.datasets.add("ds_1", draft, "x" * 10_000)
        with pytest.raises(ResponseError) as caught:
            store.models.delete("kept")
        assert translate(caught.value).status == 507
        assert store.blobs.meta(store.models.find("kept").blob) == {}
        assert store.upkeep.statistics().counts["bytes"]
        (disk / "filler").unlink()
        wait_until(lambda: redis.client.info()["aof_last_write_status"] == "ok")
        store.models.delete("kept")
        store.redis.close()
        redis.stop()
