"""The second and third blocks of the iteration: projections and scale under a fixed coupling.

Each step takes the coupling's central moments. The scale k is folded into the projections.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cospace_core.alignment.fit.settings import FitSettings
from cospace_core.alignment.moments import Moments, paired_axes, spread_ratio
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.space import SearchSpace
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.cca import cca
from cospace_core.numerics.metrics import unshared_spread
from cospace_core.numerics.products import projected

_LARGEST_K = 1e3
_RANK_TOLERANCE = 1e-5
_KEPT_VARIANCE = 0.998
_FLAT = 1e-12


@dataclass(frozen=True)
class Projections:
    """`(x - centres[0]) @ source` and `(y - centres[1]) @ target`, strongest axis first.

    `source` is (p, d) and `target` (q, d), for rows like `Sample.rows`. The first `rank` axes are
    in use. `cost` is that of the coupling which they were fitted to.
    """

    source: Array
    target: Array
    centres: tuple[Array, Array]
    rank: int
    k: float = 1.0
    cost: float = np.inf

    def apply(self, side: int, rows: Array, spherical: bool) -> Array:
        matrix = (self.source, self.target)[side]
        return projected(rows, matrix, -self.centres[side] @ matrix, spherical)


def projections_of(space: SearchSpace, estimate: Estimate) -> Projections:
    """A map of the search, as projections of the samples. The sphere keeps its centres."""
    p, q = estimate.matrix.shape
    source = space.projection(space.source, p) @ estimate.matrix
    target = space.projection(space.target, q)
    shift = estimate.shift * (not space.preconditioning.spherical)
    centre = shift @ (target / np.square(target).sum(axis=0)).T
    if estimate.metric is not None:
        source, target = source @ estimate.metric, target @ estimate.metric
    return Projections(source, target, (np.zeros(len(source)), centre), q)


def fit_projections(
    central: Moments,
    penalties: Sequence[Array],
    k: float,
    factor: float,
    settings: FitSettings,
    options: AlignmentOptions,
) -> Projections:
    """`penalties` are the geometry terms, k the last scale, and `factor` that of a rigid map."""
    moments = central.pulled() if options.shared_features else central
    if settings.map != "linear":
        fixed = factor if settings.map == "rigid" else None
        fitted = _procrustes_step(moments, fixed, options.allow_reflection)
    elif settings.printed:
        size = min(options.dimension or len(central.xx), *central.xy.shape)
        fitted = _printed_step(moments, penalties, k, size)
    else:
        fitted = _whitened_step(moments, penalties, settings, options.allow_reflection)
    return replace(fitted, cost=float(central.relative_cost(fitted.source, fitted.target)))


def _procrustes_step(central: Moments, factor: float | None, allow_reflection: bool) -> Projections:
    """Procrustes: turn and scale the source, then show both on the target's principal axes."""
    left, strengths, right = paired_axes(central.xy, proper=not allow_reflection)
    if strengths[-1] < _FLAT * strengths[0]:
        # A flat set fits either way, and a rotation wins a tie.
        left, _, right = paired_axes(central.xy, proper=True)
    rotation = left @ right
    matrix = rotation * (factor or spread_ratio(central, rotation))
    variances, axes = np.linalg.eigh(central.yy)
    rank = max(int((variances > _FLAT * variances[-1]).sum()), 1)
    return Projections(matrix @ axes[:, ::-1], axes[:, ::-1], (central.x, central.y), rank)


def _whitened_step(
    central: Moments, penalties: Sequence[Array], settings: FitSettings, allow_reflection: bool
) -> Projections:
    """The eigen-step with each side whitened first, which makes it CCA under the coupling.

    The covariances, geometry term included, are shrunk towards their mean variance by
    `1 - whitening`. Each axis is then weighted by how well it correlates.
    """
    spherical = settings.spherical

    def shrunk(covariance: Array, mean: Array) -> Array:
        total = max(np.trace(covariance), 0)
        # Float32 sums can leave a direction with no variance slightly below zero.
        rounding = 2e-6 * (max(total + mean @ mean, 1) + settings.beta)
        ridge = (1 / max(settings.whitening, 1e-4) - 1) * total / len(covariance) + rounding
        return np.asarray(covariance + ridge * np.eye(len(covariance)))

    first = shrunk(central.xx + penalties[0], central.x)
    source, target, strengths = cca(first, shrunk(central.yy + penalties[1], central.y), central.xy)
    if not allow_reflection and source.shape == target.shape == central.xy.shape:
        source[:, -1] *= np.linalg.slogdet(source).sign * np.linalg.slogdet(target).sign
    kept = strengths >= _RANK_TOLERANCE * strengths[0]
    source, target = source[:, kept], target[:, kept]
    variances = _variances(central.xx, source), _variances(central.yy, target)
    spreads = np.maximum(np.sqrt(variances[0] * variances[1]), strengths[kept]) + 1e-30
    # On the sphere, the shrunk correlation also discounts axes that hold little variance.
    correlations = np.minimum(strengths[kept], 1) if spherical else strengths[kept] / spreads
    weights = correlations / unshared_spread(correlations) + 1e-12
    if not settings.weighs_axes:
        weights = np.ones_like(weights)
    elif spherical and settings.tie == "neighbors":
        # Neighbours correlate less than true pairs would, and most so on the weak axes.
        weights = np.sqrt(weights)
    energy = np.cumsum((variances[0] + variances[1]) * weights**2)
    useful = int(np.searchsorted(energy, _KEPT_VARIANCE * energy[-1])) + 1
    axes = slice(max(useful, settings.dimension or 0))
    # Equal spread on both sides takes the place of the k step, which shrinks under any epsilon.
    source, target = (
        (matrix * weights)[:, axes] / np.sqrt((variance[axes] + 1e-9) @ weights[axes] ** 2)
        for matrix, variance in zip((source, target), variances, strict=True)
    )
    return Projections(source, target, (central.x, central.y), source.shape[1])


def _printed_step(central: Moments, penalties: Sequence[Array], k: float, size: int) -> Projections:
    """The eigen-step under PP' = I and then the k step, both as the paper prints them."""
    system = np.block(
        [[central.xx + penalties[0], -k * central.xy],
         [-k * central.xy.T, k**2 * central.yy + penalties[1]]]
    )  # fmt: skip
    source, target = np.vsplit(np.linalg.eigh(system)[1][:, :size], [len(central.xx)])
    agreement = np.einsum("ij,ij", source, central.xy @ target)
    k = float(np.clip(agreement / max(_variances(central.yy, target).sum(), 1e-300), 0, _LARGEST_K))
    return Projections(source, k * target, (central.x, central.y), size, k)


def _variances(covariance: Array, directions: Array) -> Array:
    return np.asarray(np.maximum(np.einsum("ij,ij->j", directions, covariance @ directions), 0))
