"""Every row's match, support and confidence, and the coupling of all rows, in the common space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cospace_core.alignment.assess.confidence import Evidence, evidence_for
from cospace_core.alignment.assess.profiles import Inputs
from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.fit.refine import Fitted
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.pairing import Pairing, as_found, loose_ends, one_to_one, unbent
from cospace_core.alignment.report import CouplingSummary, Rival
from cospace_core.alignment.samples import draw_samples
from cospace_core.alignment.spacing import mean_cost, natural_epsilon
from cospace_core.alignment.support import Reach, declared_support, reach_of
from cospace_core.alignment.task import Task
from cospace_core.alignment.triplets import coupling_arrays
from cospace_core.data.table import Table
from cospace_core.model.matching import BestMatches, best_matches
from cospace_core.model.support import Support
from cospace_core.numerics.arrays import Array, Matrix, squared_lengths, thinned
from cospace_core.solution import Progress, no_progress
from cospace_core.transport.coupler import LEAST_DENSE_EPSILON, Coupler
from cospace_core.transport.problem import DENSE_ENTRIES, Marginals, Plan
from cospace_core.transport.sparse import either_way

# A dense plan sees rows beyond this many spreads drawn in, to where float32 can still couple them.
_FARTHEST = 10.0
# Rows without a counterpart must travel far, which a plan sharper than this cannot manage.
_LEAST_FORCED_EPSILON = 0.002
# An exact copy needs no blur, and its plan should tell the closest of its rows apart.
_SHARPER_FOR_COPIES = 1e-4
# Up to this mean confidence, the sides hold different items.
_FEW_PARTNERS = 0.15
# The confidence in a known pair that the map bears out. Users' lists hold a few mistakes.
_ANCHOR_TRUST = 0.95
# A rival map whose cost is within this factor of the answer's is as likely to be the right one.
_AS_GOOD = 1.5


@dataclass(frozen=True)
class Matches:
    """For each input row of one side (n,). A row without weight has no support.

    `crowding` is what CSLS needs to know of each row, if every row has been searched.
    """

    match: Array
    confidence: Array
    support: Array
    crowding: Array | None


@dataclass(frozen=True)
class Correspondence:
    """`epsilon` is a share of the mean cost. `overlap` is each side's weight that has support."""

    sides: tuple[Matches, Matches]
    reach: Reach
    overlap: tuple[float, float]
    epsilon: float
    summary: CouplingSummary
    coupling: dict[str, Array]

    def doubted(self, rivals: Sequence[Rival]) -> "Correspondence":
        """With the confidence shared among maps that fit as well, as on a symmetric shape."""
        maps = 1 + sum(it.disagreement for it in rivals if it.relative_cost < _AS_GOOD)
        source, target = (replace(it, confidence=it.confidence / maps) for it in self.sides)
        return replace(self, sides=(source, target))

    def arrays(self, names: Sequence[str] = ("source", "target")) -> dict[str, Array]:
        return self.coupling | {
            f"{name}.{field}": getattr(side, field)
            for name, side in zip(names, self.sides, strict=True)
            for field in ("match", "confidence", "support")
        }


def couple(
    task: Task, space: CommonSpace, progress: Progress = no_progress, most: int | None = None
) -> Correspondence:
    """The correspondence of all rows of a fitted task, or of at `most` so many a side."""
    progress("couple", 0.85)
    tables, options = [sample.table for sample in space.fitted.samples], task.options
    # The search may have found which rows a declared overlap leaves out, and taken their weight.
    settled = any(own is not given for own, given in zip(tables, task.tables, strict=True))
    options = options.model_copy(update={"overlap": None}) if settled else options
    tables = [_thinned(table, most) for table in tables] if most else tables
    points, known = space.coordinates, task.anchors.pairs
    found = correspond(tables, points, space.has_hubs, options, space.fitted, known)
    progress("report", 0.97)
    return replace(found, overlap=task.options.shares) if settled else found


def _thinned(table: Table, count: int) -> Table:
    kept = np.isin(np.arange(table.rows), thinned(table.weighted_rows(), count))
    return replace(table, weights=table.shares_of_weight() * kept)


def correspond(
    tables: Sequence[Table],
    points: Sequence[Array],
    hubs: bool,
    options: AlignmentOptions,
    fitted: Fitted | None = None,
    anchors: Array | None = None,
) -> Correspondence:
    """`points` are the tables' rows in the common space, (m, d) and (n, d), at unit spread.

    Confidence allows for what the map was `fitted` to, and for any `anchors` (k, 2).
    """
    weights = [table.shares_of_weight() for table in tables]
    index = np.flatnonzero(weights[0]), np.flatnonzero(weights[1])
    x, y = (it if len(at) == len(it) else it[at] for it, at in zip(points, index, strict=True))
    marginals = Marginals(weights[0][index[0]], weights[1][index[1]], options.shares)
    best, reach = best_matches(x, y, hubs), reach_of(x, y)
    pairings, evidence = match_rows(x, y, best, hubs, inputs_of(tables, hubs, options, fitted))
    probabilities = evidence.probabilities()
    supports = [
        Support(own, other, far).of(own, it.distances[:, 0])
        for own, other, far, it in zip((x, y), (y, x), reach[:2], best, strict=True)
    ]
    forced = not marginals.partial and any((side < 0.5).any() for side in supports)
    plan, epsilon = _transport(x, y, best, marginals, options.epsilon, forced)
    for side, (share, limits) in enumerate(zip(options.shares, marginals.limits, strict=True)):
        if share < 1:
            carried = np.minimum(plan.mass.sum(axis=1 - side) / limits, 1)
            regional = not reach.same_items and probabilities[side].mean() < _FEW_PARTNERS
            rows = (x, y)[side]
            supports[side] = (
                declared_support(rows, carried, supports[side]) if regional else carried
            )
        else:
            paired = loose_ends(
                pairings[side], best[side], probabilities[side], min(len(x), len(y))
            )
            supports[side] = np.maximum(supports[side], paired)
        if anchors is not None:
            given = np.full(tables[side].rows, -1)
            given[anchors[:, side]] = anchors[:, 1 - side]
            agreed = given[index[side]] == index[1 - side][pairings[side].match]
            probabilities[side] = np.maximum(probabilities[side], _ANCHOR_TRUST * agreed)

    def of_side(side: int) -> Matches:
        def spread(values: Array, elsewhere: int) -> Array:
            every = np.full(tables[side].rows, elsewhere, values.dtype)
            every[index[side]] = values
            return every

        held, whole = supports[side] >= 0.5, len(x) + len(y) == sum(map(len, points))
        return Matches(
            spread(np.where(held, index[1 - side][pairings[side].match], -1), -1),
            spread(probabilities[side] * held, 0),
            spread(supports[side], 0),
            best[side].crowding if whole else None,
        )

    source, target = of_side(0), of_side(1)
    coupling = coupling_arrays(plan.mass, marginals, index, (tables[0].rows, tables[1].rows))
    summary = CouplingSummary(
        entries=len(coupling["coupling.mass"]),
        kept_mass=min(float(coupling["coupling.mass"].sum()), 1.0),
        marginal_error=plan.error,
        unmatched_source=int((source.match < 0).sum()),
        unmatched_target=int((target.match < 0).sum()),
    )
    found = 1 - float(weights[0] @ (source.match < 0)), 1 - float(weights[1] @ (target.match < 0))
    overlap = options.shares if marginals.partial else (max(found[0], 0), max(found[1], 0))
    return Correspondence((source, target), reach, overlap, epsilon, summary, coupling)


def match_rows(
    x: Array, y: Array, best: tuple[BestMatches, BestMatches], hubs: bool, inputs: Inputs | None
) -> tuple[list[Pairing], Evidence]:
    """Each side's matches, and the evidence that they are the same items."""
    if (moved := None if hubs else unbent(x, y)) is not None:
        x, best = moved, best_matches(moved, y, hubs)
    pairings = as_found(best) if hubs else one_to_one(x, y, best)
    return pairings, evidence_for(x, y, best, pairings, inputs)


def inputs_of(
    tables: Sequence[Table],
    hubs: bool,
    options: AlignmentOptions,
    fitted: Fitted | None,
) -> Inputs | None:
    """A reader of the input rows that have weight, if the map was free to stretch them."""
    if options.shared_features or not (fitted.settings.map == "linear" if fitted else hubs):
        return None

    def read(side: int, rows: Array) -> Array:
        table, normalize = (
            tables[side],
            "unit" if options.normalize == "auto" else options.normalize,
        )
        sample = (
            fitted.samples[side] if fitted else draw_samples(table, table, normalize, options)[0]
        )
        return sample.rows_at(table.weighted_rows()[rows])

    return read


def _transport(
    x: Array,
    y: Array,
    best: tuple[BestMatches, BestMatches],
    marginals: Marginals,
    asked: float | None,
    forced: bool,
) -> tuple[Plan[Matrix], float]:
    """The plan, and its epsilon as a share of the mean cost.

    It is among the listed neighbours alone if the sets are large, or so finely grained beside their
    spread that float32 products cannot tell neighbours apart.
    """
    squares = best[len(y) < len(x)].distances ** 2
    near = _drawn_in(x), _drawn_in(y)
    cost, epsilon = mean_cost(*near), natural_epsilon(squares)
    fine = asked is None and 0 < np.median(squares[:, -1]) < 50 * LEAST_DENSE_EPSILON
    if asked is None and _is_a_copy(best[0], marginals, epsilon * _SHARPER_FOR_COPIES):
        fine, epsilon = True, epsilon * _SHARPER_FOR_COPIES
    epsilon = asked * cost if asked else epsilon
    if fine or len(x) * len(y) > DENSE_ENTRIES:
        coupler = Coupler(marginals, either_way(best[0].neighbors, best[1].neighbors))
        return coupler.final_plan(x, y, epsilon), epsilon / cost
    least = _LEAST_FORCED_EPSILON * cost if forced and not asked else LEAST_DENSE_EPSILON
    epsilon = max(epsilon, least)
    return Coupler(marginals).final_plan(*near, epsilon), epsilon / cost


def _is_a_copy(best: BestMatches, marginals: Marginals, epsilon: float) -> bool:
    """Whether each row lies on a row of its own, of the same weight."""
    a, b = marginals.limits
    landed = best.distance.max() ** 2 < epsilon
    return bool(landed and np.allclose(np.bincount(best.match, a, len(b)), b, atol=0))


def _drawn_in(points: Array) -> Array:
    beyond = np.sqrt(squared_lengths(points)) / _FARTHEST
    if beyond.max() <= 1:
        return points
    beyond = np.maximum(beyond, 1)
    return np.asarray(points * ((1 + np.log(beyond) / _FARTHEST) / beyond)[:, None])
