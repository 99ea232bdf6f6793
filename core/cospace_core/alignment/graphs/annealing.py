"""Graduated assignment (Gold and Rangarajan 1996): entropic Gromov-Wasserstein, annealed.

For adjacency matrices A (n, n) and B (m, m), a soft matching P (n, m) starts uniform and follows

    P <- 0.3 P + 0.7 Sinkhorn(exp(beta (A P B' + A' P B) + U)),

while beta rises. U holds what is known of pairs of nodes apart from their edges.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.parallel import blocks, parallel_map

# Below the first, P stays nearly uniform on every graph tried; by the second it has frozen.
_BETAS = (6.0, 60.0)
_KEPT = 0.3
_SINKHORN_ITERATIONS = 3
# With more than this share of all possible edges, dense products are the faster.
_DENSE_SHARE = 0.1
_STRIP = 32


def normalised(adjacency: csr_array, power: float) -> csr_array:
    """Roots of the weights, each end divided by its degree to this power, at a mean square of 1
    for each row. A high power stops hubs from drawing everything to themselves."""
    roots = adjacency.copy()
    roots.data = np.sign(roots.data) * np.sqrt(np.abs(roots.data))
    degrees = abs(roots).sum(axis=0) + abs(roots).sum(axis=1)
    scales = diags_array(degrees.clip(1e-12) ** -power)
    scaled = csr_array(scales @ roots @ scales)
    scaled.data /= np.sqrt((scaled.data**2).sum() / scaled.shape[0]) or 1
    return scaled.astype(np.float32)


def anneal(
    first: csr_array,
    second: csr_array,
    directed: bool,
    unary: Array,
    steps: int,
    frozen: float,
    tick: Callable[[], None],
) -> Array:
    """P (n, m), for `normalised` matrices. Rows or columns, whichever are fewer, sum to 1.

    It stops early once their largest entries average `frozen`.
    """
    pairs = [(first, second)] + [(first.T.tocsr(), second.T.tocsr())] * directed
    gradient = _gradient(pairs)
    plan: Array = np.zeros_like(unary)
    prices, betas = np.zeros(unary.shape[1], np.float32), np.geomspace(*_BETAS, steps).tolist()
    for step, beta in enumerate([0.0, *betas]):
        tick()
        scores = gradient(plan) if step else plan.copy()
        scores *= 2 * beta / len(pairs)
        scores += unary
        kept = _KEPT if step else 0.0
        plan *= kept
        plan += _sinkhorn(scores, prices, 1 - kept)
        if step % 2 and plan.max(axis=1).sum() > frozen * min(plan.shape):
            break
    return plan


def _sinkhorn(scores: Array, prices: Array, mass: float) -> Array:
    """Overwrites `scores` with the plan, and `prices` with the columns' new log scalings.

    The larger side's nodes share the mass evenly, which lets any of them take a part.
    """
    scores += prices
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(np.maximum(scores, -40, out=scores), out=scores)
    count, width = scores.shape
    columns: Array = np.ones(width, np.float32)
    for _ in range(_SINKHORN_ITERATIONS):
        rows = min(1, width / count) / (scores @ columns)
        columns = min(1, count / width) / (rows @ scores)
    prices += np.log(columns)
    scores *= mass * rows[:, None]
    scores *= columns
    return scores


def _gradient(pairs: list[tuple[csr_array, csr_array]]) -> Callable[[Array], Array]:
    """P -> the sum of A P B' over the pairs."""
    if pairs[0][0].nnz > _DENSE_SHARE * pairs[0][0].shape[0] ** 2:
        full = [(first.toarray(), second.toarray().T) for first, second in pairs]
        return lambda plan: np.asarray(sum(first @ plan @ second for first, second in full))
    parts = [
        [(it.indptr.astype(np.int64), it.indices.astype(np.uint32), it.data) for it in pair]
        for pair in pairs
    ]

    def gradient(plan: Array) -> Array:
        total = np.zeros_like(plan)

        def add(rows: slice) -> None:
            for first, second in parts:
                _add_product(first, plan, second, rows.start, total[rows])

        parallel_map(add, blocks(len(plan), 8 * _STRIP))
        return total

    return gradient


@kernel
def _add_product(
    first: tuple[Array, ...], plan: Array, second: tuple[Array, ...], offset: int, total: Array
) -> None:
    """Adds rows of A P B', from `offset` on. A strip of A P is transposed within the cache."""
    (starts, ends, weights), (other_starts, other_ends, other_weights) = first, second
    width = plan.shape[1]
    row, sums = np.empty(width, np.float32), np.empty(_STRIP, np.float32)
    strip = np.zeros((width, _STRIP), np.float32)
    for top in range(0, len(total), _STRIP):
        height = min(_STRIP, len(total) - top)
        for r in range(height):
            row[:] = 0
            for edge in range(starts[offset + top + r], starts[offset + top + r + 1]):
                weight, added = weights[edge], plan[ends[edge]]
                for j in range(width):
                    row[j] += weight * added[j]
            for j in range(width):
                strip[j, r] = row[j]
        for j in range(width):
            for r in range(_STRIP):
                sums[r] = 0
            for edge in range(other_starts[j], other_starts[j + 1]):
                weight, end = other_weights[edge], other_ends[edge]
                for r in range(_STRIP):
                    sums[r] += weight * strip[end, r]
            for r in range(height):
                total[top + r, j] += sums[r]
