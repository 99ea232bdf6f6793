"""What a computation takes: its time in each stage, and the CPU and memory of its process."""

import sys
import time
from collections import defaultdict
from typing import Any

import psutil


class Meter:
    def __init__(self) -> None:
        self.stage = "load"
        self._stages: defaultdict[str, float] = defaultdict(float)
        self._since, self._cpu = time.monotonic(), time.process_time()

    def enter(self, stage: str) -> None:
        now = time.monotonic()
        self._stages[self.stage] += now - self._since
        self.stage, self._since = stage, now

    def usage(self) -> dict[str, Any]:
        self.enter(self.stage)
        return {
            "cpu_seconds": round(time.process_time() - self._cpu, 4),
            "wall_seconds": round(sum(self._stages.values()), 4),
            "peak_bytes": _peak_bytes(),
            "stages": {stage: round(seconds, 4) for stage, seconds in self._stages.items()},
        }


def _peak_bytes() -> int:
    try:
        import resource
    except ImportError:
        return int(getattr(psutil.Process().memory_info(), "peak_wset", 0))
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
