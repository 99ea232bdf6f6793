"""Starts from what the user said, or from what the files suggest."""

import numpy as np

from cospace_core.alignment.anchors import anchor_trust
from cospace_core.alignment.frames import Frame, Level
from cospace_core.alignment.moments import pair_moments
from cospace_core.alignment.poses import Pose, fit_poses, turned
from cospace_core.numerics.arrays import Array

_ORDERED_ROWS = 2000


def known_pairs(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """Procrustes on the anchors, reweighted so that a few wrong ones drop out."""
    level = frame.whole
    x, y = level.anchors
    if not len(x):
        return []
    pose = turned(level, x.T @ y, "anchors")
    if len(x) <= 2 * level.axes[1] and not level.spherical:
        # Directions that the anchors leave open stay blank, for the data to fill in.
        strength = np.linalg.svd(x.T @ y, full_matrices=False)
        spanned = strength.U[:, 1e-4 * strength.S[0] < strength.S]
        return [Pose(spanned @ spanned.T @ pose.matrix, pose.shift, "anchors")]
    for _ in range(4 if len(x) > level.axes[1] else 0):
        pose = _fit_pairs(level, x, y, anchor_trust(pose.misses(x, y)), pose)
    return [pose]


def row_order(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """Row i goes with row i. It is only a guess, and is judged like any other."""
    level, sides = frame.whole, (frame.source, frame.target)
    count = min(axes.side.values.shape[0] for axes in sides)
    rows = np.linspace(0, count - 1, min(count, _ORDERED_ROWS)).astype(np.int64)
    x, y = frame.place(sides[0].side.rows_at(rows), sides[1].side.rows_at(rows))
    return [_fit_pairs(level, x, y, np.ones(len(x)), turned(level, x.T @ y, "row order"))]


def same_features(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """The identity, where both sides share their axes."""
    level = frame.whole
    return [turned(level, level.x.T @ level.x, "identity")]


def _fit_pairs(level: Level, x: Array, y: Array, weights: Array, pose: Pose) -> Pose:
    return fit_poses(level, pair_moments(x, y, weights[None] / weights.sum()), [pose])[0]
