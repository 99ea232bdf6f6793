"""Two ways to run the service, and what can be killed in each.

One API process is never killed, so that its memory can be followed from start to end.
"""

import signal
import time
from contextlib import ExitStack, suppress

import psutil

from tests.harness import COSPACE, BareRedis, Program, S3Server, Service


class Arrays:
    """Where large arrays go. Those of the small jobs count too, so that kills meet them."""

    def __init__(self, where, folder, stack: ExitStack):
        self._folder, self._s3 = folder, None
        self.settings = {"large_array_bytes": 900}
        if where == "folder":
            self.settings["blob_url"] = folder / "shared" / "arrays"
        elif where == "s3":
            self._s3 = S3Server(folder / "s3")
            stack.callback(self._s3.stop)
            self.settings |= {"blob_url": self._s3.url, "env": self._s3.env}

    def files(self):
        """All but the empty file that marks the place."""
        keys = self._s3.keys() if self._s3 else map(str, self._folder.glob("*/arrays/*/*"))
        return [key for key in keys if not key.endswith("/cospace")]


class Whole:
    """`cospace serve`, which must restart its own Redis and pool."""

    def __init__(self, folder, stack: ExitStack, **settings):
        self.apis = [Service(folder / "data", workers=2, **settings)]
        self.programs = self.apis
        stack.callback(self.apis[0].stop)

    def pools(self):
        return [it for it in self.apis[0].family()[0].children() if "worker" in it.cmdline()]

    def lasting(self):
        return {"API": self.apis[0].family()[0]}

    def faults(self):
        return _process_faults(self) | {"pool": self._kill_pool, "Redis": self._kill_redis}

    def _kill_pool(self, rng):
        return _kill_one(self.pools(), rng)

    def _kill_redis(self, rng):
        return _kill_one([it for it in self.apis[0].family() if it.name().endswith("-server")], rng)


class Split:
    """Two API processes and two pools, which share a Redis and what `settings` name."""

    def __init__(self, folder, stack: ExitStack, **settings):
        redis = BareRedis(folder / "redis")
        settings["redis_url"] = redis.url
        self.apis = [Service(folder / f"api{n}", workers=0, **settings) for n in (1, 2)]
        self._pools = [
            Program(
                [*COSPACE, "worker"],
                folder / f"pool{n}.log",
                workers=1,
                data_dir=folder / f"pool{n}",
                **settings,
            )
            for n in (1, 2)
        ]
        self._restartable = {"API": self.apis[1], "pool": self._pools[1], "Redis": redis}
        self.programs = [*self.apis, *self._pools]
        for program in (redis, *self.programs):
            stack.callback(program.stop)

    def pools(self):
        return [pool.family()[0] for pool in self._pools]

    def lasting(self):
        return {"API": self.apis[0].family()[0], "pool": self.pools()[0]}

    def faults(self):
        return _process_faults(self) | {
            name: lambda rng, program=program: _restart(program, rng)
            for name, program in self._restartable.items()
        }


def _process_faults(deployment):
    def workers():
        return [worker for pool in deployment.pools() for worker in pool.children()]

    return {
        "worker": lambda rng: _kill_one(workers(), rng),
        "job": lambda rng: _kill_one([job for it in workers() for job in it.children()], rng),
    }


def _kill_one(processes, rng):
    with suppress(psutil.NoSuchProcess, IndexError):
        rng.choice(processes).kill()
        return True
    return False


def _restart(program, rng):
    program.stop(signal.SIGKILL)
    time.sleep(rng.uniform(0, 1))
    program.start()
    return True
