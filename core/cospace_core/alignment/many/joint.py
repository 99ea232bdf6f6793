"""Refines the linear maps of several sets together, by generalized CCA under their couplings.

    minimise  sum_{a < b} sum_ij G^ab_ij |P_a x^a_i - P_b x^b_j|^2

over a coupling G^ab for every pair of sets and a projection P_a for every set. Each set learns from
all the others, so no link's error is carried down a chain, and every cycle closes.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cospace_core.alignment.alternate import alternate
from cospace_core.alignment.anchors import anchor_weights
from cospace_core.alignment.fit.couplings import coupling
from cospace_core.alignment.fit.settings import Tie, have_partners, softness
from cospace_core.alignment.many.links import Pair, Sets
from cospace_core.alignment.many.tree import Tree
from cospace_core.alignment.moments import Moments, pair_moments, plan_moments, scatter
from cospace_core.alignment.samples import SAMPLE_ROWS, Sample, draw_samples
from cospace_core.alignment.spacing import epsilon_between, mean_cost
from cospace_core.alignment.support import reach_of, supported
from cospace_core.fusion.gcca import fit_gcca
from cospace_core.fusion.moments import Covariance
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array, squared_lengths, thinned, unit_rows
from cospace_core.numerics.parallel import parallel_map
from cospace_core.solution import Progress, no_progress
from cospace_core.transport.coupler import Coupler
from cospace_core.transport.problem import Marginals

# The eigenproblem is as wide as all sets together, and embeddings share little past this.
_MOST_AXES = 288
# The start is close already, so further rounds only fit the couplings' own noise.
_ROUNDS_ON_SPHERE, _ROUNDS = 2, 4
# Axes are weighted by this power of how well they match. Neighbours on the sphere correlate less
# than true pairs would, and most so on the weak axes.
_POWER_ON_SPHERE = 0.5


@dataclass(frozen=True)
class _Set:
    """A sample on its leading `axes` (p, k). On the sphere, only directions count."""

    sample: Sample
    axes: Array
    spherical: bool

    @classmethod
    def of(cls, sample: Sample, spherical: bool) -> "_Set":
        rows = unit_rows(sample.rows) if spherical else sample.rows
        variances, axes = np.linalg.eigh(scatter(rows, sample.weights))
        rank = int((variances > sample.rounding * variances[-1]).sum())
        return cls(sample, axes[:, ::-1][:, : min(rank, _MOST_AXES)].astype(rows.dtype), spherical)

    def points(self, index: Array | None = None) -> Array:
        """The sample's rows, or these input rows."""
        rows = self.sample.rows if index is None else self.sample.rows_at(index)
        return np.asarray((unit_rows(rows) if self.spherical else rows) @ self.axes)


class _Edge(NamedTuple):
    """The rows of two sets that have support from each other, and how they are coupled."""

    rows: Array
    columns: Array
    coupler: Coupler
    tie: Tie


@dataclass(frozen=True)
class _Problem:
    """Each set's `points` (n, k) and `weights` (n,), and the points of each pair's anchors."""

    points: Sequence[Array]
    weights: Sequence[Array]
    anchors: Mapping[Pair, tuple[Array, Array]]
    spherical: bool
    shrinkage: float
    epsilon: float | None
    progress: Progress
    edges: Mapping[Pair, _Edge] = field(default_factory=dict)


@dataclass(frozen=True)
class _Estimate:
    """Each set's `(points - centre) @ matrix` is in the common space. A random `cost` is 2."""

    centres: Sequence[Array]
    matrices: Sequence[Array]
    cost: float = np.inf

    def place(self, view: int, points: Array, spherical: bool) -> Array:
        centre, matrix = (it[view].astype(points.dtype) for it in (self.centres, self.matrices))
        placed: Array = (points - centre) @ matrix
        return unit_rows(placed) if spherical else placed


def generalized_cca(
    sets: Sets,
    tree: Tree,
    starts: Mapping[int, ViewMap],
    ignored: Collection[Pair] = (),
    progress: Progress = no_progress,
) -> tuple[dict[int, ViewMap], list[float]]:
    """New maps for the views in `starts`, and each round's cost.

    The anchors of `ignored` pairs take no part. How to normalise and how far to whiten is
    taken from the tree's links.
    """
    views = sorted(starts)
    reports = [tree.best_link(view).report for view in views]
    spherical = all(report.unit_embedding for report in reports)

    def prepared(place: int) -> _Set:
        table, normalize = sets.tables[views[place]], reports[place].settings.normalize
        return _Set.of(draw_samples(table, table, normalize, sets.options)[0], spherical)

    members, anchors = parallel_map(prepared, range(len(views))), {}
    for a, b in combinations(range(len(views)), 2):
        pair = views[a], views[b]
        if pair not in ignored and len(known := thinned(sets.anchors[pair], SAMPLE_ROWS)):
            anchors[a, b] = members[a].points(known[:, 0]), members[b].points(known[:, 1])
    problem = _Problem(
        [member.points() for member in members],
        [member.sample.weights for member in members],
        anchors,
        spherical,
        1 - min(report.settings.whitening for report in reports),
        sets.options.epsilon,
        progress,
    )
    goals = [
        starts[view].apply(it.sample.table.values[it.sample.index], it.sample.dtype)
        for view, it in zip(views, members, strict=True)
    ]
    rounds = range(_ROUNDS_ON_SPHERE if spherical else _ROUNDS)[: sets.options.max_iter]
    start = _regressed(problem, goals)
    path = alternate(replace(problem, edges=_edges(problem, start)), start, _couple, _fit, rounds)
    fitted = zip(views, members, path[-1].centres, path[-1].matrices, strict=True)
    maps = {
        view: it.sample.view_map(it.axes @ centre, it.axes @ matrix, spherical)
        for view, it, centre, matrix in fitted
    }
    return maps, [estimate.cost for estimate in path]


def _regressed(problem: _Problem, goals: Sequence[Array]) -> _Estimate:
    """The estimate that puts each set's points nearest to its goals, at a spread of 1."""
    centres, matrices, size = [], [], float(np.sqrt(goals[0].var(axis=0).sum()))
    for x, y in zip(problem.points, goals, strict=True):
        moments = _central(pair_moments(x, y / size, np.ones(len(x))), problem.spherical)
        matrices.append(matrix := np.linalg.lstsq(moments.xx, moments.xy)[0])
        centres.append(
            moments.x - moments.y @ np.linalg.pinv(matrix) if moments.y.any() else moments.x
        )
    return _Estimate(centres, matrices)


def _central(sums: Moments, spherical: bool) -> Moments:
    # Rows were centred before they were scaled, and a model has room for one centring.
    return (replace(sums, x=0 * sums.x, y=0 * sums.y) if spherical else sums).central()


def _edges(problem: _Problem, estimate: _Estimate) -> dict[Pair, _Edge]:
    """The start is close, so what it shows of support and of partners holds in every round."""
    placed = [estimate.place(view, it, problem.spherical) for view, it in enumerate(problem.points)]

    def of_pair(pair: Pair) -> _Edge:
        x, y = (placed[view] for view in pair)
        rows, columns = supported(x, y, reach := reach_of(x, y))
        a, b = (problem.weights[view] for view in pair)
        partners = reach.same_items or have_partners(x[rows], y[columns])
        coupler = Coupler(Marginals(a, b).subset(rows, columns), rough=problem.spherical)
        return _Edge(rows, columns, coupler, "partners" if partners else "neighbors")

    pairs = list(combinations(range(len(placed)), 2))
    return dict(zip(pairs, parallel_map(of_pair, pairs), strict=True))


def _couple(problem: _Problem, estimate: _Estimate, number: int) -> dict[Pair, Moments]:
    """The central moments of each pair's anchors, and of its rows that have support."""
    problem.progress("refine", 0.9 - 0.1 * 0.5**number)
    placed = [estimate.place(view, it, problem.spherical) for view, it in enumerate(problem.points)]

    def of_pair(pair: Pair) -> Moments:
        (a, b), (rows, columns, coupler, tie) = pair, problem.edges[pair]
        x, y = placed[a][rows], placed[b][columns]
        if not problem.spherical:
            coupler.forget_pairs()
        asked = problem.epsilon and problem.epsilon * mean_cost(x, y)
        natural = epsilon_between(x, y) * (softness(tie) if problem.spherical else 1)
        plan = coupling(coupler, x, y, asked or natural, tie)
        sums = plan_moments(problem.points[a][rows], problem.points[b][columns], plan)
        if known := problem.anchors.get(pair):
            first, second = map(estimate.place, pair, known, [problem.spherical] * 2)
            weights = anchor_weights(squared_lengths(first - second), second, min(len(x), len(y)))
            sums += pair_moments(*known, weights)
        return _central(sums, problem.spherical)

    return dict(zip(problem.edges, parallel_map(of_pair, problem.edges), strict=True))


def _fit(problem: _Problem, _: _Estimate, central: dict[Pair, Moments], number: int) -> _Estimate:
    count, centres = len(problem.points), []
    blocks = {pair: it.xy for pair, it in central.items()}
    for view in range(count):
        own = [(it.x, it.xx) for pair, it in central.items() if view == pair[0]]
        own += [(it.y, it.yy) for pair, it in central.items() if view == pair[1]]
        centres.append(np.mean([mean for mean, _ in own], axis=0))
        blocks[view, view] = np.mean([covariance for _, covariance in own], axis=0)
    dtype, widest = np.result_type(*problem.points), max(map(len, centres))
    # The blocks are covariances already, which is what sums over two objects are.
    sums = Covariance(
        {k: it.astype(dtype) for k, it in blocks.items()}, centres, np.full((count, count), 2)
    )
    fit = fit_gcca(sums, widest, problem.shrinkage, widest)
    power = _POWER_ON_SPHERE if problem.spherical else 1
    matrices = [it.astype(np.float64) * fit.strengths**power for it in fit.weights]
    matrices = [it / np.sqrt(np.vdot(it, blocks[k, k] @ it)) for k, it in enumerate(matrices)]
    cost = np.mean([it.relative_cost(matrices[a], matrices[b]) for (a, b), it in central.items()])
    return _Estimate(centres, matrices, float(cost))
