"""A private service that lasts as long as one command."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cospace_client import CospaceError
from cospace_worker.processes import die_with_parent


@dataclass(frozen=True)
class Address:
    url: str
    api_key: str | None


@contextmanager
def local_service(*arguments: str) -> Iterator[Address]:
    """Runs `cospace serve` with its own Redis, folder and key. Workers may still be starting."""
    api_key = secrets.token_urlsafe(24)
    inherited = {name: text for name, text in os.environ.items() if name != "COSPACE_REDIS_URL"}
    # The key keeps the machine's other users away from the data.
    environment = inherited | {"COSPACE_API_KEY": api_key, "COSPACE_PERSIST": "false"}
    with tempfile.TemporaryDirectory(prefix="cospace-", ignore_cleanup_errors=True) as folder:
        log = Path(folder, "service.log")
        command = [sys.executable, "-P", "-m", "cospace_app", "serve", "--host", "127.0.0.1"]
        command += ["--port", "0", "--data-dir", str(Path(folder, "data")), *arguments]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
                preexec_fn=partial(die_with_parent, os.getpid(), signal.SIGTERM),
            ) as process,
        ):
            try:
                yield Address(_announced_url(process, log), api_key)
            finally:
                process.terminate()
                process.wait()


def _announced_url(process: subprocess.Popen[str], log: Path) -> str:
    assert process.stdout is not None
    if announcement := process.stdout.readline():
        return announcement.split()[-1]
    cause = log.read_text(errors="replace").strip()[-2000:]
    raise CospaceError("unreachable", f"The temporary service did not start:\n{cause}")
