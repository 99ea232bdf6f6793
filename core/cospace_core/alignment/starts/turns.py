"""Random rotations, which cover a space of a few dimensions."""

import numpy as np

from cospace_core.alignment.frames import Frame, Level
from cospace_core.alignment.poses import Pose, best_distinct, refine, turned

_MOST_AXES = 8
_TURNS = 40
_COARSE, _FINE = np.geomspace(0.4, 0.1, 5), np.geomspace(0.1, 0.03, 8)


def random_turns(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """Anneal many on the sketch, and go on with the better third."""
    level = frame.sketch
    if max(level.axes) > _MOST_AXES:
        return []
    # A partial match must find a shift too, and a lower side must find its plane.
    partial = level.marginals.partial
    count = _TURNS * (8 if partial else 1) * (1 if level.axes[0] == level.axes[1] else 3)
    poses = [turned(level, rng.normal(size=level.axes), "random turns") for _ in range(count)]
    if partial:
        poses = [_misplaced(level, pose, rng) for pose in poses]
    poses = best_distinct(level, refine(level, poses, _COARSE), count // 3, apart=0.02)
    return best_distinct(level, refine(level, poses, _FINE), 6)


def _misplaced(level: Level, pose: Pose, rng: np.random.Generator) -> Pose:
    """A part lies off the centre of its whole, and is smaller than equal spreads would say."""
    first, second = level.marginals.shares
    growth = 1.0 if level.rules.factor else (second / first) ** rng.uniform(0.1, 0.6)
    reach = (1 - min(first, second)) * max(growth, 1) / np.sqrt(level.axes[1])
    return Pose(pose.matrix * growth, rng.normal(0, reach, level.axes[1]), pose.origin)
