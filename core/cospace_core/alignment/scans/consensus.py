"""Poses from matches of which most are wrong, by second-order spatial compatibility.

Two right matches keep the distance between their points. Wrong ones often do so by chance, but
seldom share many others that agree with both (Chen et al., "SC2-PCR", CVPR 2022).
"""

import numpy as np
from scipy.spatial.distance import cdist

from cospace_core.alignment.scans.similarity import Similarity, fit_similarity
from cospace_core.numerics.arrays import Array

_SEEDS = 200
# A seed's pose is fitted to this many of its best companions.
_COMPANIONS = 24
# Only the seeds whose companions agree most are worth a fit.
_FITTED = 30
# In tolerances. Near matches agree whatever the pose, so they tell nothing.
_NEAR = 3.0


class PutativeMatches:
    """Row i of `x` may be row i of `y`, to within `tolerance` in y's units."""

    def __init__(self, x: Array, y: Array, tolerance: float) -> None:
        self.x, self.y, self.tolerance = x, y, tolerance
        self._lengths = [(cdist(side, side) / tolerance).astype(np.float32) for side in (x, y)]

    def inliers(self, pose: Similarity) -> Array:
        return np.asarray(np.linalg.norm(pose.apply(self.x) - self.y, axis=1) < 2 * self.tolerance)

    def poses(self, factor: float, scaled: bool, mirror: bool) -> list[tuple[int, Similarity]]:
        """Poses whose scale is `factor`, or near it if `scaled`, each with its count of inliers."""
        first, second = self._lengths
        agree = (np.abs(np.float32(factor) * first - second) < 1) & (second > _NEAR)
        graph = agree.astype(np.float32)
        seeds = np.linspace(0, len(agree) - 1, min(_SEEDS, len(agree))).astype(int)
        shared = graph[seeds] * (graph[seeds] @ graph)
        groups = np.argsort(-shared, axis=1)[:, :_COMPANIONS]
        within = graph[groups[:, :, None], groups[:, None, :]]
        weights = (within * (within @ within)).sum(axis=2)
        found, explained = list[tuple[int, Similarity]](), np.zeros(len(agree), bool)
        for seed in np.argsort(-weights.sum(axis=1)):
            group = groups[seed]
            if len(found) == _FITTED or not weights[seed].any():
                break
            if explained[group].mean() > 0.5:
                continue
            pose = fit_similarity(
                self.x[group], self.y[group], weights[seed] ** 2, factor, None if mirror else False
            )
            pose, inliers = self._refitted(pose, scaled)
            explained |= inliers
            found.append((int(inliers.sum()), pose))
        return found

    def _refitted(self, pose: Similarity, scaled: bool) -> tuple[Similarity, Array]:
        inliers = self.inliers(pose)
        if inliers.sum() < _COMPANIONS / 4:
            return pose, inliers
        x, y = self.x[inliers], self.y[inliers]
        pose = fit_similarity(x, y, np.ones(len(x)), None if scaled else pose.factor, pose.mirrored)
        return pose, self.inliers(pose)
