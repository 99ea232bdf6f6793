"""The final map where the search's own is final: a shift of shared features, or a scan's pose."""

import numpy as np

from cospace_core.alignment.fit.projections import Projections, projections_of
from cospace_core.alignment.fit.refine import Fitted
from cospace_core.alignment.fit.settings import (
    FEWEST_AXES_FOR_COSINE,
    NO_WHITENING,
    FitSettings,
    MapKind,
)
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.space import SearchSpace


def as_it_stands(space: SearchSpace, estimate: Estimate, options: AlignmentOptions) -> Fitted:
    if options.shared_features:
        return _shifted(space, estimate, options)
    kind: MapKind = "rigid" if options.map == "rigid" else "similarity"
    settings = FitSettings(kind, 1.0, 0.0, 1, 0.0, "neighbors", options.dimension)
    projections = projections_of(space, estimate)
    return Fitted(space.samples, settings, projections, projections, [estimate.cost])


def _shifted(space: SearchSpace, estimate: Estimate, options: AlignmentOptions) -> Fitted:
    """Both sides on their joint principal axes, with distances as they were.

    Where the search has left later axes out as noise, so does this. Short rows of such sets are
    near everything, so they are compared by cosine.
    """
    target = space.target.sample
    known = len(estimate.shift)
    roomy = (options.dimension or known) >= FEWEST_AXES_FOR_COSINE
    spherical = known < space.rank and roomy and not options.keeps_shapes
    general = spherical or target.reduction is not None or target.normalize == "standard"
    kind: MapKind = "linear" if general or options.map == "linear" else "rigid"
    kind = "similarity" if options.map == "similarity" else kind
    axes, factor = space.target.vectors, float(estimate.matrix[0, 0])
    shift = axes[:, :known] @ estimate.shift
    if kind != "linear":
        axes = np.hstack([axes, np.linalg.qr(axes, "complete").Q[:, space.rank :]])
    axes = axes[:, : max(known, options.dimension or 0)] if spherical else axes
    rank = min(axes.shape[1], space.rank)
    projections = Projections(factor * axes, axes, (-shift / 2 / factor, shift / 2), rank)
    settings = FitSettings(
        kind, NO_WHITENING, 0.0, 1, 0.0, "neighbors", options.dimension, spherical
    )
    return Fitted(space.samples, settings, projections, projections, [estimate.cost])
