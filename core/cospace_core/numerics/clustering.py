"""A quick k-means, for summaries of a set that need not be the best ones."""

import numpy as np
from scipy.sparse import csc_array

from cospace_core.numerics.arrays import Array, squared_lengths


def k_means(points: Array, weights: Array, centres: Array, rounds: int) -> tuple[Array, Array]:
    """Lloyd's rounds from these centres. Gives those that hold any weight, and their weights."""
    pointers, weights = np.arange(len(points) + 1), weights.astype(points.dtype)
    padded = np.column_stack([points, np.ones(len(points), points.dtype)])
    for _ in range(rounds):
        scores = padded @ np.vstack([centres.T, -squared_lengths(centres) / 2])
        members = csc_array((weights, scores.argmax(axis=1), pointers), (len(centres), len(points)))
        sums = members @ padded
        sums = sums[sums[:, -1] > 0]
        centres = sums[:, :-1] / sums[:, -1:]
    return centres, sums[:, -1].astype(np.float64)
