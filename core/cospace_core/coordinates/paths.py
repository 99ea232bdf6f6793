"""Shortest paths, which turn a graph into dissimilarities."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from cospace_core.model.maps import Dissimilarities
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.parallel import blocks, parallel_map


def path_lengths(
    edges: csr_array, training_rows: Array, cap: float | None
) -> tuple[Array, Dissimilarities]:
    """Every node's distance to the training nodes, and the rule that capped them."""
    hops = bool((edges.data == 1).all())
    lengths = np.empty((edges.shape[0], len(training_rows)), np.float32 if hops else np.float64)
    both_ways = csr_array(edges + edges.T)

    def search(block: slice) -> float:
        sources = training_rows[block].astype(np.int64)
        if hops:
            found: Array = np.full((len(sources), edges.shape[0]), np.inf, np.float32)
            _count_hops(both_ways.indptr.astype(np.int64), neighbours, sources, found)
        else:
            found = dijkstra(edges, directed=False, indices=sources, limit=cap or np.inf)
        lengths[:, block] = found.T
        return float(found.max(where=np.isfinite(found), initial=0))

    neighbours = both_ways.indices.astype(np.int32)
    farthest = max(parallel_map(search, blocks(len(training_rows), 64)))
    # The paper's rule: more than 4 hops count as 6. Without a cap, one edge past the farthest.
    beyond = 1.5 * cap if cap else farthest + (float(np.median(edges.data)) or 1.0)
    rule = Dissimilarities(training_rows, cap or beyond, beyond)
    for block in blocks(len(lengths), 256):
        lengths[block] = rule.measure(lengths[block])
    return lengths, rule


@kernel
def _count_hops(starts: Array, neighbours: Array, sources: Array, hops: Array) -> None:
    """Breadth-first search; scipy's takes the general route, with a heap, and is far slower."""
    queue = np.empty(hops.shape[1], np.int32)
    for search in range(len(sources)):
        found = hops[search]
        found[sources[search]] = 0
        queue[0] = sources[search]
        head, tail = 0, 1
        while head < tail < len(queue):
            node = queue[head]
            head += 1
            for neighbour in neighbours[starts[node] : starts[node + 1]]:
                if found[neighbour] == np.inf:
                    found[neighbour] = found[node] + 1
                    queue[tail] = neighbour
                    tail += 1
