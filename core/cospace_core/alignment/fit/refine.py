"""The three-block iteration of Two-sided Wasserstein Procrustes (Jin, Liu and Xia, IJCAI 2021).

    minimise  sum_ij G_ij |Px x_i - k Py y_j|^2  +  beta (tr Px X'LxX Px' + tr Py Y'LyY Py')
              - epsilon H(G)

over a coupling G, projections Px and Py, and a scale k. Lx and Ly are the Laplacians of each
set's coupling with itself, and H is the entropy. The blocks take turns: G, then P, then k. Only
rows that have support take part.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from cospace_core.alignment.alternate import alternate
from cospace_core.alignment.anchors import FEWEST_TO_HOLD_OUT, anchor_weights
from cospace_core.alignment.fit.contrast import sharpen
from cospace_core.alignment.fit.couplings import coupling
from cospace_core.alignment.fit.geometry import dirichlet_energy
from cospace_core.alignment.fit.growth import FIRST_AXES, SECOND_AXES, grow
from cospace_core.alignment.fit.projections import Projections, fit_projections, projections_of
from cospace_core.alignment.fit.settings import FitSettings, choose_settings, is_paired, softness
from cospace_core.alignment.moments import Moments, pair_moments, plan_moments
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.samples import SAMPLE_ROWS, Samples
from cospace_core.alignment.space import SearchSpace, Stage
from cospace_core.alignment.spacing import (
    WHOLE,
    distances_to,
    epsilon_between,
    gaps_to,
    mean_cost,
    probes,
)
from cospace_core.alignment.support import Reach, reach_of, supported
from cospace_core.alignment.task import Task
from cospace_core.numerics.arrays import Array, Matrix, squared_lengths, taken, thinned, unit_rows
from cospace_core.numerics.parallel import parallel_map
from cospace_core.solution import Progress, no_progress
from cospace_core.transport.coupler import Coupler

# Enough rows to see whether a pairing has been lost.
_DRIFT_ROWS = 2500


@dataclass(frozen=True)
class Fitted:
    """The final `projections` of the `samples`, and those that never saw the held-out anchors.

    `history` holds the cost after each round, where 2 is that of a random coupling. `drift` is how
    far the pairing has left the starting map's: 0 not at all, 1 entirely.
    """

    samples: Samples
    settings: FitSettings
    projections: Projections
    unseen: Projections
    history: list[float]
    converged: bool = True
    drift: float = 0.0


def refine(
    task: Task, space: SearchSpace, start: Estimate, progress: Progress = no_progress
) -> Fitted:
    """Run the iteration from any map, whether a search found it or not."""
    progress("grow", 0.6)
    first, reach = _with_support(space, start)
    stage, on_sphere = first, space.whole.spherical
    coupler = Coupler(space.whole.marginals.subset(*stage.rows), rough=on_sphere)
    grows = on_sphere and not is_paired(space)
    if grows:
        # Whether rows have partners of their own shows only on more axes than the search had.
        stage = grow(stage, FIRST_AXES, coupler, "same items" if reach.same_items else "neighbors")
    settings = choose_settings(stage, start.cost, reach.same_items, task.options)
    if grows:
        stage = grow(stage, SECOND_AXES, coupler, settings.tie)
    anchors = _plausible(task, space, start, reach)
    blocks = _Blocks(space.samples, stage.rows, coupler, settings, task.options, anchors)

    def has_settled(path: Sequence[Projections]) -> bool:
        progress("refine", 0.85 - 0.15 * 0.6 ** len(path))
        if len(path) == 1:
            # Among mere neighbours, a round that leaves growth's pairing as it was is enough.
            loose = grows and settings.tie == "neighbors"
            return loose and blocks.drift(stage, path[0]) < settings.tol
        before, now = (projections.cost for projections in path[-2:])
        return abs(before - now) <= settings.tol * max(now, 1e-3)

    begun, schedule = projections_of(stage.space, stage.estimate), range(settings.max_iter)
    path = alternate(blocks, begun, _Blocks.couple, _Blocks.fit, schedule, has_settled)
    final = unseen = path[-1]
    if len(task.heldout):
        with_all = replace(blocks, anchors=task.anchors.pairs)
        final = alternate(with_all, final, _Blocks.couple, _Blocks.fit, [len(path)])[-1]
    if settings.spherical and settings.tie == "partners" and not settings.paired:
        final = blocks.sharpened(final)
    most_have_ids = 2 * len(task.anchors.pairs) >= min(task.source.rows, task.target.rows)
    if task.options.anchor_ids and most_have_ids and settings.map != "linear":
        final = replace(blocks, anchors=task.anchors.pairs).by_least_squares()
    history = [projections.cost for projections in path]
    converged = len(path) < settings.max_iter or has_settled(path)
    drift = blocks.drift(first, final)
    return Fitted(space.samples, settings, final, unseen, history, converged, drift)


def _with_support(space: SearchSpace, start: Estimate) -> tuple[Stage, Reach]:
    x, y = start.overlay(space.whole)
    reach, every = reach_of(x, y), (np.arange(len(x)), np.arange(len(y)))
    if not reach.same_items:
        # One side may be the noisier, which makes none of its rows absent from the other.
        reach = Reach(max(reach[:2]), max(reach[:2]), False)
    rows = every if space.whole.marginals.partial or is_paired(space) else supported(x, y, reach)
    if reach.same_items and max(len(rows[0]) / len(x), len(rows[1]) / len(y)) < WHOLE**2:
        # The search has found that both sides count in full, so what does not land has moved.
        reach, rows = reach._replace(same_items=False), every
    return Stage(space, start, rows, (taken(x, rows[0]), taken(y, rows[1]))), reach


def _plausible(task: Task, space: SearchSpace, start: Estimate, reach: Reach) -> Array:
    """The training anchors, less any of a few that the starting map contradicts."""
    pairs, (source, target) = task.training, space.samples
    if not reach.same_items or len(pairs) >= FEWEST_TO_HOLD_OUT:
        return pairs
    known = space.place(source.rows_at(pairs[:, 0]), target.rows_at(pairs[:, 1]))
    return np.asarray(pairs[~reach.contradicts(start.residuals(*known))])


@dataclass
class _Blocks:
    """What the iteration solves: some `rows` of the samples, and `anchors` (k, 2) of input rows."""

    samples: Samples
    rows: tuple[Array, Array]
    coupler: Coupler
    settings: FitSettings
    options: AlignmentOptions
    anchors: Array
    epsilon: float = np.inf

    @cached_property
    def points(self) -> list[Array]:
        return [
            self._prepared(taken(it.rows, at))
            for it, at in zip(self.samples, self.rows, strict=True)
        ]

    @cached_property
    def known(self) -> list[Array]:
        pairs = thinned(self.anchors, SAMPLE_ROWS).T
        return [self._prepared(it.rows_at(at)) for it, at in zip(self.samples, pairs, strict=True)]

    @cached_property
    def penalties(self) -> list[Array]:
        beta = self.settings.beta
        return [beta * dirichlet_energy(rows) if beta else np.zeros(()) for rows in self.points]

    def embed(self, projections: Projections, points: list[Array] | None = None) -> list[Array]:
        sides = points or self.points
        spherical = self.settings.spherical
        return parallel_map(lambda side: projections.apply(side, sides[side], spherical), (0, 1))

    def couple(self, projections: Projections, number: int) -> Matrix | None:
        if self.settings.paired and number == 0:
            return None  # Anchors that fix the map need no coupling to start from.
        x, y = self.embed(projections)
        if self.options.epsilon is not None:
            self.epsilon = self.options.epsilon * mean_cost(x, y)
        else:
            # It never rises, or epsilon and the fit could chase each other in a circle.
            natural = epsilon_between(x, y)
            natural *= softness(self.settings.tie) if self.settings.spherical else 1
            self.epsilon = max(min(natural, self.epsilon), self.settings.least_epsilon)
        return coupling(self.coupler, x, y, self.epsilon, self.settings.tie)

    def fit(self, projections: Projections, plan: Matrix | None, number: int) -> Projections:
        (x, y), parts = self.points, []
        if plan is not None:
            parts.append(plan_moments(x, y, plan))
        if len(self.anchors):
            first, second = self.embed(projections, self.known)
            weights = anchor_weights(squared_lengths(first - second), second, min(len(x), len(y)))
            parts.append(pair_moments(self.known[0], self.known[1], weights))
        return self._projections(sum(parts[1:], parts[0]), projections.k)

    def sharpened(self, projections: Projections) -> Projections:
        x, y = self.embed(projections)
        self.coupler.forget_pairs()
        plan = csr_array(coupling(self.coupler, x, y, self.epsilon, self.settings.tie))
        first, second = sharpen(x, y, plan, self.coupler.candidates(x, y))
        return replace(
            projections, source=projections.source @ first, target=projections.target @ second
        )

    def by_least_squares(self) -> Projections:
        """Kabsch on every anchor alike: the usual superposition of two models of one thing."""
        x, y = self.known
        return self._projections(pair_moments(x, y, np.ones(len(x))), 1.0)

    def drift(self, start: Stage, projections: Projections) -> float:
        """How much further apart the projections' neighbours lie at the start than its own."""
        moved, fixed = (thinned(rows, _DRIFT_ROWS) for rows in start.overlay)
        x, y = (thinned(rows, _DRIFT_ROWS) for rows in self.points)
        x, y = self.embed(projections, [probes(x), y])
        now = squared_lengths(probes(moved) - fixed[distances_to(x, y)[0][:, 0]])
        own = gaps_to(probes(moved), fixed)
        matched = own <= np.quantile(own, self.coupler.marginals.shares[0])
        room = max(mean_cost(moved, fixed) - own[matched].mean(), 0.1)
        return float((now - own)[matched].mean() / room)

    def _projections(self, sums: Moments, k: float) -> Projections:
        if self.settings.spherical:
            # Rows were centred before they were scaled, and a model has room for one centring.
            sums = replace(sums, x=0 * sums.x, y=0 * sums.y)
        factor = self.samples[0].spread / self.samples[1].spread
        return fit_projections(
            sums.central(), self.penalties, k, factor, self.settings, self.options
        )

    def _prepared(self, rows: Array) -> Array:
        if self.settings.map != "linear":
            return rows.astype(float)  # A shape must keep an axis a thousandth of its length.
        return unit_rows(rows) if self.settings.spherical else rows
