"""The front function of an alignment: search, grow, iterate, couple, report."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.anchors import anchor_summary, hold_out
from cospace_core.alignment.checks import check_alignment
from cospace_core.alignment.common_space import CommonSpace
from cospace_core.alignment.iteration import Iteration
from cospace_core.alignment.matching import Matching, describe_plan
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.pairing import blur_for
from cospace_core.alignment.quality import quality_of
from cospace_core.alignment.report import AlignmentReport, Settings
from cospace_core.alignment.spacing import mean_cost
from cospace_core.alignment.strategy import find_pose
from cospace_core.alignment.superposition import superposition_of
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array, squared_lengths
from cospace_core.solution import Progress, Solution, no_progress
from cospace_core.transport.coupler import Coupler
from cospace_core.transport.problem import Marginals

_FARTHEST = 10.0
_LEAST_FORCED_EPSILON = 0.002


def align(
    source: Table,
    target: Table,
    options: AlignmentOptions,
    anchors: Table | None = None,
    progress: Progress = no_progress,
) -> Solution[AlignmentReport]:
    """Put two unpaired sets into one space. `iteration` states the objective.

    >>> points = np.random.default_rng(0).normal(size=(30, 3))
    >>> report = align(Table(points), Table(2 * points[::-1]), AlignmentOptions()).report
    >>> round(report.scale, 3), report.quality.verdict
    (0.5, 'reliable')
    """
    progress("prepare", 0.0)
    known = check_alignment(source, target, options, anchors)
    learnt, tested = hold_out(known.pairs, np.random.default_rng(options.seed))
    outcome = find_pose(source, target, learnt, options, progress)
    progress("grow", 0.6)
    iteration = Iteration(outcome, options)
    fitted = iteration.run(learnt, progress)
    progress("couple", 0.85)
    space = CommonSpace(iteration, fitted, options)
    matching, epsilon = _couple(space, iteration.coupler, options)
    progress("report", 0.97)
    summary = anchor_summary(known, tested, *space.coordinates) if len(known.pairs) else None
    scale = space.scale(matching.carried)
    superposition, rotation = superposition_of(space, matching)
    report = AlignmentReport(
        dimension=space.dimension,
        scale=scale,
        unit_input=iteration.sides[0].unit_input,
        unit_embedding=iteration.recipe.spherical,
        quality=quality_of(outcome, fitted, summary, options),
        cost=fitted.history[-1],
        history=fitted.history,
        converged=fitted.converged,
        settings=Settings(
            **iteration.recipe.settings(),
            normalize=iteration.sides[0].normalize,
            epsilon=epsilon,
            overlap=space.overlap,
            start=outcome.best.pose.origin,
        ),
        coupling=matching.summary,
        superposition=superposition,
        anchors=summary,
        notes=space.notes + matching.notes,
    )
    return Solution(space.model(), report, matching.arrays | rotation)


def _couple(space: CommonSpace, used: Coupler, options: AlignmentOptions) -> tuple[Matching, float]:
    """Couple every row that has weight. Also gives epsilon, as a share of the mean cost."""
    weights = [table.shares_of_weight() for table in space.tables]
    rows, columns = np.flatnonzero(weights[0]), np.flatnonzero(weights[1])
    x, y = _rows(space.coordinates[0], rows), _rows(space.coordinates[1], columns)
    same_rows = (len(used.marginals.a), len(used.marginals.b)) == (len(x), len(y))
    cost, shape = mean_cost(x, y), (len(weights[0]), len(weights[1]))

    def under(shares: tuple[float, float], epsilon: float) -> Matching:
        marginals = Marginals(weights[0][rows], weights[1][columns], shares)
        coupler = used if same_rows and shares == space.shares else Coupler(marginals)
        plan = coupler.final_plan(x, y, epsilon * cost)
        return describe_plan(plan, marginals, (rows, columns), shape)

    epsilon = blur_for(x, y, options) / cost
    matching = under(space.shares, epsilon)
    if space.overlap == options.shares:
        return matching, epsilon
    # Rows without a counterpart must travel far, which a sharp plan cannot manage.
    epsilon = options.epsilon or max(epsilon, _LEAST_FORCED_EPSILON)
    return matching.with_coupling_of(under(options.shares, epsilon)), epsilon


def _rows(points: Array, index: Array) -> Array:
    """These rows, with any far outlier drawn in to where float32 can still couple it."""
    points = points if len(index) == len(points) else points[index]
    beyond = np.sqrt(squared_lengths(points)) / _FARTHEST
    if beyond.max() <= 1:
        return points
    beyond = np.maximum(beyond, 1)
    return np.asarray(points * ((1 + np.log(beyond) / 10) / beyond)[:, None])


def warm_up() -> None:
    """Compile every kernel and finish every lazy import, so that no job pays for them."""
    rng = np.random.default_rng(0)
    first, second = (Table(rng.normal(size=(70, 8))) for _ in range(2))
    align(first, second, AlignmentOptions(effort="fast", beta=0.1))
    align(first, replace(first, values=first.values * 2), AlignmentOptions(overlap=0.9))
