"""The three-block iteration of Two-sided Wasserstein Procrustes (Jin, Liu and Xia, IJCAI 2021).

    minimise  sum_ij G_ij |Px x_i - k Py y_j|^2  +  beta (tr Px X'LxX Px' + tr Py Y'LyY Py')
              - epsilon H(G)

over a coupling G, projections Px and Py, and a scale k. Lx and Ly are the Laplacians of each
set's coupling with itself, and H is the entropy. The blocks take turns: G, then P, then k.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from cospace_core.alignment.anchors import anchor_weights
from cospace_core.alignment.contrast import sharpen
from cospace_core.alignment.geometry import roughness
from cospace_core.alignment.growth import grow
from cospace_core.alignment.moments import Moments, pair_moments, plan_moments, relative_cost
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.pairing import blur_for, teaching_plan
from cospace_core.alignment.projections import Projections, printed_step, shape_step, whitened_step
from cospace_core.alignment.recipe import choose_recipe
from cospace_core.alignment.search import Outcome
from cospace_core.alignment.sides import SAMPLE_ROWS
from cospace_core.alignment.spacing import distances_to, gaps_to, mean_cost, probes
from cospace_core.numerics.arrays import Array, Matrix, squared_lengths, thinned, unit_rows
from cospace_core.numerics.parallel import parallel_map
from cospace_core.solution import Progress
from cospace_core.transport.coupler import Coupler


@dataclass(frozen=True)
class Iterated:
    """`history` holds the cost after each round, where 2 is that of a random coupling.

    `drift` is how far the pairing has left the search's: 0 not at all, 1 entirely.
    """

    projections: Projections
    history: list[float]
    converged: bool
    drift: float


class Iteration:
    """Grows the search's best pose, chooses a recipe, and then runs the three blocks."""

    def __init__(self, outcome: Outcome, options: AlignmentOptions) -> None:
        self._frame, self._pose = outcome.judge.frame, outcome.best.pose
        self._options = options
        self.sides = source, target = self._frame.source.side, self._frame.target.side
        self.coupler = Coupler(self._frame.whole.marginals)
        self.recipe = recipe = choose_recipe(outcome, options)
        self._rows = self._prepared((source.rows, target.rows))
        self._factor = source.spread / target.spread if recipe.map == "rigid" else None
        first, second = (
            recipe.beta * roughness(rows) if recipe.beta else np.zeros(()) for rows in self._rows
        )
        self._penalties = first, second
        self._blur = np.inf

    def run(self, anchors: Array, progress: Progress) -> Iterated:
        source, target = self.sides
        anchors = thinned(anchors, SAMPLE_ROWS)
        known = source.rows_at(anchors[:, 0]), target.rows_at(anchors[:, 1])
        misses = self._pose.misses(*self._frame.place(*known))
        known = self._prepared(known)
        # Anchors that fix the map by themselves need no coupling to start from.
        plan = (
            None
            if self.recipe.paired
            else self._couple(*grow(self._frame, self._pose, self.coupler, self.recipe.partnered))
        )
        history: list[float] = []
        k = 1.0
        while len(history) < self.recipe.max_iter and not self._has_settled(history):
            progress("refine", 0.85 - 0.15 * 0.6 ** len(history))
            projections = self._project(self._moments(plan, known, misses), k)
            x, y = self._embed(projections, self._rows)
            plan, k = self._couple(x, y), projections.k
            misses = squared_lengths(np.subtract(*self._embed(projections, known)))
            history.append(relative_cost(x, y, plan))
        if self.recipe.contrasts:
            projections = self._sharpened(projections, x, y)
        return Iterated(projections, history, self._has_settled(history), self._drift(x, y))

    def _sharpened(self, projections: Projections, x: Array, y: Array) -> Projections:
        self.coupler.forget_pairs()
        first, second = sharpen(x, y, csr_array(self._couple(x, y)), self.coupler.candidates(x, y))
        return replace(
            projections, source=projections.source @ first, target=projections.target @ second
        )

    def _drift(self, x: Array, y: Array) -> float:
        """How much further apart the final neighbours lie under the search's pose than its own."""
        moved, fixed = self._pose.overlay(self._frame.whole)
        final = squared_lengths(probes(moved) - fixed[distances_to(probes(x), y)[0][:, 0]])
        own = gaps_to(probes(moved), fixed)
        matched = own <= np.quantile(own, self._frame.rules.shares[0])
        return float(
            (final - own)[matched].mean() / max(mean_cost(moved, fixed) - own[matched].mean(), 0.1)
        )

    def _embed(self, projections: Projections, rows: tuple[Array, Array]) -> tuple[Array, Array]:
        def one_side(side: int) -> Array:
            matrix = (projections.source, projections.target)[side].astype(np.float32)
            embedded = rows[side] @ matrix - projections.centres[side].astype(np.float32) @ matrix
            return unit_rows(embedded) if self.recipe.spherical else embedded

        x, y = parallel_map(one_side, (0, 1))
        return x, y

    def _prepared(self, rows: tuple[Array, Array]) -> tuple[Array, Array]:
        if self.recipe.map != "linear":
            # A shape must keep even an axis that is a thousandth of its length.
            return rows[0].astype(np.float64), rows[1].astype(np.float64)
        return (unit_rows(rows[0]), unit_rows(rows[1])) if self.recipe.spherical else rows

    def _couple(self, x: Array, y: Array) -> Matrix:
        mutual = self.recipe.spherical and self.recipe.partnered
        blur = blur_for(x, y, self._options)
        if self._options.epsilon is None:
            # It never rises, or blur and fit could chase each other in a circle.
            self._blur = blur = max(min(blur, self._blur), self.recipe.least_blur)
        return teaching_plan(self.coupler, x, y, blur, mutual)

    def _moments(self, plan: Matrix | None, known: tuple[Array, Array], misses: Array) -> Moments:
        parts = []
        if plan is not None:
            parts.append(plan_moments(*self._rows, plan))
        if len(misses):
            parts.append(pair_moments(*known, anchor_weights(misses, min(map(len, self._rows)))))
        sums = sum(parts[1:], parts[0])
        if self.recipe.spherical:
            # Rows were centred before they were scaled, and a model has room for one centring.
            sums = replace(sums, x=0 * sums.x, y=0 * sums.y)
        return sums.central().pulled() if self._options.shared_features else sums.central()

    def _project(self, central: Moments, k: float) -> Projections:
        recipe, options = self.recipe, self._options
        if recipe.map != "linear":
            return shape_step(central, self._factor, options.allow_reflection)
        if recipe.printed:
            size = min(options.dimension or len(central.xx), *central.xy.shape)
            return printed_step(central, self._penalties, k, size)
        return whitened_step(central, self._penalties, recipe, options.allow_reflection)

    def _has_settled(self, history: list[float]) -> bool:
        if len(history) < 2:
            return False
        return abs(history[-2] - history[-1]) <= self.recipe.tol * max(history[-1], 1e-3)
