"""Chooses the final iteration's settings from what the search found."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cospace_core.alignment.anchors import are_plentiful
from cospace_core.alignment.frames import Frame
from cospace_core.alignment.judge import TIGHT
from cospace_core.alignment.moments import pair_moments
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.pairing import have_partners
from cospace_core.alignment.poses import Pose
from cospace_core.alignment.search import Outcome
from cospace_core.alignment.spacing import distances_to
from cospace_core.numerics.arrays import Array, thinned

MapKind = Literal["rigid", "similarity", "linear"]

# A loose fit that is free to stretch would learn its own noise from a sharp coupling.
_BLUR_A_MISFIT = 0.35
_WIDEST_SHAPE = 512
_FEWEST_AXES_FOR_COSINE = 8


@dataclass(frozen=True)
class Recipe:
    """The first five fields are reported as settings. The others say:

    spherical: rows are compared by direction.
    paired: the anchors alone fix the map.
    partnered: many rows have a counterpart of their own, not just neighbours.
    contrasts: the map is sharpened at the end, to tell partners from near misses.
    keeps_variances: axes are not weighted by how well they match.
    least_blur: the sharpest coupling that the map may learn from.
    """

    map: MapKind
    whitening: float
    beta: float
    max_iter: int
    tol: float
    dimension: int | None
    spherical: bool
    paired: bool
    partnered: bool
    contrasts: bool
    keeps_variances: bool
    least_blur: float

    @property
    def printed(self) -> bool:
        """Whether the constraint and the k step are the paper's own."""
        return self.map == "linear" and self.whitening == 0

    def settings(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("map", "whitening", "beta", "max_iter", "tol")
        }


def choose_recipe(outcome: Outcome, options: AlignmentOptions) -> Recipe:
    frame, best = outcome.judge.frame, outcome.best
    shapes = [axes.side.rows.shape for axes in (frame.source, frame.target)]
    rows, columns = map(min, zip(*shapes, strict=True))
    kind = _choose_map(frame, best.pose, outcome.evidence.closeness, options)
    roomy = options.dimension is None or options.dimension >= _FEWEST_AXES_FOR_COSINE
    spherical = frame.kind == "sphere" and kind == "linear" and options.whitening != 0 and roomy
    paired = are_plentiful(frame.whole.anchors[0], columns)
    partnered = paired or have_partners(*best.pose.overlay(frame.whole))
    loose = kind == "linear" and not paired and outcome.evidence.closeness >= TIGHT
    # Free to stretch, the map would undo shared features, and hide the very directions that set
    # the rows without a counterpart apart.
    keeps_variances = loose and (
        options.shared_features or (min(frame.rules.shares) < 1 and not spherical)
    )
    stretches_noise = loose and frame.kind == "shape" and not keeps_variances
    if keeps_variances or stretches_noise:
        whitening = 0.01 if keeps_variances else 0.7
    else:
        whitening = _whitening(frame, columns / rows, partnered) if kind == "linear" else 1.0
    # With thousands of free parameters, further rounds only fit the coupling's own noise.
    rounds, tol = (8, 0.05) if frame.kind == "sphere" else (50, 2e-3)
    # Unweighted, the weak axes of a few rows would be mostly noise.
    dimension = round(1.5 * rows**0.5) if keeps_variances and spherical else None
    return Recipe(
        map=kind,
        whitening=whitening if options.whitening is None else options.whitening,
        beta=options.beta or 0.0,
        max_iter=options.max_iter or rounds,
        tol=tol if options.tol is None else options.tol,
        dimension=options.dimension or dimension,
        spherical=spherical,
        paired=paired,
        partnered=partnered,
        contrasts=spherical and partnered and loose and not keeps_variances,
        keeps_variances=keeps_variances,
        least_blur=_BLUR_A_MISFIT * best.transport_cost if stretches_noise else 0.0,
    )


def _choose_map(frame: Frame, pose: Pose, closeness: float, options: AlignmentOptions) -> MapKind:
    """Keep shapes unless the data, or an option of the general map, asks for more."""
    if options.map != "auto":
        return options.map
    source, target = frame.source.side, frame.target.side
    columns = len(source.mean)
    general = options.whitening is not None or options.beta or source.normalize == "standard"
    if general or columns != len(target.mean) or source.reduction is not None:
        return "linear"
    if not options.allow_reflection:
        return "similarity"
    if columns <= 3 and frame.kind == "shape" and closeness >= TIGHT:
        return "similarity"
    if columns > _WIDEST_SHAPE or (columns > 3 and closeness >= TIGHT):
        return "linear"
    return "similarity" if _is_a_turned_copy(frame, *pose.overlay(frame.whole)) else "linear"


def _is_a_turned_copy(frame: Frame, x: Array, y: Array) -> bool:
    """Whether, on the nearest pairs, a similarity leaves little that a linear map would not."""
    rows = thinned(np.arange(len(x)), 5000)
    partners, distances = (found[:, 0] for found in distances_to(x[rows], y))
    close = distances <= np.quantile(
        distances, 0.8 * min(frame.rules.shares) * min(len(y) / len(x), 1)
    )
    source, target = frame.source.side.rows[rows[close]], frame.target.side.rows[partners[close]]
    central = pair_moments(
        source.astype(np.float64), target.astype(np.float64), np.ones(len(source))
    ).central()
    spreads = np.trace(central.xx) * np.trace(central.yy) + 1e-300
    by_similarity = 1 - np.linalg.norm(central.xy, "nuc") ** 2 / spreads
    explained = np.vdot(central.xy, np.linalg.pinv(central.xx, 1e-9, hermitian=True) @ central.xy)
    freedom = max(1 - source.shape[1] / len(source), 1e-9)
    by_linear = (1 - explained / (np.trace(central.yy) + 1e-300)) / freedom
    return bool(by_similarity < min(2 * by_linear + 1e-4, 0.05))


def _whitening(frame: Frame, columns_a_row: float, partnered: bool) -> float:
    """True pairs can teach a full linear map. Mere neighbours can teach little beyond a turn."""
    if frame.kind == "sphere":
        return 1 / (1 + columns_a_row * (1 if partnered else 15))
    return 1.0 if columns_a_row < 0.1 else 0.9
