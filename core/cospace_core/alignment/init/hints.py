"""Initialisers from what the user said, and from what the files suggest."""

from collections.abc import Sequence

import numpy as np

from cospace_core.alignment.anchors import anchor_trust
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.procrustes import fit_to_pairs, nearest_rotation
from cospace_core.alignment.space import EVALUATION_ROWS, SearchSpace

_REWEIGHTINGS = 4


def anchors(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """Procrustes on the known pairs, reweighted so that a few wrong ones drop out."""
    problem = space.whole
    x, y = problem.anchors
    if not len(x):
        return []
    estimate = nearest_rotation(problem, x.T @ y)
    if len(x) <= 2 * problem.axes[1] and not problem.spherical:
        # Directions that the anchors leave open stay blank, for the data to fill in.
        left, strengths, _ = np.linalg.svd(x.T @ y, full_matrices=False)
        spanned = left[:, strengths > 1e-4 * strengths[0]]
        return [Estimate(spanned @ spanned.T @ estimate.matrix, estimate.shift)]
    for _ in range(_REWEIGHTINGS if len(x) > problem.axes[1] else 0):
        trust = anchor_trust(estimate.residuals(x, y), problem.y)
        estimate = fit_to_pairs(problem, estimate, x, y, trust)
    return [estimate]


def row_order(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """Row i goes with row i. It is only a guess, and is scored like any other."""
    count = min(sample.values.shape[0] for sample in space.samples)
    rows = np.linspace(0, count - 1, min(count, EVALUATION_ROWS)).astype(np.int64)
    source, target = space.samples
    return [space.estimate_from(source.rows_at(rows), target.rows_at(rows))]


def identity(
    space: SearchSpace, leaders: Sequence[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    """No rotation, for sides that share their axes."""
    return [nearest_rotation(space.whole, space.whole.x.T @ space.whole.x)]
