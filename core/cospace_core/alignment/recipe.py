"""Chooses the final iteration's settings from what the search found."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from cospace_core.alignment.anchors import are_plentiful
from cospace_core.alignment.frames import Frame
from cospace_core.alignment.judge import TIGHT
from cospace_core.alignment.moments import pair_moments
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.pairing import have_partners
from cospace_core.alignment.poses import Pose
from cospace_core.alignment.report import Settings
from cospace_core.alignment.search import Outcome
from cospace_core.alignment.spacing import distances_to
from cospace_core.arrays import Array

MapKind = Literal["rigid", "similarity", "linear"]

_BLUR_A_MISFIT = 0.35
_WIDEST_SHAPE = 512
_FEWEST_AXES_FOR_COSINE = 8


@dataclass(frozen=True)
class Recipe:
    """With `spherical`, rows are compared by direction. With `paired`, anchors fix the map."""

    map: MapKind
    paired: bool
    adapting: bool
    dimension: int | None
    partnered: bool
    spherical: bool
    least_blur: float
    whitening: float
    beta: float
    max_iter: int
    tol: float

    @property
    def printed(self) -> bool:
        """Whether the constraint and the k step are the paper's own."""
        return self.map == "linear" and self.whitening == 0

    def settings(self) -> dict[str, Any]:
        return {
            name: value for name, value in asdict(self).items() if name in Settings.model_fields
        }


def choose_recipe(outcome: Outcome, options: AlignmentOptions) -> Recipe:
    frame, closeness = outcome.judge.frame, outcome.evidence.closeness
    columns = [side.side.rows.shape[1] for side in (frame.source, frame.target)]
    paired = are_plentiful(frame.whole.anchors[0], *columns)
    partnered = paired or have_partners(*outcome.best.pose.overlay(frame.whole))
    tight = paired or closeness < TIGHT
    kind = _choose_map(frame, outcome.best.pose, closeness, options)
    roomy = (options.dimension or _FEWEST_AXES_FOR_COSINE) >= _FEWEST_AXES_FOR_COSINE
    spherical = frame.kind == "sphere" and kind == "linear" and options.whitening != 0 and roomy
    whitening = _choose_whitening(frame, tight, partnered) if kind == "linear" else 1.0
    # A loose fit that is free to stretch would learn its own noise from a sharp coupling.
    loose = kind == "linear" and frame.kind == "shape" and not tight
    adapting = options.shared_features and not tight
    rows = min(len(frame.whole.x), len(frame.whole.y))
    # With thousands of free parameters, further rounds only fit the coupling's own noise.
    rounds, tol = (8, 0.05) if frame.kind == "sphere" else (50, 2e-3)
    return Recipe(
        map=kind,
        paired=paired,
        adapting=adapting,
        # Shared features keep their own variances, and the weak axes of few rows are noise.
        dimension=options.dimension or (round(1.5 * rows**0.5) if adapting and spherical else None),
        least_blur=_BLUR_A_MISFIT * outcome.best.transport_cost if loose else 0.0,
        partnered=partnered,
        spherical=spherical,
        whitening=whitening if options.whitening is None else options.whitening,
        beta=options.beta or 0.0,
        max_iter=options.max_iter or rounds,
        tol=tol if options.tol is None else options.tol,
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
    rows = np.arange(len(x))[:: -(-len(x) // 5000)]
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


def _choose_whitening(frame: Frame, tight: bool, partnered: bool) -> float:
    """True pairs can teach a full linear map. Mere neighbours can teach little beyond a turn."""
    sides = frame.source.side.rows, frame.target.side.rows
    columns_a_row = min(rows.shape[1] for rows in sides) / min(len(rows) for rows in sides)
    if frame.rules.shared_features and not tight:
        return 0.01
    if frame.kind == "sphere":
        return float(1 / (1 + columns_a_row * (1 if partnered else 15)))
    if frame.kind == "whitened" or tight:
        return 1.0 if columns_a_row < 0.1 else 0.9
    return 0.7
