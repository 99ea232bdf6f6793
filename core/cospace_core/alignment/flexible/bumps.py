"""A smooth field of displacements, as ridge regression on Gaussian bumps."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve

from cospace_core.model.maps import FEW_AXES, Residual
from cospace_core.numerics.arrays import Array

# Enough to follow a hinge or a face. More only cost time, since the penalty limits the detail.
_BUMPS = 120


class Bumps:
    """Bumps on some of the `points` (n, d). `width` is a share of their mean squared distance."""

    def __init__(self, points: Array, width: float, unit: bool, count: int = _BUMPS) -> None:
        dtype: type = np.float64 if points.shape[1] <= FEW_AXES else np.float32
        spread = float(np.sqrt(2 * points.var(axis=0).sum())) or 1.0
        size = 1.0 if unit else spread
        centres = points[np.random.default_rng(0).permutation(len(points))[:count]]
        eye: Array = np.eye(points.shape[1], dtype=dtype)
        widths = np.full(len(centres), width * (spread / size) ** 2)
        still: Array = np.zeros(centres.shape, dtype)
        self._flat = Residual(eye / size, (centres / size).astype(dtype), widths, still, eye, unit)
        self.heights = self._flat.bumps(points).astype(np.float64)
        # The jitter keeps the weights small enough for float32 to add their bumps up.
        self._roughness = self._flat.bumps(centres) + 1e-4 * np.eye(len(centres))

    def fit(self, moves: Array, weights: Array, penalty: float) -> Residual:
        """The f that minimises `sum_i weights[i] |f(points[i]) - moves[i]|^2 + penalty |f|^2`.

        The norm is that of the Gaussian kernel, as in Coherent Point Drift (Myronenko and Song).
        """
        weighted = self.heights.T * weights
        solved = solve(weighted @ self.heights + penalty * self._roughness, weighted @ moves)
        return replace(self._flat, weights=solved.astype(self._flat.weights.dtype))
