"""What the neighbourhood of each point looks like, whatever the pose, and matches by that look."""

import numpy as np

from cospace_core.alignment.scans.clouds import Cloud
from cospace_core.numerics.arrays import Array, unit_rows
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.neighbors import nearest

# In cells. FPFH's usual radius is five; it reaches twice as far through its neighbours' histograms.
_RADIUS = 7.0
_SHELLS, _BINS = 3, 6
# An item is described by its distances to this many neighbours.
_ITEM_NEIGHBORS = 12
# The consensus compares all matches with each other.
MOST_MATCHES = 2000


def pair_histograms(cloud: Cloud, cell: float) -> Array:
    """(n, 72) histograms of point pair features, after FPFH (Rusu, Blodow and Beetz 2009).

    With normals n and m and the unit vector u between two points, the features are |n.u|, |m.u|,
    |n.m| and the angle between the normals signed by whether the surface bends one way. None needs
    to know which side of the surface is outside. Each is counted in three shells of distance.
    """
    pairs = cloud.tree.query_pairs(_RADIUS * cell, output_type="ndarray")
    counts = _count_pairs(cloud.points, cloud.normals, pairs, _RADIUS * cell)
    shares = counts / np.maximum(counts.sum(axis=3, keepdims=True), 1e-9)
    # Roots turn the Hellinger distance into a Euclidean one.
    return unit_rows(np.sqrt(shares.reshape(len(shares), -1)))


@kernel
def _count_pairs(points: Array, normals: Array, pairs: Array, radius: float) -> Array:
    counts = np.zeros((len(points), _SHELLS, 4, _BINS), np.float32)
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        square = first = second = between = 0.0
        for axis in range(points.shape[1]):
            step = points[j, axis] - points[i, axis]
            square += step * step
            first += normals[i, axis] * step
            second += normals[j, axis] * step
            between += normals[i, axis] * normals[j, axis]
        length = max(np.sqrt(square), 1e-300)
        first, second = first / length, second / length
        shell = min(int(_SHELLS * length / radius), _SHELLS - 1)
        tilt = np.sqrt(max(1 - between * between, 0.0))
        twist = min(abs(first + np.sign(between) * second), 1.0)
        for row, own, other in ((i, first, second), (j, second, first)):
            for feature, value in enumerate((abs(own), abs(other), tilt, twist)):
                place = min(value, 0.999999) * (_BINS - 1)
                low = int(place)
                counts[row, shell, feature, low] += 1 - (place - low)
                counts[row, shell, feature, low + 1] += place - low
    return counts


def neighbor_distances(cloud: Cloud, cell: float, count: int) -> Array:
    """(n, k) sorted distances from each item to its neighbours, in cells. The sets have `count`."""
    ranks = list(range(2, min(_ITEM_NEIGHBORS + 1, count) + 1))
    return np.asarray(cloud.tree.query(cloud.points, ranks)[0] / cell, np.float32)


def putative_matches(source: Array, target: Array) -> Array:
    """(matches, 2) rows with like descriptors: the best by the sum of their ranks on each side."""
    # Rows are in random order, and the first few thousand of the smaller side give enough matches.
    if len(source) <= len(target):
        source = source[: 2 * MOST_MATCHES]
    else:
        target = target[: 2 * MOST_MATCHES]
    k = min(max(3, MOST_MATCHES // min(len(source), len(target))), len(source), len(target))
    forward, backward = nearest(source, target, k), nearest(target, source, k)
    rows = np.repeat(np.arange(len(source)), k), backward.indices.ravel()
    columns = forward.indices.ravel(), np.repeat(np.arange(len(target)), k)
    codes, which = np.unique(
        np.concatenate(rows) * len(target) + np.concatenate(columns), return_inverse=True
    )
    votes = np.bincount(which, np.tile(1 / np.arange(1, k + 1), len(source) + len(target)))
    # Of equal votes, any will do, so long as they are spread over the rows.
    best = codes[np.lexsort((codes * 2654435761 % 4093, -votes))[:MOST_MATCHES]]
    return np.column_stack(np.divmod(best, len(target)))
