"""The likelihood of a matching: how much more often true pairs of nodes keep an edge than chance.

Edges fall into kinds, by their weights in both directions. A matching shows how often each kind is
kept, and as which kind; chance follows the degrees, as in the configuration model.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from cospace_core.numerics.arrays import Array

_WEIGHT_BINS = 12
KINDS = (_WEIGHT_BINS + 1) ** 2
# A sweep of the sampler walks every path of two edges. Past this many, weak edges go.
_MOST_PATHS = 2e7
_PATHS_A_NODE = 2000


@dataclass(frozen=True)
class Edges:
    """Each linked pair in both orders, as CSR, with its kind and its rarity, -log(chance) / 2."""

    starts: Array
    ends: Array
    kinds: Array
    rarities: Array

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def origins(self) -> Array:
        return np.repeat(np.arange(self.size), self.degrees)

    @property
    def degrees(self) -> Array:
        return np.diff(self.starts)

    @property
    def is_crowded(self) -> bool:
        """Whether a sweep would be slow, and a matrix of all pairs is not much larger."""
        edges = len(self.ends)
        return edges**2 / self.size > 2 * _MOST_PATHS and edges > 0.05 * self.size**2

    def smoothed(self, values: Array) -> Array:
        """Each node's value (n,) averaged with its neighbours' mean, twice over."""
        for _ in range(2):
            sums = np.bincount(self.origins, values[self.ends], self.size)
            values = np.where(self.degrees > 0, (values + sums / self.degrees.clip(1)) / 2, values)
        return values


@dataclass(frozen=True)
class EdgeModel:
    """`kept[side][a]` is the share of kind a that the other graph has too. `log ratios[a, b]`, plus
    both edges' rarities, is the log-likelihood ratio of finding kind a as kind b."""

    ratios: Array
    kept: tuple[Array, Array]


def edges_of(adjacency: tuple[csr_array, csr_array], directed: bool) -> tuple[Edges, Edges]:
    first, second = map(_strongest, adjacency)
    # As many bins as leave a few hundred edges for each pair of kinds.
    kinds = np.sqrt(min(first.nnz, second.nnz) / 300)
    bins = int(np.clip(np.sqrt(kinds) if directed else kinds, 3, _WEIGHT_BINS))
    return _edges(first, bins), _edges(second, bins)


def _edges(graph: csr_array, bins: int) -> Edges:
    limits = np.quantile(graph.data, np.arange(1, bins) / bins)
    levels = graph.astype(np.int64)
    levels.data = 1 + np.searchsorted(limits, graph.data)
    kinds = csr_array(levels * (_WEIGHT_BINS + 1) + levels.T)
    kinds.sort_indices()
    starts, ends = kinds.indptr.astype(np.int64), kinds.indices.astype(np.int32)
    degrees = np.diff(starts)
    near, far = np.repeat(degrees, degrees), degrees[ends]
    expected = near * far / len(ends)
    return Edges(
        starts, ends, kinds.data.astype(np.uint8), np.log1p(1 / expected).astype(np.float32) / 2
    )


def reversed_kinds(kinds: Array) -> Array:
    outward, inward = np.divmod(kinds, _WEIGHT_BINS + 1)
    return np.asarray(inward * (_WEIGHT_BINS + 1) + outward)


def _strongest(adjacency: csr_array) -> csr_array:
    """The edges that are among either end's strongest, as many as a sweep can afford."""
    size, degrees = adjacency.shape[0], np.diff(adjacency.indptr)
    most = max(_MOST_PATHS, _PATHS_A_NODE * size)
    if adjacency.nnz**2 / size <= most:
        return adjacency
    rows = np.repeat(np.arange(size), degrees)
    order = np.lexsort((-np.abs(adjacency.data), rows))
    # Edges as strong as the last kept one stay too, or the order of the nodes would matter.
    last = adjacency.indptr[:-1] + np.minimum(degrees, int(np.sqrt(most / size) / 1.5)) - 1
    limits = np.abs(adjacency.data[order[last.clip(0)]])
    kept = np.abs(adjacency.data) >= np.minimum(limits[rows], limits[adjacency.indices])
    return csr_array((adjacency.data[kept], (rows[kept], adjacency.indices[kept])), adjacency.shape)


def counterparts(first: Edges, second: Edges, match: Array) -> Array:
    """For each edge of `first`, the edge of `second` that `match` (n,) takes it to, or -1."""
    keys = second.origins * second.size + second.ends
    near, far = match[first.origins], match[first.ends]
    wanted = near * second.size + far
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where((near >= 0) & (far >= 0) & (keys[places] == wanted), places, -1)


def kept_edges(first: Edges, second: Edges, match: Array) -> Array:
    """How many of each node's edges `match` (n,) takes to edges, (n,)."""
    return np.bincount(first.origins, counterparts(first, second, match) >= 0, first.size)


def fit_edge_model(first: Edges, second: Edges, match: Array) -> EdgeModel:
    """From the edges between the nodes that `match` (n,) pairs."""
    weights = 1.0 * (match >= 0)
    opposite = np.zeros(second.size + 1)
    opposite[match] = weights
    sides = (first, weights), (second, opposite)
    counts = [own[edges.origins] * own[edges.ends] for edges, own in sides]
    shares = [np.bincount(edges.kinds, minlength=KINDS) / len(edges.ends) for edges, _ in sides]
    seen = [np.bincount(it.kinds, own, KINDS) for (it, _), own in zip(sides, counts, strict=True)]
    places = counterparts(first, second, match)
    cells = first.kinds[places >= 0].astype(int) * KINDS + second.kinds[places[places >= 0]]
    both = np.bincount(cells, counts[0][places >= 0], KINDS**2).reshape(KINDS, KINDS)
    # A hundred imagined edges, mostly kept and as their own kind, stand in until there are matches.
    both = both + 50 * np.diag(np.minimum(*shares)) + 30 * np.outer(*shares)
    totals = [own + 100 * share + 1e-9 for own, share in zip(seen, shares, strict=True)]
    kept = both.sum(axis=1) / totals[0], both.sum(axis=0) / totals[1]
    ratios = both / np.sqrt(np.outer(*totals) * np.outer(*shares) + 1e-18)
    return EdgeModel(ratios, (kept[0].clip(0, 0.99), kept[1].clip(0, 0.99)))
