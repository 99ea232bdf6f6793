"""The second and third blocks of the iteration: projections and scale under a fixed coupling.

Each step takes the coupling's central moments. The scale k is folded into the projections.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from cospace_core.alignment.moments import Moments, paired_axes, spread_ratio
from cospace_core.alignment.recipe import Recipe
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.metrics import unshared_spread
from cospace_core.numerics.parallel import parallel_map

_LARGEST_K = 1e3
_RANK_TOLERANCE = 1e-5
_KEPT_VARIANCE = 0.998
_FLAT = 1e-12


@dataclass(frozen=True)
class Projections:
    """`(x - centres[0]) @ source` and `(y - centres[1]) @ target`, strongest axis first."""

    source: Array
    target: Array
    centres: tuple[Array, Array]
    rank: int
    k: float = 1.0


def shape_step(central: Moments, factor: float | None, allow_reflection: bool) -> Projections:
    """Procrustes: turn and scale the source, then show both on the target's principal axes."""
    left, strengths, right = paired_axes(central.xy, proper=not allow_reflection)
    if strengths[-1] < _FLAT * strengths[0]:
        # A flat set fits either way, and a rotation wins a tie.
        left, _, right = paired_axes(central.xy, proper=True)
    turn = left @ right
    matrix = turn * (factor or spread_ratio(central, turn))
    variances, axes = np.linalg.eigh(central.yy)
    rank = max(int((variances > _FLAT * variances[-1]).sum()), 1)
    return Projections(matrix @ axes[:, ::-1], axes[:, ::-1], (central.x, central.y), rank)


def whitened_step(
    central: Moments, penalties: tuple[Array, Array], recipe: Recipe, allow_reflection: bool
) -> Projections:
    """The eigen-step with each side whitened first, which makes it CCA under the coupling.

    The covariances, geometry term included, are shrunk towards their mean variance by
    `1 - whitening`. Each axis is then weighted by how well it correlates.
    """
    whitening, spherical = recipe.whitening, recipe.spherical

    def root(side: int) -> Array:
        covariance, mean = (
            (central.xx, central.yy)[side] + penalties[side],
            (central.x, central.y)[side],
        )
        total = max(np.trace(covariance), 0)
        # Float32 sums can leave a direction with no variance slightly below zero.
        rounding = 2e-6 * (max(total + mean @ mean, 1) + recipe.beta)
        ridge = (1 / max(whitening, 1e-4) - 1) * total / len(covariance) + rounding
        return np.asarray(cholesky(covariance + ridge * np.eye(len(covariance))))

    first, second = parallel_map(root, (0, 1))
    cross = solve_triangular(second, solve_triangular(first, central.xy, "T").T, "T").T
    left, strengths, right = paired_axes(cross, proper=not allow_reflection)
    kept = strengths >= _RANK_TOLERANCE * strengths[0]
    source, target = solve_triangular(first, left[:, kept]), solve_triangular(second, right[kept].T)
    variances = _variances(central.xx, source), _variances(central.yy, target)
    spreads = np.maximum(np.sqrt(variances[0] * variances[1]), strengths[kept]) + 1e-30
    # On the sphere, the shrunk correlation also discounts axes that hold little variance.
    correlations = np.minimum(strengths[kept], 1) if spherical else strengths[kept] / spreads
    weights = correlations / unshared_spread(correlations) + 1e-12
    if recipe.keeps_variances:
        weights = np.ones_like(weights)
    elif spherical and not recipe.partnered:
        # Neighbours correlate less than true pairs would, and most so on the weak axes.
        weights = np.sqrt(weights)
    energy = np.cumsum((variances[0] + variances[1]) * weights**2)
    useful = int(np.searchsorted(energy, _KEPT_VARIANCE * energy[-1])) + 1
    axes = slice(max(useful, recipe.dimension or 0))
    # Equal spread on both sides takes the place of the k step, which shrinks under any blur.
    source, target = (
        (matrix * weights)[:, axes] / np.sqrt((variance[axes] + 1e-9) @ weights[axes] ** 2)
        for matrix, variance in zip((source, target), variances, strict=True)
    )
    return Projections(source, target, (central.x, central.y), source.shape[1])


def printed_step(
    central: Moments, penalties: tuple[Array, Array], k: float, size: int
) -> Projections:
    """The eigen-step under PP' = I and then the k step, both as the paper prints them."""
    system = np.block(
        [[central.xx + penalties[0], -k * central.xy],
         [-k * central.xy.T, k**2 * central.yy + penalties[1]]]
    )  # fmt: skip
    source, target = np.vsplit(eigh(system, subset_by_index=(0, size - 1))[1], [len(central.xx)])
    agreement = np.einsum("ij,ij", source, central.xy @ target)
    k = float(np.clip(agreement / max(_variances(central.yy, target).sum(), 1e-300), 0, _LARGEST_K))
    return Projections(source, k * target, (central.x, central.y), size, k)


def _variances(covariance: Array, directions: Array) -> Array:
    return np.asarray(np.maximum(np.einsum("ij,ij->j", directions, covariance @ directions), 0))
