"""From the search's best pose to a coupling of the whole sample, on ever more axes."""

from cospace_core.alignment.frames import Frame
from cospace_core.alignment.poses import Pose, fit_pose
from cospace_core.alignment.spacing import natural_blur
from cospace_core.arrays import Array, Matrix
from cospace_core.transport.coupler import Coupler

_AXES = (128, 256)
_ROUNDS = 2


def grow(frame: Frame, pose: Pose, coupler: Coupler) -> tuple[Array, Array]:
    """Both samples, laid over each other. Only the sphere has more axes worth adding."""
    level = frame.whole
    if not level.spherical:
        return pose.overlay(level)
    for count in sorted({min(axes, frame.rank) for axes in _AXES}):
        coupler.find_pairs(*pose.overlay(level))
        wider = frame.level(count)
        for _ in range(_ROUNDS):
            x, y = pose.overlay(level)
            level = wider
            plan = sharpened(coupler.plan(x, y, natural_blur(x, y), tol=0.02, sweeps=8).mass)
            pose = fit_pose(level, plan, pose.resized(level.axes))
    x, y = pose.overlay(level)
    coupler.find_pairs(x, y)
    return x, y


def sharpened(plan: Matrix) -> Matrix:
    """Each pair weighted by its own confidence, so that rows with a clear partner teach most."""
    squares = plan * plan
    return squares / squares.sum()
