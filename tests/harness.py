"""Real processes for tests: the service, a pool and a bare Redis."""

import io
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import httpx
import numpy as np
import psutil
import redis
from prometheus_client.parser import text_string_to_metric_families

from cospace_worker.own_redis import own_redis_url
from cospace_worker.processes import die_with_parent
from cospace_worker.redis_program import find_redis

COSPACE = [sys.executable, "-m", "cospace_app"]
WAIT = {"Prefer": "wait=60"}


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def upload(api, array):
    reply = api.post("/v1/datasets?filename=a.npy", content=npy(array))
    return reply.raise_for_status().json()["id"]


def download(api, url, **query):
    return np.load(io.BytesIO(api.get(url, params=query).raise_for_status().content))


def metric(api, name):
    """The sum of a metric's samples."""
    families = text_string_to_metric_families(api.get("/metrics").raise_for_status().text)
    return sum(it.value for family in families for it in family.samples if it.name == name)


def refused(reply, status, code):
    """The detail of a reply that must be this problem."""
    assert (reply.status_code, reply.json().get("code")) == (status, code), reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    return reply.json()["detail"]


def wait_until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def environment(**settings):
    """This process's environment, with these settings in place of the developer's own."""
    inherited = {name: it for name, it in os.environ.items() if not name.startswith("COSPACE_")}
    return inherited | {f"COSPACE_{name.upper()}": str(it) for name, it in settings.items()}


class Program:
    """A child that logs to a file, can be started again, and never outlives the tests."""

    def __init__(self, command, log_path, env=None, **settings):
        self._command, self.log_path, self.settings = command, log_path, settings
        self._env = env or {}
        log_path.parent.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                self._command,
                env=environment(**self.settings) | self._env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                preexec_fn=partial(die_with_parent, os.getpid()),
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def family(self):
        with suppress(psutil.NoSuchProcess):
            head = psutil.Process(self.process.pid)
            return [head, *head.children(recursive=True)]
        return []

    def stop(self, by=signal.SIGTERM):
        self.process.send_signal(by)
        code = self.process.wait(20)
        self.process.stdout.close()
        return code


class Service(Program):
    """`cospace serve` on a free port. `api` is a client for it, with the key if there is one."""

    def __init__(self, data_dir, *arguments, **settings):
        self.data_dir = data_dir
        command = [*COSPACE, "serve", *arguments]
        settings = {"port": 0, "workers": 1, "data_dir": data_dir} | settings
        super().__init__(command, data_dir.with_suffix(".log"), **settings)

    def start(self):
        super().start()
        announcement = self.process.stdout.readline()
        assert announcement.startswith("cospace is listening on "), self.log
        self.url = announcement.split()[-1]
        self.settings["port"] = httpx.URL(self.url).port
        self.redis_url = self.settings.get("redis_url") or own_redis_url(self.data_dir)
        key = self.settings.get("api_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.api = httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def wait_until_ready(self):
        wait_until(lambda: self.api.get("/readyz").is_success, seconds=170)
        return self

    def stop(self, by=signal.SIGTERM):
        self.api.close()
        return super().stop(by)


class BareRedis(Program):
    """A Redis as an operator would run one apart from the service."""

    def __init__(self, folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{port}"
        self.client = redis.Redis.from_url(self.url, protocol=2)
        command = [find_redis(), "--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder)]
        command += ["--logfile", "redis.log", "--save", "", "--appendonly", "yes"]
        super().__init__([*command, "--appendfsync", "no", *arguments], folder / "errors.log")

    def start(self):
        super().start()
        wait_until(self._answers)

    def stop(self, by=signal.SIGTERM):
        self.client.close()
        return super().stop(by)

    def _answers(self):
        with suppress(redis.RedisError):
            return self.client.ping()
        return False
