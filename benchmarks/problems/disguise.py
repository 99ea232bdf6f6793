"""Ways to hide the answer from the solver."""

import numpy as np
from scipy.stats import ortho_group, special_ortho_group

from cospace_core.numerics.arrays import Array


def shuffled(rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows in a random order, and where each one went."""
    order = rng.permutation(len(rows))
    return rows[order], np.argsort(order)


def turned(rows: Array, rng: np.random.Generator) -> Array:
    """The rows times a random orthogonal matrix."""
    return np.asarray(rows @ ortho_group.rvs(rows.shape[1], random_state=rng).astype(rows.dtype))


def posed(points: Array, factor: float, rng: np.random.Generator) -> Array:
    """The points rotated without mirroring, enlarged and moved."""
    rotation = special_ortho_group.rvs(points.shape[1], random_state=rng)
    return np.asarray(factor * points @ rotation + rng.normal(0, 50, points.shape[1]))
