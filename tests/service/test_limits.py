"""Each limit, set low, on a service with no workers."""

import gzip
import os
import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import pytest

from cospace_app.isolation import isolated
from cospace_app.problems import Problem
from cospace_worker.settings import Settings
from tests.harness import Service, metric, npy, refused, upload, wait_until

LIMITS = {
    "max_body_bytes": "2MiB",
    "max_json_bytes": "64KiB",
    "max_decompressed_bytes": "4MiB",
    "max_rows": 50_000,
    "max_columns": 50,
    "max_views": 3,
    "max_queue_depth": 2,
    "max_stored_bytes": "5MiB",
    "max_job_bytes": "200MiB",
    "upload_idle_seconds": 0.5,
    "large_array_bytes": "1MiB",
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("limited") / "data", workers=0, **LIMITS)
    yield service
    service.stop()


def connect(service):
    return socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), timeout=30)


def begin_upload(service, declared, sent):
    connection = connect(service)
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {declared}\r\n\r\n"
    connection.sendall(head.encode() + sent)
    return connection


def spooled(service):
    return list(service.data_dir.glob("uploads/*/*"))


def test_a_body_declared_too_large_is_refused_before_it_is_sent(limited):
    with begin_upload(limited, 10**12, b"") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_bodies_of_undeclared_size_are_cut_off(limited):
    reply = limited.api.post("/v1/datasets", content=(b"0" * 100_000 for _ in range(30)))
    assert "COSPACE_MAX_BODY_BYTES" in refused(reply, 413, "too_large")
    reply = limited.api.post("/v1/alignments", content=iter([b" " * 70_000]))
    assert "/v1/datasets" in refused(reply, 413, "too_large")
    reply = limited.api.post("/v1/alignments", files={"source": ("a.csv", b"0" * 3_000_000)})
    refused(reply, 413, "too_large")
    wait_until(lambda: not spooled(limited))


def test_abandoned_and_stalled_uploads_are_cleaned_up(limited):
    with begin_upload(limited, 1000, b"1,2\n"):
        wait_until(lambda: spooled(limited))
    with begin_upload(limited, 1000, b"1,2\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 408")
    wait_until(lambda: not spooled(limited))


@pytest.mark.parametrize(
    "content",
    [gzip.compress(b"0,1\n" * 5_000_000), npy(np.ones((50_001, 1))), npy(np.ones((2, 51)))],
    ids=["decompressed size", "rows", "columns"],
)
def test_a_file_past_a_limit(limited, content):
    refused(limited.api.post("/v1/datasets", content=content), 413, "too_large")


def test_inline_data_past_a_limit(limited, alignment):
    wide = {"source": {"data": np.eye(2, 51).tolist()}}
    reply = limited.api.post("/v1/alignments", json=alignment | wide)
    assert "COSPACE_MAX_COLUMNS" in refused(reply, 413, "too_large")
    views = [{"name": name, "data": [[0], [1]]} for name in "abcd"]
    reply = limited.api.post("/v1/embeddings", json={"views": views})
    assert "COSPACE_MAX_VIEWS" in refused(reply, 413, "too_large")


def test_a_job_that_cannot_fit_is_refused_with_its_estimate(limited):
    edges = upload(limited.api, np.arange(30_000)[:, None] + np.array([0, 1]))
    views = [{"name": name, "kind": "graph", "data": edges} for name in "ab"]
    detail = refused(limited.api.post("/v1/embeddings", json={"views": views}), 413, "too_large")
    assert "GiB of memory; the limit is 200.0 MiB" in detail
    limited.api.delete(f"/v1/datasets/{edges}")


def test_a_full_queue_refuses_new_runs_but_not_those_that_join(limited, alignment):
    api = limited.api
    replies = [api.post("/v1/alignments", json=alignment | {"seed": it}) for it in (0, 1, 2, 0)]
    refused(replies[2], 429, "queue_full")
    assert "retry-after" in replies[2].headers
    assert metric(api, "cospace_queue_depth") == 2
    for reply in replies[:2] + replies[3:]:
        refused(api.get(f"{reply.headers['location']}/bundle"), 409, "job_unfinished")
        api.delete(reply.headers["location"])
    assert metric(api, "cospace_queue_depth") == metric(api, "cospace_stored_bytes") == 0


def test_a_full_store_refuses_until_something_is_deleted(limited):
    api, arrays = limited.api, np.random.default_rng(0).normal(size=(3, 5000, 50))
    kept = [upload(api, array) for array in arrays[:2]]
    refused(api.post("/v1/datasets", content=npy(arrays[2])), 507, "store_full")
    api.delete(f"/v1/datasets/{kept.pop()}").raise_for_status()
    for dataset in (*kept, upload(api, arrays[2])):
        api.delete(f"/v1/datasets/{dataset}").raise_for_status()
    assert metric(api, "cospace_stored_bytes") == 0


def open_files(service, folder):
    """Those without a name too, which psutil leaves out."""
    with suppress(FileNotFoundError):
        files = [it.readlink() for it in Path(f"/proc/{service.process.pid}/fd").iterdir()]
        return [
            it for it in files if it.is_relative_to(service.data_dir / folder) and not it.is_dir()
        ]
    return open_files(service, folder)


def test_a_stalled_download_is_dropped_with_its_file(start_service):
    service = start_service(workers=0, download_idle_seconds=0.3)
    path = f"/v1/datasets/{upload(service.api, np.ones((50_000, 100)))}/values"
    with connect(service) as connection:
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        wait_until(lambda: open_files(service, "arrays"), seconds=10)
        wait_until(lambda: not open_files(service, "arrays"), seconds=10)
        with pytest.raises(ConnectionResetError):
            list(iter(partial(connection.recv, 1 << 20), b""))


def test_a_form_spools_in_the_data_folder_and_has_a_limit_of_files(limited):
    def body():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        yield b"0" * 1_500_000
        seen.extend(wait_until(lambda: open_files(limited, "uploads"), seconds=10))

    seen, headers = [], {"Content-Type": "multipart/form-data; boundary=b"}
    limited.api.post("/v1/datasets", content=body(), headers=headers)
    assert seen
    reply = limited.api.post("/v1/embeddings", files=[("views", ("a.csv", "1,2"))] * 10)
    assert "COSPACE_MAX_VIEWS" in refused(reply, 413, "too_large")


def test_headers_that_never_end_are_cut_off(limited):
    with connect(limited) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nLong: " + b"x" * 20_000)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(
    ("work", "status", "named"),
    [
        (partial(time.sleep, 60), 413, "COSPACE_MAX_READ_SECONDS"),
        (partial(list, range(10**8)), 413, "COSPACE_MAX_JOB_BYTES"),
        (partial(os._exit, 1), 422, "crashed its reader"),
    ],
    ids=["time", "memory", "crash"],
)
def test_a_reader_that_runs_away_or_crashes_harms_only_its_request(work, status, named):
    seconds = 0.5 if "SECONDS" in named else 60
    with pytest.raises(Problem) as caught:
        isolated(work, Settings(max_read_seconds=seconds, max_job_bytes="100MB"))
    assert caught.value.status == status
    assert named in caught.value.detail
