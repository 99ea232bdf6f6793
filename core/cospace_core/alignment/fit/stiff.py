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
from cospace_core.alignment.spacing import participation_ratio

# n rows pin down about this many times sqrt(n) principal axes.
_AXES_A_ROOT = 1.5


def as_it_stands(space: SearchSpace, estimate: Estimate, options: AlignmentOptions) -> Fitted:
    if options.shared_features:
        return _shifted(space, estimate, options)
    kind: MapKind = "rigid" if options.map == "rigid" else "similarity"
    settings = FitSettings(kind, 1.0, 0.0, 1, 0.0, "neighbors", options.dimension)
    projections = projections_of(space, estimate)
    return Fitted(space.samples, settings, projections, projections, [estimate.cost])


def _shifted(space: SearchSpace, estimate: Estimate, options: AlignmentOptions) -> Fitted:
    """Both sides on their joint principal axes, with distances as they were.

    Sets that spread over more directions than their rows can pin down are mostly noise, and their
    short rows are near everything. They keep the leading axes, and are compared by cosine.
    """
    source, target = space.samples
    known = round(_AXES_A_ROOT * min(len(source.rows), len(target.rows)) ** 0.5)
    noisy = min(participation_ratio(sample.rows) for sample in space.samples) > known
    roomy = (options.dimension or known) >= FEWEST_AXES_FOR_COSINE
    spherical = noisy and roomy and not options.keeps_shapes
    general = spherical or target.reduction is not None or target.normalize == "standard"
    kind: MapKind = "linear" if general or options.map == "linear" else "rigid"
    kind = "similarity" if options.map == "similarity" else kind
    axes, factor = space.target.vectors, float(estimate.matrix[0, 0])
    shift = axes @ estimate.shift
    if kind != "linear":
        axes = np.hstack([axes, np.linalg.qr(axes, "complete").Q[:, space.rank :]])
    axes = axes[:, : max(known, options.dimension or 0)] if spherical else axes
    rank = min(axes.shape[1], space.rank)
    projections = Projections(factor * axes, axes, (-shift / 2 / factor, shift / 2), rank)
    settings = FitSettings(
        kind, NO_WHITENING, 0.0, 1, 0.0, "neighbors", options.dimension, spherical
    )
    return Fitted(space.samples, settings, projections, projections, [estimate.cost])
