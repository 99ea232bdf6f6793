"""The paper's two errors. Every view and the common space are first scaled alike: to a mean
squared dissimilarity of 1, which is the paper's prescaling to equal Frobenius norm."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from cospace_core.coordinates.scaling import Coordinates, euclidean
from cospace_core.numerics.arrays import Array, squared_lengths


def fidelity_errors(scalings: Sequence[Coordinates], embeddings: Sequence[Array]) -> list[float]:
    """For each view, the mean squared change of dissimilarities among its sampled objects."""
    after = [_pairs(euclidean(e[s.sample])) for s, e in zip(scalings, embeddings, strict=True)]
    unit = float(np.sqrt(np.mean([np.mean(distances**2) for distances in after]))) or 1.0
    errors = []
    for scaling, distances in zip(scalings, after, strict=True):
        before = _pairs(scaling.distances.astype(np.float64))
        before /= np.sqrt(np.mean(before**2)) or 1.0
        errors.append(float(np.mean((distances / unit - before) ** 2)))
    return errors


def commensurability_error(embeddings: Sequence[Array], rows: Array) -> float:
    """The mean squared distance between an object's views. `rows[view, object]` may be -1."""
    rows = rows[:, :: max(1, rows.shape[1] // 10_000)]
    gaps = []
    for first, second in combinations(range(len(embeddings)), 2):
        left, right = rows[[first, second]][:, (rows[[first, second]] >= 0).all(axis=0)]
        gaps.append(squared_lengths(embeddings[first][left] - embeddings[second][right]))
    present = np.vstack([view[own[own >= 0]] for view, own in zip(embeddings, rows, strict=True)])
    unit = 2 * float(present.var(axis=0, ddof=1, dtype=np.float64).sum()) or 1.0
    return float(np.concatenate(gaps).mean(dtype=np.float64)) / unit


def _pairs(distances: Array) -> Array:
    return np.asarray(distances[np.triu_indices(len(distances), 1)])
