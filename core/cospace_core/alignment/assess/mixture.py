"""How many rows have a partner, and how far off it lies, from the distances to neighbours alone.

Near any row, the other side's rows are taken to be scattered at random in D dimensions, so that
the number within a distance r is `9 (r / r10)^D`, where r10 is the distance to the tenth. A share
of the rows also have a partner, whose log distance follows a Student's t. EM fits both.
"""

from dataclasses import dataclass

import numpy as np

from cospace_core.numerics.arrays import Array

# A partner is looked for among this many neighbours.
_NEAREST = 4
_ROUNDS = 25
# Student's t with 4 degrees of freedom has this density at its centre.
_FREEDOM, _PEAK = 4, 0.375
# Bounds that keep a few rows from making the fit certain.
_SHARES, _NARROWEST = (0.003, 0.99), 0.1


def intrinsic_dimension(logs: Array) -> float:
    """From log distances (n, 10), leaving out the nearest two (Levina and Bickel, NeurIPS 2004)."""
    gaps = np.diff(logs, axis=1) * np.arange(1, logs.shape[1])
    return float(1 / np.clip(gaps[:, 2:].mean(), 1 / 50, 1))


@dataclass(frozen=True)
class Mixture:
    """A `share` of rows have a partner, at a log distance of about `centre`, give or take `width`.

    That is for a row whose tenth neighbour is at the log distance `level`. Where rows are sparser,
    errors are often larger, so the centre follows that distance with a `slope` from 0 to 1.

    >>> rng = np.random.default_rng(0)
    >>> logs = np.log(rng.exponential(size=(1000, 10)).cumsum(axis=1)) / 3
    >>> logs[:400] = np.column_stack([rng.normal(-2, 0.2, 400), logs[:400, :9]])
    >>> round(Mixture.fitted(logs, 3).share, 1)
    0.4
    """

    dimension: float
    share: float
    centre: float
    width: float
    level: float
    slope: float

    @classmethod
    def fitted(cls, logs: Array, dimension: float) -> "Mixture":
        near, level = logs[:, :_NEAREST], float(np.median(logs[:, -1]))
        sparse = np.broadcast_to(logs[:, -1:] - level, near.shape)
        centre = float(np.quantile(near[:, 0] - sparse[:, 0] / 2, 0.1))
        fit = cls(dimension, 0.3, centre, 0.5, level, 0.5)
        for _ in range(_ROUNDS):
            chances = fit._weights(near, logs)
            chances /= 1 - fit.share + chances.sum(axis=1, keepdims=True)
            pulls = chances * (_FREEDOM + 1) / (_FREEDOM + fit._squares(near, logs))
            across = sparse - np.average(sparse, weights=pulls)
            slope = np.vdot(pulls, across * near) / (np.vdot(pulls, across**2) + 1e-9)
            rest = near - (slope := float(np.clip(slope, 0, 1))) * sparse
            centre = float(np.average(rest, weights=pulls))
            width = np.sqrt(np.vdot(pulls, (rest - centre) ** 2) / chances.sum() + _NARROWEST**2)
            share = float(np.clip(chances.sum() / len(near), *_SHARES))
            fit = cls(dimension, share, centre, width, level, slope)
        return fit

    def log_odds(self, matched: Array, logs: Array) -> Array:
        """That the row at log distance `matched` (n,) is the partner, given all `logs` (n, 10)."""
        own = self._weights(matched[:, None], logs)[:, 0]
        others = np.maximum(self._weights(logs[:, :_NEAREST], logs).sum(axis=1) - own, 0)
        return np.asarray(np.log(own + 1e-9) - np.log(1 - self.share + others))

    def _squares(self, near: Array, logs: Array) -> Array:
        expected = self.centre + self.slope * (logs[:, -1:] - self.level)
        return np.asarray(((near - expected) / self.width) ** 2)

    def _weights(self, near: Array, logs: Array) -> Array:
        squares = self._squares(near, logs)
        partners = _PEAK / self.width * (1 + squares / _FREEDOM) ** -((_FREEDOM + 1) / 2)
        within = np.exp(np.clip(self.dimension * (near - logs[:, -1:]), -200, 200))
        return np.asarray(self.share * partners / (self.dimension * (logs.shape[1] - 1) * within))
