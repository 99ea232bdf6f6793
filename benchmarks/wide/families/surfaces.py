"""Generated scans: terrain and rooms that overlap little, and parts that are symmetric or slide.

Each side is its own noisy sample of the surface.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import posed
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import NoAnswer, Pose
from cospace_core.numerics.arrays import Array, unit_rows

_POINTS, _NOISE = 4000, 0.002
_PROPER = {"map": "rigid", "allow_reflection": False}
Surface = Callable[[int, Rng], Array]


def _terrain(count: int, rng: Rng, height: float = 0.05) -> Array:
    ground, waves = rng.random((count, 2)) * [2, 1], rng.normal(0, 9, (2, 30))
    hills = np.cos(ground @ waves + 7 * rng.random(30)) / (1 + (waves**2).sum(axis=0) / 60)
    return np.column_stack([ground, height * hills.sum(axis=1)])


def _boxes(count: int, rng: Rng, corners: Any, sizes: Any) -> Array:
    """The faces of upright boxes, at one density."""
    corners, sizes = np.atleast_2d(corners, sizes)
    sizes = np.broadcast_to(sizes, corners.shape)
    areas = (sizes.prod(axis=1, keepdims=True) / sizes).ravel()
    box, axis = np.divmod(rng.choice(len(areas), count, p=areas / areas.sum()), sizes.shape[1])
    places = rng.random((count, sizes.shape[1]))
    places[np.arange(count), axis] = rng.integers(2, size=count)
    return np.asarray(corners[box] + places * sizes[box])


def _room(count: int, rng: Rng, width: int = 3) -> Array:
    """Walls and furniture, or in two dimensions their plan."""
    corners, sizes = rng.random((14, 3)) * [1.8, 0.8, 0], rng.uniform(0.08, 0.3, (14, 3))
    corners[0], sizes[0] = 0, [2, 1, 0.5]
    return _boxes(count, rng, corners[:, :width], sizes[:, :width])


def _turned(count: int, rng: Rng, radius: Callable[[Array, Array], Any]) -> Array:
    """A radius for each place along the first axis, and each angle around it."""
    along, angle = 2 * rng.random(count), 2 * np.pi * rng.random(count)
    lengths = radius(along, angle)
    return np.column_stack([along, lengths * np.cos(angle), lengths * np.sin(angle)])


def _vase(count: int, rng: Rng) -> Array:
    return _turned(count, rng, lambda along, _: 0.5 + 0.2 * np.sin(3 * along))


def _jug(count: int, rng: Rng) -> Array:
    """Only its handle and spout fix its turn."""
    parts = _boxes(count // 12, rng, [[0.4, 0.6, 0], [1.7, 0, 0.3]], [[0.4, 0.3, 0.1], [0.2] * 3])
    return np.vstack([_vase(count - len(parts), rng), parts])


_SYMMETRIC: dict[str, Surface] = {
    "plane": partial(_terrain, height=0),
    "sphere": lambda count, rng: unit_rows(rng.normal(size=(count, 3))),
    "vase": _vase,
    "box": partial(_boxes, corners=[0, 0, 0], sizes=[2, 1, 0.6]),
    "gear": partial(_turned, radius=lambda along, angle: 0.5 + along / 5 + np.sin(7 * angle) / 12),
}
# Cut at both ends, these slide or repeat along the first axis.
_REPEATING: dict[str, Surface] = {
    "pipe": partial(_turned, radius=lambda along, angle: 0.3 + np.sin(angle + np.sin(angle)) / 9),
    "screw": partial(_turned, radius=lambda along, angle: 0.3 + np.sin(angle + 20 * along) / 20),
    "stairs": partial(_boxes, corners=np.outer(range(10), [0.2, 0, 0.1]), sizes=[0.2, 0.8, 0.1]),
    "shelves": partial(
        _boxes,
        corners=np.add.outer(np.arange(8) / 4, [0, 0.1]).reshape(-1, 1) * [1, 0, 0],
        sizes=np.tile([[0.1, 0.6, 0.4], [0.15, 0.2, 0.15]], (8, 1)),
    ),
}


def _scans(
    data: DataFolder, rng: Rng, surface: Surface, overlap: float, posable: bool, **options: Any
) -> Trial:
    """The sides are cut at opposite ends of the first axis, to leave `overlap` in common."""
    kept = 1 / (2 - overlap)
    points = rng.permutation(surface(int(2 * _POINTS / kept), rng))
    a, b = np.array_split(points + _NOISE * rng.normal(size=points.shape), 2)
    low, high = np.quantile(points[:, 0], [1 - kept, kept])
    a, b = a[a[:, 0] <= high], b[b[:, 0] >= low]
    placed, target = np.split(posed(np.vstack([a, b]), 1, rng), [len(a)])
    return Trial(a, target, Pose(a[:2000], placed[:2000]) if posable else NoAnswer(), options)


def _strangers(data: DataFolder, rng: Rng, surface: Surface) -> Trial:
    first, second = (_scans(data, rng, surface, 1, False) for _ in range(2))
    return replace(first, target=second.target)


def cases() -> Iterator[Case]:
    scenes = {"hills": _terrain, "room": _room, "floor_plan": partial(_room, width=2)}
    for name, surface in scenes.items():
        yield case(f"{name}/60% in common", _scans, surface, 0.6, True)
        for share in 0.35, 0.2, 0.1:
            title = f"{name}/{share:.0%} in common"
            yield case(title, _scans, surface, share, True, map="rigid")
            # Without its mirror image to rival it, a pose that is turned about may stand alone.
            yield case(f"{title}, no mirror", _scans, surface, share, True, **_PROPER)
        yield case(f"{name}/unrelated", _strangers, surface)
    yield case("parts/jug", _scans, _jug, 1, True)
    yield case("parts/jug, 60% in common", _scans, _jug, 0.6, True, map="rigid")
    for name, surface in _SYMMETRIC.items():
        yield case(f"parts/{name}", _scans, surface, 1, False)
        yield case(f"parts/{name}, 60% in common", _scans, surface, 0.6, False, map="rigid")
    for name, surface in _REPEATING.items():
        yield case(f"parts/{name}, 50% in common", _scans, surface, 0.5, False, map="rigid")
