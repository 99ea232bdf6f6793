"""A private service for the benchmarks, from this checkout or another."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from cospace_worker.own_redis import own_redis_url
from cospace_worker.processes import die_with_parent

_PACKAGE_FOLDERS = ("core", "worker", "app", "client", "library")


@dataclass(frozen=True)
class Address:
    url: str
    api_key: str | None
    redis_url: str | None = None


def environment(checkout: Path | None) -> dict[str, str]:
    """For a child that runs the code in `checkout`, or else ours, with no service named."""
    named = ("COSPACE_URL", "COSPACE_REDIS_URL", "COSPACE_BLOB_URL")
    inherited = {name: text for name, text in os.environ.items() if name not in named}
    if checkout is None:
        return inherited
    folders = (str(checkout.resolve() / name) for name in _PACKAGE_FOLDERS)
    return inherited | {"PYTHONPATH": os.pathsep.join(folders)}


@contextmanager
def local_service(checkout: Path | None = None) -> Iterator[Address]:
    """Runs `cospace serve` with its own Redis, folder and key, and waits for its workers."""
    # The key keeps the machine's other users away from the data.
    api_key = secrets.token_urlsafe(24)
    settings = {"COSPACE_API_KEY": api_key, "COSPACE_PERSIST": "false"}
    with tempfile.TemporaryDirectory(prefix="cospace-", ignore_cleanup_errors=True) as folder:
        log, data = Path(folder, "service.log"), Path(folder, "data")
        command = [sys.executable, "-P", "-m", "cospace_app", "serve", "--host", "127.0.0.1"]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                [*command, "--port", "0", "--data-dir", str(data)],
                env=environment(checkout) | settings,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
                preexec_fn=partial(die_with_parent, os.getpid(), signal.SIGTERM),
            ) as process,
        ):
            try:
                yield Address(_ready_url(process, log), api_key, own_redis_url(data))
            finally:
                process.terminate()
                process.wait()


def _ready_url(process: subprocess.Popen[str], log: Path) -> str:
    assert process.stdout is not None
    words, deadline = process.stdout.readline().split(), time.monotonic() + 300
    # The supervisor restarts a pool that cannot start, without end.
    while words and time.monotonic() < deadline and b'"restarting"' not in log.read_bytes():
        if httpx.get(f"{words[-1]}/readyz", timeout=60, trust_env=False).is_success:
            return words[-1]
        time.sleep(0.2)
    raise RuntimeError(f"The service did not start:\n{log.read_text(errors='replace')[-2000:]}")
