"""A rotation, a scale and a shift, and their least-squares fit to pairs of points."""

from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.moments import paired_axes
from cospace_core.numerics.arrays import Array


@dataclass(frozen=True)
class Similarity:
    """`factor * x @ rotation.T + translation`. The rotation is (d, d), and may mirror."""

    rotation: Array
    translation: Array
    factor: float = 1.0

    def apply(self, points: Array) -> Array:
        return np.asarray(points @ (self.factor * self.rotation.T) + self.translation)

    def undo(self, points: Array) -> Array:
        return np.asarray((points - self.translation) @ (self.rotation / self.factor))

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.rotation) < 0)

    def distance(self, other: "Similarity", points: Array) -> float:
        """The root mean square distance between the places that the two give these points."""
        return float(np.linalg.norm(self.apply(points) - other.apply(points)) / len(points) ** 0.5)


def fit_similarity(
    x: Array, y: Array, weights: Array, factor: float | None, mirrored: bool | None
) -> Similarity:
    """Weighted Kabsch, from (n, d) points to their partners. What is None is fitted.

    The factor is the ratio of spreads (Horn 1987), which wrong pairs do not shrink.

    >>> x = np.array([[0.0, 0], [1, 0], [0, 2]])
    >>> fit = fit_similarity(x, 3 * x[:, ::-1] + 1, np.ones(3), None, None)
    >>> round(fit.factor, 6), fit.mirrored
    (3.0, True)
    """
    weights = weights / weights.sum()
    from_centre, to_centre = weights @ x, weights @ y
    x, y = x - from_centre, y - to_centre
    left, _, right = paired_axes((y.T * weights) @ x, proper=mirrored is not None)
    if mirrored:
        left[:, -1] *= -1
    if factor is None:
        before, after = (weights @ np.square(side).sum(axis=1) for side in (x, y))
        factor = float(np.sqrt(after / before)) if min(before, after) > 0 else 1.0
    rotation = left @ right
    return Similarity(rotation, to_centre - factor * rotation @ from_centre, factor)
