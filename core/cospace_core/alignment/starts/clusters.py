"""For independent samples of one distribution: match the clusters of one to those of the other.

One matching of two clusterings is mostly wrong, but the right parts of many add up. The idea is
from mini-vec2vec (Dar, 2025).
"""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.frames import Frame
from cospace_core.alignment.poses import Pose, best_distinct, refine, turned
from cospace_core.alignment.starts.assignment import match_graphs
from cospace_core.numerics.arrays import Array, unit_rows
from cospace_core.numerics.clustering import k_means
from cospace_core.numerics.parallel import parallel_map
from cospace_core.transport.problem import Marginals

_FEWEST_AXES = 7
_AXES = 32
_CLUSTERINGS = 12
_CLUSTERS = 64
_ROWS = 8000
_BLURS = [0.16] * 10


def matched_clusters(frame: Frame, rng: np.random.Generator) -> list[Pose]:
    level = frame.level(_AXES)
    clusters = min(_CLUSTERS, len(level.x) // 8, len(level.y) // 8)
    if frame.kind == "whitened" or frame.rank < _FEWEST_AXES or clusters < 8:
        return []

    def match(own: np.random.Generator) -> tuple[Array, Array]:
        batch = level.batch(_ROWS, own)
        x = k_means(batch.x, batch.marginals.a, batch.x[:clusters], 15)[0]
        y = k_means(batch.y, batch.marginals.b, batch.y[:clusters], 15)[0]
        x, y = x[: len(y)], y[: len(x)]
        partners = match_graphs(_angles(x), _angles(y), own)
        return (
            (unit_rows(x), unit_rows(y[partners])) if frame.kind == "sphere" else (x, y[partners])
        )

    matches = parallel_map(match, rng.spawn(_CLUSTERINGS))
    crosses = [x.T @ y for x, y in matches]
    # All centres together are the dense places of each set, free of the rows' own noise.
    x, y = (np.concatenate(centres) for centres in zip(*matches, strict=True))
    even = np.full(len(x), 1 / len(x))
    pooled = replace(level, x=x, y=y, marginals=Marginals(even, even, level.marginals.shares))
    poses = [turned(pooled, cross, "clusters") for cross in (np.sum(crosses, axis=0), *crosses)]
    return best_distinct(pooled, refine(pooled, poses, _BLURS), 2, apart=0.5)


def _angles(centres: Array) -> Array:
    """The standardised cosines between centres."""
    directions = unit_rows(centres - centres.mean(axis=0))
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, 0)
    return np.asarray(cosines / max(cosines.std(), 1e-9), np.float32)
