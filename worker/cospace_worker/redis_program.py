"""Finds a Redis server on this machine, or fetches one."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from cospace_worker.settings import SetupError

OLDEST_REDIS = (6, 2)


@dataclass(frozen=True)
class Server:
    """Redis or Valkey, with the first two numbers of its version."""

    name: str
    version: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.version))}"

    def reads(self, writer: "Server") -> bool:
        """Each reads its own older files. The two parted at 7.2, whose format Valkey 8 kept."""
        if self.name == writer.name:
            return self.version >= writer.version
        shared = writer.version < ((9, 0) if writer.name == "Valkey" else (7, 3))
        return shared and self.version >= (7, 2)


def find_redis(writer: Server | None = None) -> str:
    """A program that is new enough, and that can read the files which `writer` left."""
    found = []
    for program in _programs(writer or Server("Redis", OLDEST_REDIS)):
        server = _identify(program)
        if server.version >= OLDEST_REDIS and (writer is None or server.reads(writer)):
            return program
        found.append(f"{server} at {program}")
    raise SetupError(
        f"The data folder was written by {writer}, and no program here can read it: there is "
        f"{' and '.join(found)}. Nothing was changed. Put {writer} or later first on PATH."
    )


def _programs(wanted: Server) -> Iterator[str]:
    for name in ("redis-server", "valkey-server"):
        yield from filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path()))
    yield str(_cached_redis(user_cache_path("cospace", ensure_exists=True), wanted))


def _identify(program: str) -> Server:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    found = re.search(r"v=(\d+)\.(\d+)", said.stdout)
    name = "Redis" if said.stdout.startswith("Redis") else "Valkey"
    return Server(name, tuple(map(int, found.groups())) if found else ())


def _cached_redis(cache: Path, wanted: Server) -> Path:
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
                    f"This machine has no Redis that will do, and fetching one failed ({cause}). "
                    f"Install {wanted} or later, or set COSPACE_REDIS_URL."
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
