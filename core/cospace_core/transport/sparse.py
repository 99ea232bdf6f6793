"""Entropic transport on a short list of likely partners for each row."""

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.candidates import candidates
from cospace_core.numerics.index import mutual_nearest
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.transport.passes import exponentiate_listed, iterate_listed
from cospace_core.transport.problem import Marginals, Plan
from cospace_core.transport.scaling import scale

# A map learns as well from the best of this many rows as from the best of all.
_ROWS_COMPARED = 1500
_ROWS_A_BLOCK = 4096
_ENTRIES_A_PART, _MOST_PARTS = 1 << 17, 4
_LIGHT = 0.05


def likely_pairs(x: Array, y: Array, k: int, rough: bool = False) -> csr_array:
    """Each row's k nearest columns, and each column's k nearest rows.

    If `rough`, rows have length 1, and those of a large set meet only the nearest clusters.
    """
    if len(x) < len(y):
        return csr_array(likely_pairs(y, x, k, rough).T)
    if rough and len(y) > 1.5 * _ROWS_COMPARED:
        x, y = (np.asarray(rows, np.float32) for rows in (x, y))
        bonuses = np.zeros(len(x), np.float32), np.zeros(len(y), np.float32)
        forward, backward = candidates(x, y, bonuses, k, rough, _ROWS_COMPARED)
    else:
        forward, backward = mutual_nearest(x, y, k)
    return either_way(forward.indices, backward.indices)


def either_way(forward: Array, backward: Array) -> csr_array:
    """The pairs that a row (m, k) or a column (n, k) lists."""
    m, n = len(forward), len(backward)
    by_rows = _pattern(np.arange(m), forward, (m, n))
    return csr_array(by_rows + _pattern(np.arange(n), backward, (n, m)).T)


def _pattern(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    counts = np.zeros(shape[0] + 1, np.int32)
    counts[rows + 1] = columns.shape[1]
    entries = (
        np.ones(columns.size, bool),
        columns.astype(np.int32).ravel(),
        counts.cumsum(dtype=np.int32),
    )
    pattern = csr_array(entries, shape)
    pattern.sum_duplicates()
    return pattern


def pair_costs(x: Array, y: Array, pairs: csr_array) -> csr_array:
    """The squared distance of each listed pair, from differences, so that small ones are exact."""
    x, y = np.ascontiguousarray(x, y.dtype), np.ascontiguousarray(y)
    costs = np.empty(pairs.nnz, np.float32)
    pointers, columns = pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32, copy=False)
    parallel_map(
        lambda rows: _squared_distances(x[rows], y, pointers[rows.start :], columns, costs),
        blocks(len(x), _ROWS_A_BLOCK),
    )
    return with_values(pairs, costs)


def with_values(pairs: csr_array, values: Array) -> csr_array:
    return csr_array((values, pairs.indices, pairs.indptr), pairs.shape)


def pruned(plan: csr_array) -> csr_array:
    """The plan at mass 1 and in float32, without the entries too light to be worth a product."""
    heavy = np.flatnonzero(plan.data >= _LIGHT * plan.data.mean())
    entries = plan.data[heavy]
    entries = (entries / entries.sum()).astype(np.float32)
    return csr_array((entries, plan.indices[heavy], heavy.searchsorted(plan.indptr)), plan.shape)


def per_entry(pairs: csr_array, row_values: Array) -> Array:
    return np.repeat(row_values, np.diff(pairs.indptr))


@kernel
def _squared_distances(x: Array, y: Array, pointers: Array, columns: Array, costs: Array) -> None:
    for i in range(len(x)):
        for entry in range(pointers[i], pointers[i + 1]):
            row, other, total = x[i], y[columns[entry]], np.float32(0)
            for axis in range(len(row)):
                total += (row[axis] - other[axis]) ** 2
            costs[entry] = total


class _SparseGibbs:
    def __init__(self, scores: csr_array, a: Array) -> None:
        self._scores, self._masses = scores.data, a
        self._pointers = scores.indptr.astype(np.int64)
        self._columns = scores.indices.astype(np.int32, copy=False)
        self.values = np.empty(scores.nnz, np.float32)
        # Each part sums into columns of its own, so there must be few.
        parts = int(np.clip(scores.nnz // _ENTRIES_A_PART, 1, _MOST_PARTS))
        self._parts = blocks(len(a), -(-len(a) // parts))

    def _pattern(self, rows: slice) -> tuple[Array, Array, Array]:
        return self._pointers[rows.start : rows.stop + 1], self._columns, self.values

    def rebuild(self, log_v: Array) -> Array:
        def build(rows: slice) -> Array:
            return exponentiate_listed(*self._pattern(rows), self._scores, log_v)

        return np.concatenate(parallel_map(build, self._parts))

    def iterate(self, v: Array) -> tuple[Array, Array]:
        u = np.empty(len(self._masses))
        first, *rest = parallel_map(
            lambda rows: iterate_listed(*self._pattern(rows), self._masses[rows], v, u[rows]),
            self._parts,
        )
        return u, sum(rest, first)


def sparse_sinkhorn(
    costs: csr_array,
    marginals: Marginals,
    epsilon: float,
    potential: Array | None = None,
    tol: float = 1e-3,
    iterations: int = 100,
) -> Plan[csr_array]:
    """`sinkhorn` where only the listed pairs may carry mass. They may not suffice: see `error`."""
    a, b = marginals.with_slack
    scores = with_values(costs, costs.data / np.float32(-epsilon))
    scores = _add_slack(scores, len(a), len(b)) if marginals.partial else scores
    gibbs = _SparseGibbs(scores, a)
    log_v = np.zeros(len(b)) if potential is None else potential / epsilon
    scaling = scale(gibbs, a, b, log_v, tol, iterations)
    plan = with_values(scores, per_entry(scores, scaling.u))
    plan.data *= gibbs.values
    plan.data *= scaling.v[plan.indices]
    if marginals.partial:
        plan = plan[: costs.shape[0], : costs.shape[1]]
    return Plan(
        plan, scaling.log_u * epsilon, scaling.log_v * epsilon, scaling.error, scaling.iterations
    )


def _add_slack(scores: csr_array, rows: int, columns: int) -> csr_array:
    def free(*shape: int) -> csr_array:
        pattern = csr_array(np.ones(shape, np.float32))
        return with_values(pattern, np.zeros_like(pattern.data))

    m, n = scores.shape
    upper = hstack([scores, free(m, columns - n)], format="csr")
    lower = hstack(
        [free(rows - m, n), csr_array((rows - m, columns - n), dtype=np.float32)], format="csr"
    )
    return csr_array(vstack([upper, lower], format="csr"))
