"""Better matches than the nearest row, for sets that hold the same items once each."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cospace_core.alignment.spacing import distances_to, gaps_to, spacing_of
from cospace_core.model.matching import BestMatches
from cospace_core.numerics.arrays import Array, squared_lengths
from cospace_core.transport.sparse import either_way, pair_costs, per_entry

# In two samples of different items, at most about 60% of rows are their match's match.
_MUTUAL = 0.68
# Loose ends move far, so a pair's weight falls only as this power of the squared distance. It is
# level within the first number of gaps between neighbours, and as good as no pair at the second.
_POWER, _LEVEL, _SLACK = 6, 0.6, 2.5
_ROUNDS = 25
# Past this many rows, only each row's few nearest compete for it.
_MANY_ROWS, _FEW_RIVALS = 20_000, 3
# Where this share of the rows surely pair, the rest pair too, up to this many times as far off.
_NEARLY_ALL, _FURTHEST_STRAY = 0.85, 20
# A smooth deformation is looked for in shapes small enough for an exact assignment.
_MOST_BENT_ROWS, _MOST_BENT_AXES = 1000, 3
# It is read from this many neighbours. Without it, half the rows must land within this share of
# the gap between neighbours, and this share more of them than did before.
_GUIDES, _LEFT, _GAINED = 4, 0.35, 0.2


class Pairing(NamedTuple):
    """Each row's match, and the share of one-to-one matchings that hold it, if those were tried."""

    match: Array
    share: Array


def as_found(best: tuple[BestMatches, BestMatches]) -> list[Pairing]:
    return [Pairing(it.match, np.zeros(len(it.match))) for it in best]


def one_to_one(x: Array, y: Array, best: tuple[BestMatches, BestMatches]) -> list[Pairing]:
    """Where most rows have a partner, a row gives way to one that has a better claim to its match.

    Belief propagation gives each listed pair's probability over all one-to-one matchings, in time
    linear in the rows (Williams and Lau, "Approximate Evaluation of Marginal Association
    Probabilities with Belief Propagation", 2014).
    """
    few, many = best if len(x) <= len(y) else best[::-1]
    if np.mean(many.match[few.match] == np.arange(len(few.match))) < _MUTUAL:
        return as_found(best)
    rivals = _FEW_RIVALS if max(len(x), len(y)) > _MANY_ROWS else None
    costs = pair_costs(x, y, either_way(*(it.neighbors[:, :rivals] for it in best)))
    rows, columns = per_entry(costs, np.arange(len(x))), costs.indices
    room = np.sqrt(best[0].crowding[rows] * best[1].crowding[columns]) + 1e-100
    squares = costs.data / (room / np.median(room) * spacing_of(max(y, x, key=len)).nearest)
    weights = ((_SLACK**2 + _LEVEL**2) / (squares + _LEVEL**2)) ** _POWER
    claims = weights
    for _ in range(_ROUNDS):
        bids = weights / (1 + np.bincount(rows, claims)[rows] - claims)
        claims = weights / (1 + np.bincount(columns, bids)[columns] - bids)
    chances = claims / (1 + np.bincount(rows, claims)[rows])

    def of_side(nearest: Array, own: Array, other: Array) -> Pairing:
        match, share, likely = nearest.copy(), np.zeros(len(nearest)), chances > 0.5
        match[own[likely]] = other[likely]
        chosen = match[own] == other
        share[own[chosen]] = chances[chosen]
        return Pairing(match, share)

    return [of_side(best[0].match, rows, columns), of_side(best[1].match, columns, rows)]


def loose_ends(pairing: Pairing, best: BestMatches, confidence: Array, rows: int) -> Array:
    """Support for rows that lie far from everything, but are all that is left for their match.

    `rows` is the size of the smaller side.
    """
    if confidence.sum() < _NEARLY_ALL * rows or confidence.max() <= 0.5:
        return confidence
    plausible = best.distance < _FURTHEST_STRAY * np.median(best.distance[confidence > 0.5])
    return np.asarray(np.maximum(confidence, pairing.share * plausible))


def unbent(x: Array, y: Array) -> Array | None:
    """x without its smooth deformation, if it is a deformed copy of y whose rows miss y's.

    Optimal transport finds such a copy's partners. Each row then moves as its neighbours do, not
    as it does itself, so it lands on a row of y only if the deformation is real.
    """
    if not (5 * _GUIDES < len(x) == len(y) <= _MOST_BENT_ROWS and x.shape[1] <= _MOST_BENT_AXES):
        return None
    near = _LEFT**2 * spacing_of(y).nearest
    needed = max(np.mean(gaps_to(x, y) < near) + _GAINED, 0.5)
    if needed > 1:
        return None
    partners = y[linear_sum_assignment(cdist(x, y, "sqeuclidean"))[1]]
    moved = x + (partners - x)[distances_to(x, x, _GUIDES + 1)[0][:, 1:]].mean(axis=1)
    return moved if np.mean(squared_lengths(moved - partners) < near) > needed else None
