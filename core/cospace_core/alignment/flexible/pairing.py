"""How two sets in one space lie to each other, and where each row should move."""

import numpy as np
from scipy.sparse import csr_array

from cospace_core.alignment.spacing import NEIGHBORS
from cospace_core.numerics.arrays import Array, Matrix, neighbor_matrix
from cospace_core.numerics.index import mutual_nearest
from cospace_core.numerics.neighbors import nearest
from cospace_core.transport.dense import sinkhorn
from cospace_core.transport.problem import Marginals

# A rough plan is enough, since the next round starts from its result.
_ITERATIONS = 30
# Aligned sets whose means lie this share of the spread apart differ in make-up.
_UNEQUAL = 0.3


def mutual_neighbors(x: Array, y: Array, k: int) -> Matrix:
    """1 where each row is among the other's k nearest (Haghverdi et al., Nat. Biotechnol. 2018)."""
    forward, backward = mutual_nearest(x, y, k)
    of_x, of_y = neighbor_matrix(forward.indices, len(y)), neighbor_matrix(backward.indices, len(x))
    return csr_array(of_x.multiply(of_y.T))


def offsets(x: Array, y: Array) -> Array:
    """From x to y, for each pair of mutual neighbours."""
    rows, columns = mutual_neighbors(x, y, NEIGHBORS).nonzero()
    return np.asarray(y[columns] - x[rows])


def make_up_line(x: Array, y: Array) -> Array | None:
    """The unit vector from one mean to the other, if two aligned sets differ in make-up.

    A move along it could lay one kind of row over another.
    """
    gap = y.mean(axis=0) - x.mean(axis=0)
    apart = gap @ gap > _UNEQUAL**2 * max(side.var(axis=0).sum() for side in (x, y))
    return gap / np.linalg.norm(gap) if apart else None


def transport_plan(x: Array, y: Array, k: int) -> Matrix:
    """The entropic plan that spreads a row over about k others. It moves every row."""
    squares = -nearest(x, y, k + 1).scores
    epsilon = max(np.median(squares[:, -1] - squares[:, 0]) / 2, 1e-4 * y.var(axis=0).sum())
    evenly = Marginals(np.full(len(x), 1 / len(x)), np.full(len(y), 1 / len(y)))
    return sinkhorn(x, y, evenly, float(epsilon), iterations=_ITERATIONS).mass


def pulls(x: Array, y: Array, pairing: Matrix) -> tuple[Array, Array]:
    """Each row of x's move (m, d), and its weight (m,), with a mean of 1.

    A row of y pulls by its offset from the mean of its partners. Pulling towards y itself would
    shrink x under a soft pairing.
    """
    of_rows, of_columns = (np.maximum(pairing.sum(axis=axis), 1e-30) for axis in (1, 0))
    excess = y - (pairing.T @ x) / of_columns[:, None]
    return (pairing @ excess) / of_rows[:, None], of_rows / of_rows.mean()
