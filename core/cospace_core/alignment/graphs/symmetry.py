"""Nodes that no method could tell apart, by colour refinement (Weisfeiler and Leman 1968)."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.numerics.arrays import Array, Matrix

# Nodes that differ only farther away than this count as alike, which errs towards doubt.
_MOST_ROUNDS = 50


def look_alikes(adjacency: csr_array, attributes: Matrix | None, anchors: Array) -> Array:
    """For each node, how many nodes have the same surroundings, itself included.

    >>> path = csr_array(np.eye(5, k=1) + np.eye(5, k=-1))
    >>> look_alikes(path, None, np.array([], int)).tolist()
    [2, 2, 1, 2, 2]
    """
    size, rng = adjacency.shape[0], np.random.default_rng(0)
    marks = (
        np.zeros(size) if attributes is None else attributes @ rng.random((attributes.shape[1],))
    )
    colours = np.unique(marks.astype(np.float32), return_inverse=True)[1]
    colours[anchors] = size + np.arange(len(anchors))
    edges = adjacency.tocoo()
    kinds = np.unique(edges.data.astype(np.float32), return_inverse=True)[1]
    # Sums of random codes stand for multisets, and whole numbers add up the same in any order.
    codes = rng.integers(1 << 63, size=len(kinds), dtype=np.uint64)[kinds] | np.uint64(1)
    classes = 0
    for _ in range(_MOST_ROUNDS):
        sums, *others = rng.integers(1 << 63, size=(3, 2 * size + len(anchors)), dtype=np.uint64)[
            :, colours
        ]
        np.add.at(sums, edges.row, codes * others[0][edges.col])
        np.add.at(sums, edges.col, codes * others[1][edges.row])
        _, colours, counts = np.unique(sums, return_inverse=True, return_counts=True)
        if len(counts) in (classes, size):
            break
        classes = len(counts)
    return np.asarray(counts[colours])
