"""Chooses the final iteration's settings from how the two sets lie under the starting map."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cospace_core.alignment.anchors import are_plentiful
from cospace_core.alignment.moments import pair_moments
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.space import SearchSpace, Stage
from cospace_core.alignment.spacing import across, distances_to, spacing_of
from cospace_core.numerics.arrays import Array, thinned

MapKind = Literal["rigid", "similarity", "linear"]
# What ties the rows of one side to the other's, from the most to the least.
Tie = Literal["same items", "partners", "neighbors"]

# Rows have partners if this share is far nearer to one row than to its tenth neighbour, beyond
# the number of mere neighbours that a fit on many axes can pull together.
_PARTNERED_SHARE, _PAIRS_BY_OVERFITTING = 0.08, 200
# A loose fit that is free to stretch would learn its own noise from a sharp coupling, so its
# epsilon is at least this share of its cost, and it whitens only this far.
_EPSILON_A_COST, _LOOSE_WHITENING = 0.35, 0.7
# Mere neighbours teach a map as much as this many times fewer true pairs would.
_NEIGHBORS_A_PAIR = 15
# A sharp coupling of mere neighbours on many axes mostly repeats the map that it came from.
_SOFT_AMONG_NEIGHBORS = 4.0
# So little whitening keeps each side's variances.
NO_WHITENING = 0.01
WIDEST_SHAPE = 512
FEWEST_AXES_FOR_COSINE = 8
# With thousands of free parameters, further rounds only fit the coupling's own noise.
_ROUNDS_AND_TOL, _ROUNDS_AND_TOL_ON_SPHERE = (50, 2e-3), (8, 0.05)


@dataclass(frozen=True)
class FitSettings:
    """The first five fields are reported. The others say:

    spherical: rows are compared by direction.
    paired: the anchors alone fix the map.
    weighs_axes: axes are weighted by how well they match.
    least_epsilon: the sharpest coupling that the map may learn from.
    """

    map: MapKind
    whitening: float
    beta: float
    max_iter: int
    tol: float
    tie: Tie
    dimension: int | None
    spherical: bool = False
    paired: bool = False
    weighs_axes: bool = True
    least_epsilon: float = 0.0

    @property
    def printed(self) -> bool:
        """Whether the constraint and the k step are the paper's own."""
        return self.map == "linear" and self.whitening == 0


def softness(tie: Tie) -> float:
    """Epsilon on the sphere, over its natural value."""
    return _SOFT_AMONG_NEIGHBORS if tie == "neighbors" else 1.0


def is_paired(space: SearchSpace) -> bool:
    """Whether the anchors alone fix the map."""
    return are_plentiful(len(space.anchors[0]), *(len(it.mean) for it in space.samples))


def choose_settings(
    stage: Stage, cost: float, same_items: bool, options: AlignmentOptions
) -> FitSettings:
    """`cost` is the starting map's transport cost."""
    space, (x, y) = stage.space, stage.overlay
    rows, columns = map(min, zip(*(sample.rows.shape for sample in space.samples), strict=True))
    kind, on_sphere = _choose_map(stage, same_items, options), space.preconditioning.spherical
    roomy = (options.dimension or FEWEST_AXES_FOR_COSINE) >= FEWEST_AXES_FOR_COSINE
    spherical = on_sphere and kind == "linear" and options.whitening != 0 and roomy
    paired = is_paired(space)
    tie: Tie = "same items" if same_items else "neighbors"
    tie = "partners" if not same_items and (paired or have_partners(x, y)) else tie
    loose = kind == "linear" and not paired and not same_items
    # Free to stretch, the map would undo shared features, and hide the very directions that set
    # the rows without a counterpart apart.
    stiff = loose and (
        options.shared_features or (min(space.constraints.shares) < 1 and not spherical)
    )
    stretches = loose and not stiff and space.preconditioning.whitening == 0
    if stiff or stretches:
        whitening = NO_WHITENING if stiff else _LOOSE_WHITENING
    elif on_sphere and kind == "linear":
        whitening = 1 / (1 + columns / rows * (_NEIGHBORS_A_PAIR if tie == "neighbors" else 1))
    else:
        whitening = 1.0 if kind != "linear" or 10 * columns < rows else 0.9
    rounds, tol = _ROUNDS_AND_TOL_ON_SPHERE if on_sphere else _ROUNDS_AND_TOL
    return FitSettings(
        map=kind,
        whitening=whitening if options.whitening is None else options.whitening,
        beta=options.beta or 0.0,
        max_iter=options.max_iter or rounds,
        tol=tol if options.tol is None else options.tol,
        tie=tie,
        dimension=options.dimension,
        spherical=spherical,
        paired=paired,
        weighs_axes=not stiff,
        least_epsilon=_EPSILON_A_COST * cost if stretches else 0.0,
    )


def have_partners(x: Array, y: Array) -> bool:
    """Two vocabularies have. Two samples of different sentences have only neighbours.

    In three dimensions or fewer, any row's nearest is far nearer than its tenth. There, rows must
    be closer to the other side than to their own.
    """
    squares = across(x, y)
    if x.shape[1] <= 3:
        return bool(np.median(squares[:, 0]) < spacing_of(max(x, y, key=len)).nearest / 2)
    needed = _PARTNERED_SHARE + _PAIRS_BY_OVERFITTING / min(len(x), len(y))
    return x.shape[1] > 24 and bool((squares[:, 0] < squares[:, -1] / 2).mean() >= min(needed, 0.6))


def _choose_map(stage: Stage, same_items: bool, options: AlignmentOptions) -> MapKind:
    """Keep shapes unless the data, or an option of the general map, asks for more."""
    if options.map in ("rigid", "similarity", "linear"):
        return options.map
    space, (source, target) = stage.space, stage.space.samples
    columns = len(source.mean)
    general = options.whitening is not None or options.beta or source.normalize == "standard"
    if general or columns != len(target.mean) or source.reduction is not None:
        return "linear"
    if not options.allow_reflection:
        return "similarity"
    if columns <= 3 and not same_items and not space.preconditioning.is_white:
        return "similarity"
    if columns > WIDEST_SHAPE or (columns > 3 and not same_items):
        return "linear"
    return "similarity" if _is_a_turned_copy(stage) else "linear"


def _is_a_turned_copy(stage: Stage) -> bool:
    """Whether, on the nearest pairs, a similarity leaves little that a linear map would not."""
    space, (x, y) = stage.space, stage.overlay
    rows = thinned(np.arange(len(x)), 5000)
    partners, squares = (found[:, 0] for found in distances_to(x[rows], y))
    share = 0.8 * min(space.constraints.shares) * min(len(y) / len(x), 1)
    close = squares <= np.quantile(squares, share)
    source, target = (
        space.source.sample.rows[stage.rows[0][rows[close]]],
        space.target.sample.rows[stage.rows[1][partners[close]]],
    )
    central = pair_moments(
        source.astype(float), target.astype(float), np.ones(len(source))
    ).central()
    spreads = np.trace(central.xx) * np.trace(central.yy) + 1e-300
    by_similarity = 1 - np.linalg.norm(central.xy, "nuc") ** 2 / spreads
    explained = np.vdot(central.xy, np.linalg.pinv(central.xx, 1e-9, hermitian=True) @ central.xy)
    freedom = max(1 - source.shape[1] / len(source), 1e-9)
    by_linear = (1 - explained / (np.trace(central.yy) + 1e-300)) / freedom
    return bool(by_similarity < min(2 * by_linear + 1e-4, 0.05))
