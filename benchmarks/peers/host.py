"""Times one peer script inside the peer's own environment."""

import json
import os
import resource
import runpy
import sys
import time
from pathlib import Path


def keep_to_one_core() -> None:
    """Threads that spin while they wait would count against the peer's CPU time."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[name] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main(script: str, folder: Path, repeats: int) -> None:
    import numpy as np

    stored = np.load(folder / "inputs.npz").items()
    inputs = {name: value.item() if value.ndim == 0 else value for name, value in stored}
    work = runpy.run_path(script)["prepare"](**inputs)
    times = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        outputs = work()
        times.append((time.process_time() - cpu, time.perf_counter() - wall))
    cpu, wall = min(times)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    np.savez(folder / "outputs.npz", **outputs)
    usage = {"cpu_seconds": cpu, "wall_seconds": wall, "peak_bytes": peak}
    (folder / "usage.json").write_text(json.dumps(usage))


if __name__ == "__main__":
    keep_to_one_core()
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
