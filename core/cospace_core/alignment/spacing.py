"""How far apart neighbouring rows are, which sets every scale that the solver chooses."""

from dataclasses import dataclass

import numpy as np

from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.index import Index

_PROBES = 400
_NEIGHBORS = 10
_KEPT = 0.9
_BLUR_A_GAP = 0.15
# Below this, float32 products no longer resolve the costs.
_LEAST_BLUR = 2e-5


@dataclass(frozen=True)
class Spacing:
    """Typical squared distances: to the nearest row, and from that one on to the tenth."""

    nearest: float
    gap: float


def distances_to(queries: Array, corpus: Array | Index, k: int = 1) -> tuple[Array, Array]:
    """Each query's k nearest rows, and its squared distances to them."""
    index = corpus if isinstance(corpus, Index) else Index(corpus)
    found = index.closest(queries, k)
    differences = index.corpus[found] - queries[:, None]
    return found, np.einsum("ijk,ijk->ij", differences, differences).astype(np.float64)


def gaps_to(queries: Array, corpus: Array | Index) -> Array:
    """Each query's squared distance to its nearest row."""
    return distances_to(queries, corpus)[1][:, 0]


def probes(points: Array) -> Array:
    return thinned(points, _PROBES)


def distinct_rows(points: Array) -> Array:
    """The first of each group of equal rows, in order."""
    keys = points @ np.sqrt(np.arange(2, points.shape[1] + 2))
    return np.sort(np.unique(keys, return_index=True)[1])


def trimmed(distances: Array, share: float = 1.0) -> Array:
    """The smallest of them. The furthest rows, such as a protein's loose tail, say little."""
    return np.asarray(distances[distances <= np.quantile(distances, _KEPT * share)])


def spacing_of(points: Array) -> Spacing:
    """The spacing within one set, with copies of a row counted once."""
    distinct = points[distinct_rows(points)]
    if len(distinct) < 2:
        return Spacing(1.0, 1.0)
    distances = np.sort(distances_to(probes(distinct), distinct, _NEIGHBORS + 1)[1])[:, 1:]
    gap = np.median(distances[:, -1] - distances[:, 0])
    return Spacing(float(trimmed(distances[:, 0]).mean()), float(gap))


def natural_blur(x: Array, y: Array) -> float:
    """An epsilon that is as sharp as the fit: small where rows land on their partners."""
    few, many = sorted((x, y), key=len)
    distances = np.sort(distances_to(probes(few), many, _NEIGHBORS)[1])
    gap = float(np.median(distances[:, -1] - distances[:, 0])) or float(distances.mean())
    return max(min(float(np.median(distances[:, 0])), _BLUR_A_GAP * gap), 1e-3 * gap, _LEAST_BLUR)


def mean_cost(x: Array, y: Array) -> float:
    """The mean squared distance over all pairs, to which `epsilon` is relative."""
    x, y = (thinned(points, 4000) for points in (x, y))
    apart = np.sum((x.mean(axis=0) - y.mean(axis=0)) ** 2)
    return max(float(x.var(axis=0).sum() + y.var(axis=0).sum() + apart), 1e-12)
