"""For sets that hold mostly the same items: an item's sorted similarities name it in any space.

The idea is from Artetxe, Labaka and Agirre (ACL 2018).
"""

import numpy as np

from cospace_core.alignment.frames import Frame
from cospace_core.alignment.poses import Pose, fit_pose, refine, turned
from cospace_core.numerics.arrays import Array, unit_rows
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.transport.coupler import Coupler

_LEADING_ROWS = 2000
_MOST_ROWS = 8000
_QUANTILES = 192
_PROFILE_BLUR = 0.04
_BATCHES, _BLURS = 3, [0.09] * 4


def leading_profiles(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """On the first rows, which two vocabularies in order of frequency have in common."""
    return _by_profiles(frame, _LEADING_ROWS, rng) if frame.rank > 1 else []


def all_profiles(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    """On all rows, for the same items in any order."""
    rows = max(len(frame.whole.x), len(frame.whole.y))
    return _by_profiles(frame, rows, rng) if _LEADING_ROWS < rows <= _MOST_ROWS else []


def _by_profiles(frame: Frame, count: int, rng: np.random.Generator) -> list[Pose]:
    level = frame.whole
    level = level.subset(*(np.arange(min(count, len(side))) for side in (level.x, level.y)))
    x, y = (
        _profiles(axes.place(axes.side.rows[:count], axes.rank))
        for axes in (frame.source, frame.target)
    )
    votes = Coupler(level.marginals).plan(x, y, _PROFILE_BLUR, tol=0.05, sweeps=5).mass
    pose = fit_pose(level, votes, turned(level, np.eye(*level.axes), "profiles"))
    if level.spherical:
        # These rows have their partners among them, which a batch from all rows has not.
        for _ in range(_BATCHES):
            [pose] = refine(level.batch(_LEADING_ROWS, rng), [pose], _BLURS)
    return [pose]


def _profiles(points: Array) -> Array:
    """Quantiles of each row of the Gram matrix's square root, with most of them in the tails."""
    variances, axes = np.linalg.eigh((points.T @ points).astype(np.float64))
    root = points @ (axes * np.maximum(variances, 1e-9 * variances[-1]) ** -0.25).astype(np.float32)
    places = (1 - np.cos(np.linspace(0, np.pi, _QUANTILES))) / 2 * (len(points) - 1)
    picks = np.rint(places).astype(np.int64)
    parts = parallel_map(lambda b: np.sort(root[b] @ root.T)[:, picks], blocks(len(root), 256))
    profiles = unit_rows(np.concatenate(parts))
    return unit_rows(profiles - profiles.mean(axis=0))
