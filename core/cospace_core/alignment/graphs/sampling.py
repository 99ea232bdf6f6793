"""Draws partial matchings from their posterior, by heat-bath moves, with no n x m matrix.

A matching's log-likelihood ratio, against unrelated graphs, is the sum of

    log R - log(1 - s_a) - log(1 - s_b)   for each edge that it keeps (see `EdgeModel`),
    log(1 - s)                            for each edge of either graph between matched nodes,
    the pair's likeness, less a price     for each pair of nodes.

A move takes one source node out, and lets it stay out, take a free target, evict another node or
swap with it. Only targets next to its neighbours' partners, or much like it, are weighed. From a
few right pairs this spreads through a graph, as percolation does (Yartseva and Grossglauser 2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cospace_core.alignment.graphs.edges import EdgeModel, Edges, reversed_kinds
from cospace_core.alignment.graphs.likeness import Likeness
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.jit import kernel

# A move this far below the best, in nats, is not weighed.
_HOPELESS = 9.0
# A node that is all but sure of its place is visited only this often.
_SURE, _REVISITS = 0.998, 0.15
# A hub's neighbours are too many to walk for each of them, and it says little about any.
_HUB_DEGREE = 2000
# Off the price of a pair, when every node that can have a partner is to get one.
_SUBSIDY = 30.0


@dataclass(frozen=True)
class Hints:
    """`bonus[i]` is added to the pair (i, `nodes[i]`): to hold an anchor, or to forbid the pair."""

    nodes: Array
    bonus: Array


class _Side(NamedTuple):
    """One graph and its part of the state. For each edge, `back` is its kind seen from its far end.

    `losses` sums log(1 - s) over a node's edges to matched nodes. `found` and `marks` are scratch.
    """

    starts: Array
    ends: Array
    kinds: Array
    back: Array
    rarities: Array
    misses: Array
    partners: Array
    losses: Array
    found: Array
    marks: Array


class Draws(NamedTuple):
    """`matches` (sweeps, n) after each sweep, and each pair's part of the last one's likelihood."""

    matches: Array
    scores: Array


@dataclass(frozen=True)
class Posterior:
    """The first of `likenesses` is by signatures, and a second is by attributes."""

    graphs: tuple[Edges, Edges]
    model: EdgeModel
    likenesses: Sequence[Likeness]
    hints: Hints

    def sample(
        self, match: Array, sweeps: int, rng: np.random.Generator, complete: bool, power: float = 1
    ) -> Draws:
        """From `match` (n,), with the likelihood raised to `power`.

        Unless `complete`, a pair must be likelier than a node's other unmatched options together.
        """
        misses = [np.log1p(-kept) for kept in self.model.kept]
        table = np.log(self.model.ratios + 1e-30) - misses[0][:, None] - misses[1]
        first, second = (_side(*it) for it in zip(self.graphs, misses, strict=True))
        hints, alike = self.hints, self.likenesses
        kernels = tuple((it.x, it.y, it.floor, it.power) for it in (alike[0], alike[-1]))
        priors = (kernels, len(alike), sum(it.offsets for it in alike), hints.nodes, hints.bonus)
        ceilings = sum(it.ceilings for it in alike) + hints.bonus.clip(0)
        offered = np.hstack([*(it.nearest for it in alike), hints.nodes[:, None]])
        held, sureness, draws = np.zeros((2, len(match))), np.zeros(len(match)), []
        _start(first, second, table, priors, held, match.astype(np.int64))
        match = first.partners
        for _ in range(sweeps):
            due = (sureness < _SURE) | (rng.random(len(match)) < _REVISITS)
            order = rng.permutation(np.flatnonzero(due))
            free = max(len(match), len(second.partners)) - (match >= 0).sum()
            price = float(np.log(free + 2)) - _SUBSIDY * complete
            moves = (order, rng.random(len(order)), offered, ceilings, sureness)
            _sweep(first, second, table, priors, held, moves, price, float(power))
            draws.append(match.astype(np.int32))
        draws = draws or [match.astype(np.int32)]
        edges = (held[0] + first.losses + second.losses[match]) / 2
        # Signatures only repeat what the edges say, and noisily, so they are not counted again.
        scores = edges + sum(attributes.of_pairs(match) for attributes in alike[1:])
        return Draws(np.array(draws), np.where(match >= 0, scores, 0))


def _side(edges: Edges, misses: Array) -> _Side:
    size, back = edges.size, reversed_kinds(edges.kinds)
    state = np.full(size, -1), np.zeros(size), np.zeros(size), np.full(size, -1)
    return _Side(edges.starts, edges.ends, edges.kinds, back, edges.rarities, misses, *state)


@kernel
def _start(
    first: _Side, second: _Side, table: Array, priors: Any, held: Array, match: Array
) -> None:
    for i, j in enumerate(match):
        if j >= 0:
            _place(first, second, table, held, i, j, 1)
            held[1, i] = _likeness(priors, i, j)


@kernel
def _likeness(priors: Any, i: int, j: int) -> float:
    kernels, count, offsets, hinted, bonus = priors
    total: float = offsets[i] + (bonus[i] if hinted[i] == j else 0.0)
    # There are always two kernels, of which `count` apply, so that one compiled form serves.
    for index in range(count):
        x, y, floor, power = kernels[index]
        square = np.float32(0)
        for axis in range(x.shape[1]):
            square += (x[i, axis] - y[j, axis]) ** 2
        total -= power * np.log(floor + square)
    return total


@kernel
def _place(
    first: _Side, second: _Side, table: Array, held: Array, i: int, j: int, sign: int
) -> None:
    """Add (sign 1) or remove (-1) a pair. `held[0]` sums each source node's kept edges."""
    first.partners[i], second.partners[j] = (j, i) if sign > 0 else (-1, -1)
    for edge in range(second.starts[j], second.starts[j + 1]):
        second.marks[second.ends[edge]] = edge
        second.losses[second.ends[edge]] += sign * second.misses[second.back[edge]]
    for edge in range(first.starts[i], first.starts[i + 1]):
        k = first.ends[edge]
        first.losses[k] += sign * first.misses[first.back[edge]]
        other = second.marks[first.partners[k]] if first.partners[k] >= 0 else -1
        if second.starts[j] <= other < second.starts[j + 1]:
            gain = table[first.kinds[edge], second.kinds[other]]
            gain += first.rarities[edge] + second.rarities[other]
            held[0, i] += sign * gain
            held[0, k] += sign * gain


@kernel
def _walk(own: _Side, other: _Side, table: Array, node: int, touched: Array) -> int:
    """Sum in `other.found` the edges that `node` would keep with each node there. Lists those."""
    count, found, ends, back, rarities = 0, other.found, other.ends, other.back, other.rarities
    for edge in range(own.starts[node], own.starts[node + 1]):
        partner = own.partners[own.ends[edge]]
        if partner < 0 or other.starts[partner + 1] - other.starts[partner] > _HUB_DEGREE:
            continue
        gains, rarity = table[own.kinds[edge]], own.rarities[edge] + 1e-9
        for step in range(np.uint64(other.starts[partner]), np.uint64(other.starts[partner + 1])):
            end = np.uint32(ends[step])
            touched[count] = end
            count += found[end] == 0
            found[end] += gains[back[step]] + rarities[step] + rarity
    return count


@kernel
def _sweep(
    first: _Side,
    second: _Side,
    table: Array,
    priors: Any,
    held: Array,
    moves: Any,
    price: float,
    power: float,
) -> None:
    order, chances, offered, ceilings, sureness = moves
    room = len(second.partners) + offered.shape[1] + 2
    targets, sources = np.empty(room, np.int64), np.empty(len(first.partners) + 1, np.int64)
    # A move is a target, and whether its holder takes the place that came free.
    choices, swaps, gains = (
        np.empty(2 * room, np.int64),
        np.empty(2 * room, np.bool_),
        np.empty(2 * room),
    )
    flipped, found, losses, holders = table.T.copy(), second.found, first.losses, second.partners
    for turn, i in enumerate(order):
        old = first.partners[i]
        if old >= 0:
            _place(first, second, table, held, i, old, -1)
        count = _walk(first, second, table, i, targets)
        for place in range(offered.shape[1] + 1):
            j = offered[i, place - 1] if place else old
            if j >= 0 and found[j] == 0:
                found[j], targets[count] = 1e-9, j
                count += 1
        for edge in range(first.starts[i], first.starts[i + 1]):
            first.marks[first.ends[edge]] = edge
        rivals, best = 0, 0.0
        if old >= 0:
            rivals = _walk(second, first, flipped, old, sources)
            best = max(found[old] + losses[i] + second.losses[old] + held[1, i] - price, 0.0)
        choices[0], swaps[0], gains[0], total = -1, False, 0.0, 1
        for j in targets[:count]:
            holder, gain, swap = holders[j], found[j] + losses[i], -np.inf
            found[j] = 0
            if holder < 0:
                gain += second.losses[j] - price
            else:
                gain -= held[0, holder] + held[1, holder] + losses[holder]
                edge = first.marks[holder]
                linked = first.starts[i] <= edge < first.starts[i + 1]
                if old >= 0:
                    swap = gain + first.found[holder] + losses[holder] + second.losses[old] - price
                    other = second.marks[j]
                    if linked and second.starts[old] <= other < second.starts[old + 1]:
                        swap += table[first.kinds[edge], second.back[other]]
                        swap += first.rarities[edge] + second.rarities[other]
                gain -= first.misses[first.kinds[edge]] if linked else 0.0
            bar = best - _HOPELESS / power
            if max(gain, swap + ceilings[holder]) + ceilings[i] < bar:
                continue
            likeness = _likeness(priors, i, j)
            if gain + likeness > bar:
                choices[total], swaps[total], gains[total] = j, False, gain + likeness
                best, total = max(best, gains[total]), total + 1
            if swap + likeness + ceilings[holder] > bar:
                swap += likeness + _likeness(priors, holder, old)
                choices[total], swaps[total], gains[total] = j, True, swap
                best, total = max(best, swap), total + 1
        for k in sources[:rivals]:
            first.found[k] = 0
        chosen, sureness[i] = _draw(gains[:total], power, chances[turn])
        new = choices[chosen]
        if new != old or new < 0:
            sureness[i] = 0
        if new < 0:
            continue
        evicted = holders[new]
        if evicted >= 0:
            _place(first, second, table, held, evicted, new, -1)
            sureness[evicted] = 0
            if swaps[chosen]:
                _place(first, second, table, held, evicted, old, 1)
                held[1, evicted] = _likeness(priors, evicted, old)
        _place(first, second, table, held, i, new, 1)
        held[1, i] = _likeness(priors, i, new)


@kernel
def _draw(gains: Array, power: float, chance: float) -> tuple[int, float]:
    """A place drawn in proportion to `exp(power * gains)`, and its probability."""
    top, total = gains.max(), 0.0
    for place in range(len(gains)):
        gains[place] = np.exp(power * (gains[place] - top))
        total += gains[place]
    place, rest = 0, chance * total - gains[0]
    while rest > 0 and place + 1 < len(gains):
        place += 1
        rest -= gains[place]
    return place, gains[place] / total
