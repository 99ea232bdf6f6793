"""From the search's best pose to a coupling of the whole sample, on ever more axes."""

from cospace_core.alignment.frames import Frame
from cospace_core.alignment.pairing import teaching_plan
from cospace_core.alignment.poses import Pose, fit_pose
from cospace_core.alignment.spacing import natural_blur
from cospace_core.numerics.arrays import Array
from cospace_core.transport.coupler import Coupler

# The axes of each stage, and the rounds at each. True partners keep teaching for longer.
_AMONG_NEIGHBORS = (128, 256), 2
_AMONG_PARTNERS = (128, 192, 320), 3


def grow(frame: Frame, pose: Pose, coupler: Coupler, partnered: bool) -> tuple[Array, Array]:
    """Both samples, laid over each other. Only the sphere has more axes worth adding."""
    x, y = pose.overlay(frame.whole)
    if frame.kind != "sphere":
        return x, y
    stages, rounds = _AMONG_PARTNERS if partnered else _AMONG_NEIGHBORS
    for count in sorted({min(axes, frame.rank) for axes in stages}):
        level = frame.level(count)
        coupler.forget_pairs()
        for _ in range(rounds):
            plan = teaching_plan(coupler, x, y, natural_blur(x, y), partnered)
            pose = fit_pose(level, plan, pose.resized(level.axes))
            # Emphasis speeds a search, but here it would starve the new axes.
            x, y = pose.move(level.x), level.y
    if partnered:
        coupler.forget_pairs()
    return x, y
