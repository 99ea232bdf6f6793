"""The data folder of the service's own Redis, as other versions and power cuts leave it."""

import os
import threading
from contextlib import contextmanager

import pytest
import redis

from cospace_worker.own_redis import own_redis
from cospace_worker.redis_program import Server
from cospace_worker.settings import SetupError


@contextmanager
def opened(data_dir):
    with own_redis(data_dir, persist=True) as own:
        own.wait_until_ready(threading.Event())
        with redis.Redis.from_url(own.url, protocol=2) as client:
            yield client


@pytest.fixture
def log(tmp_path):
    """The log of changes in a folder that holds one key."""
    with opened(tmp_path) as client:
        client.set("kept", "yes")
    return max(tmp_path.glob("redis/**/*.aof"))


@pytest.mark.parametrize("torn", [b"", b"*3\r\n$3\r\nSET\r\n$4\r\nke"])
def test_a_log_that_ends_in_zeros_opens(log, tmp_path, torn):
    log.write_bytes(log.read_bytes() + torn + bytes(3 << 20))
    with opened(tmp_path) as client:
        assert client.get("kept") == b"yes"


def test_other_damage_is_named_with_its_remedy(log, tmp_path):
    log.write_bytes(log.read_bytes() + bytes(100) + b"*1\r\n$4\r\nPING\r\n")
    with pytest.raises(SetupError, match="redis-check-aof --fix /"), opened(tmp_path):
        pass


def test_an_older_redis_first_on_the_path_is_passed_over(log, tmp_path, monkeypatch):
    if log.parent.name != "appendonlydir":
        pytest.skip("this machine's Redis is 6.2")
    older = tmp_path / "redis-server"
    older.write_text("#!/bin/sh\necho Redis server v=6.2.14\n")
    older.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with opened(tmp_path) as client:
        assert client.get("kept") == b"yes"


def test_a_folder_that_no_program_can_read_is_left_alone(log, tmp_path):
    snapshot = min(log.parent.glob("appendonly.aof*[fb]"))
    snapshot.write_bytes(b"REDIS0099\xfa\x09redis-ver\x0699.2.0")
    with pytest.raises(SetupError, match=r"Put Redis 99\.2 or later first"), opened(tmp_path):
        pass


@pytest.mark.parametrize(
    ("reader", "writer", "reads"),
    [
        (("Redis", (7, 0)), ("Redis", (8, 8)), False),
        (("Redis", (8, 10)), ("Redis", (8, 8)), True),
        (("Valkey", (9, 0)), ("Redis", (8, 8)), False),
        (("Valkey", (8, 0)), ("Redis", (7, 2)), True),
        (("Redis", (8, 8)), ("Valkey", (9, 0)), False),
    ],
)
def test_which_server_reads_whose_files(reader, writer, reads):
    assert Server(*reader).reads(Server(*writer)) == reads
