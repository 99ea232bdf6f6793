"""Snaps two copies of the same items together, by fitting to nearest neighbours."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.alignment.judge import TIGHT, Judge
from cospace_core.alignment.poses import Pose, fit_pose
from cospace_core.alignment.spacing import distances_to

_ROUNDS, _PATIENCE = 40, 3


def polish(judge: Judge, pose: Pose) -> Pose:
    """For independent samples this would only chase noise, so the pose then stays as it was."""
    whole = judge.frame.whole
    level = whole.subset(judge.probes[0], np.arange(len(whole.y)))
    share, rows = level.marginals.shares[0], np.arange(len(level.x))
    best, least, stalled = pose, np.inf, 0
    current = previous = pose
    for _ in range(_ROUNDS):
        found, distances = distances_to(current.move(level.x), judge.targets)
        typical = float(np.quantile(distances, share / 2))
        stalled = 0 if typical < 0.99 * least else stalled + 1
        best, least = (current, typical) if typical < least else (best, least)
        if stalled == _PATIENCE or least < 1e-9:
            break
        weights = level.marginals.a / (1 + distances[:, 0] / (4 * typical)) ** 2
        plan = csr_array((weights, (rows, found[:, 0])), (len(rows), len(level.y)))
        fitted = fit_pose(level, plan / weights.sum(), current)
        if np.linalg.norm(fitted.matrix) < 0.7 * np.linalg.norm(pose.matrix):
            break  # It is shrinking into one dense spot.
        current, previous = fitted.beyond(previous) if not stalled else fitted, fitted
    return best if least < TIGHT * judge.spacing[0] else pose
