"""Real processes for tests: the service, a pool and a bare Redis."""

import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial

import boto3
import httpx
import numpy as np
import psutil
import redis
from botocore.config import Config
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


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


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
        (port,) = free_ports(1)
        self.url = f"redis://127.0.0.1:{port}"
        self.client = redis.Redis.from_url(self.url, protocol=2)
        command = [
            find_redis(),
            "--bind",
            "127.0.0.1",
            "--port",
            str(port),
            "--dir",
            str(folder),
        ]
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


class S3Server(Program):
    """SeaweedFS, with one bucket. `env` leads a service to it, and to nowhere else."""

    program = shutil.which("weed")
    url = "s3://cospace"

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        user = {"name": "tests", "credentials": [{"accessKey": "tests", "secretKey": "tests"}]}
        identities = folder / "s3.json"
        identities.write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
        parts = ("master", "volume", "filer", "s3")
        flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(flags, free_ports(len(flags)), strict=True))
        command = [self.program, "-logtostderr", "server", f"-dir={folder}", "-s3"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += [f"-s3.config={identities}", "-s3.port.iceberg=0", "-volume.max=100"]
        command += ["-master.volumeSizeLimitMB=1000", *(f"{n}={it}" for n, it in ports.items())]
        endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
        self.env = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ENDPOINT_URL_S3": endpoint,
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "tests",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
        config = Config(retries={"max_attempts": 0}, proxies={})
        session = boto3.Session("tests", "tests", region_name="us-east-1")
        self.client = session.client("s3", endpoint_url=endpoint, config=config)
        super().__init__(command, folder / "weed.log")
        wait_until(self._makes_the_bucket)

    def keys(self, prefix=""):
        """Of the objects, and of any uploads that are unfinished."""
        found = self.client.list_objects_v2(Bucket="cospace", Prefix=prefix).get("Contents", [])
        found += self.client.list_multipart_uploads(Bucket="cospace").get("Uploads", [])
        return sorted(it["Key"] for it in found if it["Key"].startswith(prefix))

    def stop(self, by=signal.SIGKILL):
        self.client.close()
        return super().stop(by)

    def _makes_the_bucket(self):
        with suppress(Exception):
            return self.client.create_bucket(Bucket="cospace")
        return False
