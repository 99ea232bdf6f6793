"""The Redis that `cospace serve` runs for itself, inside its data folder."""

import fcntl
import secrets
import shutil
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from redis import Redis, RedisError

from cospace_worker.processes import Child
from cospace_worker.redis_files import (
    cut_trailing_zeros,
    last_writer,
    tend_every_second,
    why_not_started,
)
from cospace_worker.redis_program import find_redis
from cospace_worker.settings import SetupError

# `appendfsync everysec` may answer before it has written, which kill -9 then loses. With `no`,
# Redis always writes first, and `tend_every_second` bounds what a power cut takes.
_CONFIG = """\
bind 127.0.0.1
port {port}
requirepass {password}
loglevel warning
save ""
appendonly {persist}
appendfsync no
auto-aof-rewrite-min-size 2gb
rdbcompression no
maxmemory-policy noeviction
"""


@dataclass(frozen=True)
class OwnRedis:
    """`arrays` is the folder for large arrays, which lasts as long as Redis's own data does."""

    url: str
    folder: Path
    arrays: Path
    process: Child

    def wait_until_ready(self, stop: threading.Event) -> None:
        """Loading a large folder takes a while, so this waits for as long as Redis lives."""
        with Redis.from_url(self.url, protocol=2, socket_timeout=5) as client:
            while not stop.is_set():
                if not self.process.alive:
                    raise SetupError(why_not_started(self.folder))
                with suppress(RedisError):
                    client.ping()
                    return
                time.sleep(0.02)


@contextmanager
def own_redis(data_dir: Path, persist: bool) -> Iterator[OwnRedis]:
    folder = data_dir.absolute() / "redis"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(_locked(folder / "serve.lock", patience=0))
        # Redis inherits this lock: one whose service was killed may still be closing its files.
        redis_lock = stack.enter_context(_locked(folder / "redis.lock", patience=15))
        url = _configure(folder, persist)
        arrays = folder.with_name("arrays" if persist else "passing-arrays")
        if persist:
            cut_trailing_zeros(folder)
        else:
            shutil.rmtree(arrays, ignore_errors=True)
            stack.callback(shutil.rmtree, arrays, ignore_errors=True)
        program = find_redis(last_writer(folder) if persist else None)
        command = [program, str(folder / "redis.conf"), "--dir", str(folder)]
        # In full, since some versions would make the file in the working directory too.
        command += ["--logfile", str(folder / "redis.log")]
        process = Child("redis", command, orphan_signal=signal.SIGTERM, inherit=[redis_lock])
        stack.callback(process.stop, patience=5)
        threading.Thread(target=tend_every_second, args=(folder,), daemon=True).start()
        yield OwnRedis(url, folder, arrays, process)


def own_redis_url(data_dir: Path) -> str | None:
    """The address of the Redis that last ran in this data folder."""
    with suppress(OSError):
        return (data_dir / "redis" / "url").read_text()
    return None


@contextmanager
def _locked(path: Path, patience: float) -> Iterator[int]:
    deadline = time.monotonic() + patience
    with path.open("w") as file:
        while not try_lock(file.fileno()):
            if time.monotonic() > deadline:
                raise SetupError(
                    f"The data folder {path.parent.parent} is in use by another cospace service. "
                    "Stop that one, or choose another folder with --data-dir."
                )
            time.sleep(0.05)
        yield file.fileno()


def try_lock(descriptor: int) -> bool:
    """Take a lock that lasts until every process that has this descriptor has closed it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _configure(folder: Path, persist: bool) -> str:
    """The address stays the same across restarts where it can, for pools that run apart."""
    last = urlsplit(own_redis_url(folder.parent) or "")
    port, password = _free_port(last.port or 0), last.password or secrets.token_hex(24)
    url = f"redis://:{password}@127.0.0.1:{port}"
    config = _CONFIG.format(port=port, password=password, persist="yes" if persist else "no")
    for name, text in (("redis.conf", config), ("url", url)):
        (folder / name).touch(mode=0o600)
        # Left alone if it is right, since a full disk would leave it empty.
        if (folder / name).read_text() != text:
            (folder / name).write_text(text)
    return url


def _free_port(preferred: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return _free_port(0)
