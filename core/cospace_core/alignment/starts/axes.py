"""Principal axes onto principal axes, growing from the first one."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.frames import Frame, Level
from cospace_core.alignment.poses import Pose, best_distinct, refine, turned
from cospace_core.numerics.arrays import Array

_STEPS = (1, 2, 3, 4, 5, 6, 8, 10, 14, 18)
_BEAM = 8
_BLURS = np.geomspace(0.15, 0.05, 5)


def principal_axes(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """Axis i goes to axis i, pointing the way that it is skewed; and a beam search over signs.

    The first is exact for two copies of one set. The second finds sets that agree on their
    leading axes and less on each later one, such as two assays of the same cells.
    """
    if frame.kind == "whitened":
        return []
    whole = frame.whole
    skews = [
        weights @ (side * side * side)
        for side, weights in ((whole.x, whole.marginals.a), (whole.y, whole.marginals.b))
    ]
    by_skew = turned(whole, np.diag(np.where(skews[0] * skews[1] < 0, -1.0, 1.0)), "principal axes")
    if frame.kind == "sphere":
        return [by_skew]
    top = whole.axes[0]
    beam = [Pose(np.zeros((0, 0)), np.zeros(0), "principal axes")]
    for count in [*(step for step in _STEPS if step < top), top]:
        level = _leading(frame.sketch, count)
        beam = [grown for pose in beam for grown in _extensions(level, pose)]
        beam = best_distinct(level, refine(level, beam, _BLURS), _BEAM, apart=0.03)
    return [by_skew, *beam[:6]]


def _leading(level: Level, count: int) -> Level:
    def cut(pair: tuple[Array, Array]) -> tuple[Array, Array]:
        return pair[0][:, :count], pair[1][:, :count]

    x, y = cut((level.x, level.y))
    oriented = level.oriented and count == level.axes[0]
    return replace(level, x=x, y=y, anchors=cut(level.anchors), oriented=oriented)


def _extensions(level: Level, pose: Pose) -> list[Pose]:
    """The pose with its next axis pointing either way. Further axes are left to the data."""
    known = len(pose.matrix)
    options = [pose.resized(level.axes) for _ in range(2)]
    for option, sign in zip(options, (1, -1), strict=True):
        option.matrix[known, known] = sign
    return options
