"""Finds a Redis server on this machine, or fetches one."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from cospace_worker.settings import SetupError

OLDEST_REDIS = (6, 2)


def find_redis() -> str:
    for name in ("redis-server", "valkey-server"):
        program = shutil.which(name)
        if program and _version(program) >= OLDEST_REDIS:
            return program
    return str(_cached_redis(user_cache_path("cospace", ensure_exists=True)))


def _version(program: str) -> tuple[int, ...]:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    found = re.search(r"v=(\d+)\.(\d+)", said.stdout)
    return tuple(map(int, found.groups())) if found else ()


def _cached_redis(cache: Path) -> Path:
    prefix = cache / "redis"
    complete = prefix / "complete"
    with FileLock(cache / "redis.lock"):
        if not complete.exists():
            print("Fetching Redis from conda-forge, once.", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            # The installer leaves threads running, which a process that forks must not have.
            fetch = [sys.executable, "-P", "-m", __name__, str(prefix)]
            fetched = subprocess.run(fetch, capture_output=True, text=True, check=False)
            if not complete.exists():
                cause = fetched.stderr.strip().rpartition("\n")[2]
                raise SetupError(
                    f"This machine has no Redis, and fetching one failed ({cause}). "
                    "Install redis-server 6.2 or later, or set COSPACE_REDIS_URL."
                )
    return prefix / "bin" / "redis-server"


async def _install(prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    packages = await solve(
        ["conda-forge"], ["redis-server >=7"], virtual_packages=VirtualPackage.detect()
    )
    await install(packages, prefix, show_progress=False)
    (prefix / "complete").touch()


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1])))
