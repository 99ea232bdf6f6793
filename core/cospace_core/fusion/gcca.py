"""Step two: generalized CCA, from covariance blocks alone.

For views X_k, find weights w_k that maximise the sum of w_k' C_kl w_l over pairs of views, with
the sum of w_k' R_k w_k fixed. C_kl is a cross-covariance, and R_k = (1 - a) C_kk + a m_k I is a
view's own covariance, shrunk by a towards its mean eigenvalue m_k. Two views and a = 0 is CCA
(Sun, Priebe and Tang, "Generalized Canonical Correlation Analysis for Disparate Data Fusion").
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations

import numpy as np

from cospace_core.fusion.moments import Covariance
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.cca import singular_directions, whitener
from cospace_core.numerics.eigen import rough_bordered_eigenvectors, top_eigenvectors
from cospace_core.numerics.metrics import unshared_spread
from cospace_core.numerics.parallel import parallel_map

_TINY = 1e-30


@dataclass(frozen=True)
class Fit:
    """Each view's weights, strongest axis first. `correlations` are measured on the training rows.

    `strengths` are the eigenvalues over each axis's noise, as shares of the largest.
    """

    weights: Sequence[Array]
    correlations: Array
    strengths: Array

    def leading(self, dimension: int, weighting: float) -> "Fit":
        """The strongest axes in order of correlation, scaled by a power of their strength."""
        order = np.argsort(-self.correlations[:dimension], kind="stable")
        strengths = self.strengths[order]
        weights = [part[:, order] * strengths**weighting for part in self.weights]
        return Fit(weights, self.correlations[order], strengths)


def most_dimensions(widths: Sequence[int]) -> int:
    """An axis needs two views that still have a direction to offer."""
    return sorted(widths)[-2]


def fit_gcca(
    covariance: Covariance, mds_dimension: int, shrinkage: float, count: int, exact: bool = True
) -> Fit:
    """The best `count` axes, from each view's first `mds_dimension` coordinates."""
    views = range(len(covariance.means))
    count = min(count, most_dimensions([min(len(m), mds_dimension) for m in covariance.means]))

    def block(first: int, second: int) -> Array:
        return covariance.blocks[first, second][:mds_dimension, :mds_dimension]

    whiteners = parallel_map(lambda view: whitener(block(view, view), shrinkage), views)
    pairs = list(combinations(views, 2))
    cross = parallel_map(lambda p: whiteners[p[0]] @ block(*p) @ whiteners[p[1]].T, pairs)
    if len(pairs) == 1:
        # For two views the eigenproblem halves, to the singular vectors of one block.
        directions = singular_directions(cross[0], count, exact)
    else:
        directions = _joint_directions(
            dict(zip(pairs, cross, strict=True)), whiteners, count, exact
        )
    weights = [own.T @ part for own, part in zip(whiteners, directions, strict=True)]

    def products(first: int, second: int) -> Array:
        sums = ((block(first, second) @ weights[second]) * weights[first]).sum(axis=0)
        return np.asarray(sums / max(covariance.counts[first, second] - 1, 1))

    variances = np.maximum([products(view, view) for view in views], _TINY)
    linked = [pair for pair in pairs if covariance.counts[pair] >= 2]
    shared = np.array([products(*pair) for pair in linked])
    spreads = [np.sqrt(variances[k]) * np.sqrt(variances[j]) for k, j in linked]
    correlations = np.clip(np.mean(shared / spreads, axis=0), -1, 1)
    scales = variances.mean(axis=0) ** -0.5
    strengths = np.mean(shared, axis=0) / unshared_spread(correlations)
    return Fit(
        [part * scales for part in weights],
        correlations,
        np.maximum(strengths / max(strengths.max(), _TINY), 1e-3),
    )


def _joint_directions(
    cross: dict[tuple[int, int], Array], whiteners: Sequence[Array], count: int, exact: bool
) -> list[Array]:
    widths = [len(own) for own in whiteners]
    order = sorted(range(len(widths)), key=widths.__getitem__)
    ends = dict(zip(order, accumulate(sorted(widths)), strict=True))
    spans = [slice(ends[view] - width, ends[view]) for view, width in enumerate(widths)]
    joint = np.zeros((sum(widths), sum(widths)), np.result_type(*whiteners))
    for (first, second), block in cross.items():
        joint[spans[first], spans[second]] = block
        joint[spans[second], spans[first]] = block.T
    vectors = None if exact else rough_bordered_eigenvectors(joint, spans[order[-1]].start, count)
    if vectors is None:
        vectors = top_eigenvectors(joint, count, exact)
    return [vectors[span] for span in spans]
