"""Gromov-Wasserstein on the sketch, which needs no common axes at all."""

import numpy as np
from ot.gromov import gromov_wasserstein as solve_gromov
from scipy.spatial.distance import cdist

from cospace_core.alignment.frames import Frame
from cospace_core.alignment.poses import Pose, fit_pose, turned
from cospace_core.numerics.arrays import Array


def gromov_wasserstein(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """The coupling that best keeps distances between the sketches' centres."""
    if frame.kind != "shape":
        return []
    level = frame.sketch
    masses = level.marginals
    plan = solve_gromov(_distances(level.x), _distances(level.y), masses.a, masses.b, max_iter=50)
    return [fit_pose(level, plan, turned(level, np.eye(*level.axes), "Gromov-Wasserstein"))]


def _distances(points: Array) -> Array:
    distances = cdist(points, points)
    return np.asarray(distances / max(distances.mean(), 1e-12))
