"""Range scans with a known pose, and deformed outlines."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import posed
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_anchors, with_clutter
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Pose
from cospace_core.numerics.arrays import Array

# In metres. The kitchen's pose comes from a reconstruction, and is only this good.
_OWN_ERROR = {"kitchen": 0.05}


def in_place(data: DataFolder, name: str) -> tuple[Array, Array]:
    """Two scans, the first moved to where it belongs on the second."""
    stored = data.arrays(f"scans/{name}")
    if name == "kitchen":
        return stored["source"] @ stored["T"][:3, :3].T + stored["T"][:3, 3], stored["target"]
    if name == "deformed":
        return stored["face_x"][::2], stored["face_x"][1::2]
    return stored["a"] @ stored["R"].T + stored["t"], stored["b"]


def _scan(
    data: DataFolder,
    rng: Rng,
    name: str,
    points: int | None = None,
    overlap: float = 1.0,
    factor: float = 1.0,
    **options: Any,
) -> Trial:
    """Below an `overlap` of 1, the sides are cut at opposite ends to leave that share in common."""
    a, b = (side.astype(np.float64) for side in in_place(data, name))
    if overlap < 1:
        axis = np.linalg.eigh(np.cov(b.T))[1][:, 1:] @ rng.normal(size=2)
        kept = 1 / (2 - overlap)
        low, high = np.quantile(b @ axis, [1 - kept, kept])
        a, b = a[a @ axis < high], b[b @ axis > low]
    a, b = draws.sample(a, points, rng), draws.sample(b, points, rng)
    placed, target = np.split(posed(np.vstack([a, b]), factor, rng), [len(a)])
    return Trial(a, target, Pose(a[:2000], placed[:2000], _OWN_ERROR.get(name, 0)), options)


def _unrelated(data: DataFolder, rng: Rng, first: str, second: str, **options: Any) -> Trial:
    x, y = in_place(data, first)[0], in_place(data, second)[1]
    y = y * np.sqrt(x.var(axis=0).sum() / y.var(axis=0).sum())
    return replace(draws.unrelated(x, y, rng, 1500, **options), partners=None)


def _apart(data: DataFolder, rng: Rng, name: str) -> Trial:
    """The two ends of one scene, which share no surface."""
    scan = in_place(data, name)[1]
    along = scan @ np.linalg.eigh(np.cov(scan.T))[1][:, -1]
    low, high = np.quantile(along, [0.45, 0.55])
    ends = scan[along < low], posed(scan[along > high], 1, rng)
    return replace(draws.unrelated(*ends, rng, 2000, map="rigid"), partners=None)


def _deformed(data: DataFolder, rng: Rng, first: str, second: str, **more: Any) -> Trial:
    stored = data.arrays("scans/deformed")
    return draws.paired(stored[first], posed(stored[second], 1, rng), rng, **more)


def cases() -> Iterator[Case]:
    goals = {"bunny": {"degrees": 0.5}, "lidar": {"metres": 0.05}, "kitchen": {"metres": 0.05}}
    for name, goal in goals.items():
        yield case(f"{name}/all points", _scan, name, large=True).aiming(at_most=goal)
        for draw in range(2):
            thin = case(f"{name}/2000 points, draw {draw}", _scan, name, 2000)
            yield thin.aiming(at_most=goal) if name == "bunny" else thin
        rigid = case(f"{name}/3000 points, rigid", _scan, name, 3000, map="rigid")
        yield rigid
        yield rigid.then("clutter", with_clutter)
        yield case(f"{name}/3000 points, other units", _scan, name, 3000, factor=39.37)
        yield case(f"{name}/300 points", _scan, name, 300)
        yield case(f"{name}/ends that do not meet", _apart, name)
    for family, name in (("bunny", "bunny"), ("lidar", "lidar"), ("face", "deformed")):
        yield case(f"{family}/cut to 70%", _scan, name, 2000, 0.7)
        yield case(f"{family}/cut to 40%, rigid", _scan, name, 3000, 0.4, map="rigid")
    yield case("bunny/unrelated face", _unrelated, "bunny", "deformed")
    yield case("kitchen/unrelated street", _unrelated, "kitchen", "lidar", map="rigid")
    yield case("face/1000 points", _scan, "deformed", 1000, factor=2)
    yield case("face/deformed", _deformed, "face_x", "face_y", rows=1000, shared=0)
    fish = case("fish/whole", _deformed, "fish_source", "fish_target")
    yield fish.aiming(verdicts=("reliable", "ambiguous"))
    yield fish.then("clutter", with_clutter)
    yield fish.then("4 anchors", with_anchors, 4)
    yield fish.then("4 wrong anchors", with_anchors, 4, 4)
    yield case("fish/60 points", _deformed, "fish_source", "fish_target", rows=60, shared=40)
