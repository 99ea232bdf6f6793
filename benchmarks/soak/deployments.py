"""Two ways to run the service, and what can be killed in each.

One API process is never killed, so that its memory can be followed from start to end.
"""

import signal
import time
from contextlib import ExitStack, suppress

import psutil

from tests.harness import COSPACE, BareRedis, Program, Service


class Whole:
    """`cospace serve`, which must restart its own Redis and pool."""

    def __init__(self, folder, stack: ExitStack):
        self.apis = [Service(folder / "data", workers=2)]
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
    """Two API processes and two pools, which share nothing but the address of a Redis."""

    def __init__(self, folder, stack: ExitStack):
        redis = BareRedis(folder / "redis")
        self.apis = [Service(folder / f"api{n}", workers=0, redis_url=redis.url) for n in (1, 2)]
        self._pools = [
            Program([*COSPACE, "worker"], folder / f"pool{n}.log", workers=1, redis_url=redis.url)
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
