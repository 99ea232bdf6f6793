"""Whole range scans from a random pose, beside Open3D's global registration."""

from collections.abc import Iterator
from functools import partial
from subprocess import CalledProcessError

import numpy as np

from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure, Peer
from benchmarks.wide.cases import all_cases

# The measure with its target, the CPU seconds allowed, and the voxel that Open3D must be told.
_SCANS = {
    "bunny": ("degrees", 0.5, None, 0.003),
    "lidar": ("metres", 0.05, None, 0.5),
    "kitchen": ("metres", 0.05, 3, 0.05),
}


def scans(name: str, bench: Bench, seed: int) -> Iterator[Figure]:
    measure, goal, seconds, voxel = _SCANS[name]
    trial = all_cases()[f"{name}/all points"].build(bench.data, seed)
    pose, client = trial.truth, bench.client
    run = timed(lambda: client.align(trial.source, trial.target, seed=seed))
    error = pose.errors(run.value.model.transform("source", pose.points, "target"))[measure]
    their_error = their_time = None
    try:
        theirs = bench.peer("scans_open3d", source=trial.source, target=trial.target, voxel=voxel)
    except CalledProcessError:
        theirs = None
        print("Open3D does not run here, so it has no figures.")
    if theirs:
        moved = np.pad(pose.points, ((0, 0), (0, 1)), constant_values=1) @ theirs.outputs["pose"].T
        their_error = Peer("Open3D", pose.errors(moved[:, :3])[measure])
        their_time = Peer("Open3D", theirs.cpu_seconds)
    yield Figure(f"{name}: {measure} off", error, "", None, goal, their_error, run.value.verdict)
    yield from bench.job_figures(name, run, seconds, their_time)
    bench.discard(run.value)


TASKS = [Task(f"scans-{name}", partial(scans, name)) for name in _SCANS]
