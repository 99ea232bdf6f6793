"""What a transport problem asks for, and what comes back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from cospace_core.numerics.arrays import Array, Matrix

Mass_co = TypeVar("Mass_co", bound=Matrix, covariant=True)

# The largest matrix of all pairs that an alignment builds.
DENSE_ENTRIES = 2048 * 2048
_FORBIDDEN = 1e4


@dataclass(frozen=True)
class Marginals:
    """Positive weights that each sum to 1, and the share of each side that has a counterpart.

    A plan has mass 1, and a row carries at most its weight over its side's share. What a row
    does not carry goes to a slack column, free of cost, and likewise for columns; that makes
    partial transport an ordinary balanced problem, one row and one column larger.
    """

    a: Array
    b: Array
    shares: tuple[float, float] = (1.0, 1.0)

    def subset(self, rows: Array, columns: Array) -> "Marginals":
        a, b = self.a[rows], self.b[columns]
        return Marginals(a / a.sum(), b / b.sum(), self.shares)

    @property
    def partial(self) -> bool:
        return min(self.shares) < 1

    @property
    def limits(self) -> tuple[Array, Array]:
        return self.a / self.shares[0], self.b / self.shares[1]

    @cached_property
    def with_slack(self) -> tuple[Array, Array]:
        rows, columns = self.limits
        spare_rows, spare_columns = ([1 / share - 1] if share < 1 else [] for share in self.shares)
        return np.append(rows, spare_columns), np.append(columns, spare_rows)


@dataclass(frozen=True)
class Plan(Generic[Mass_co]):
    """The potentials are the dual variables, slack included, in the cost's units.

    The columns' `potential` warm-starts the next plan.
    """

    mass: Mass_co
    row_potential: Array
    potential: Array
    error: float
    iterations: int


def lift(x: Array, y: Array, marginals: Marginals) -> tuple[Array, Array]:
    """Float32 rows whose products are minus the squared distances, slack included.

    x and y may be stacks of sets.
    """
    (m, size), n = x.shape[-2:], y.shape[-2]
    a, b = marginals.with_slack
    left = np.zeros((*x.shape[:-2], len(a), size + 3), np.float32)
    right = np.zeros((*y.shape[:-2], len(b), size + 3), np.float32)
    left[..., :m, :size], right[..., :n, :size] = 2 * x, y
    left[..., :m, size], right[..., :n, size] = -np.einsum("...i,...i", x, x), 1
    left[..., :m, size + 1], right[..., :n, size + 1] = 1, -np.einsum("...i,...i", y, y)
    left[..., m:, size + 2], right[..., n:, size + 2] = _FORBIDDEN, -_FORBIDDEN
    return left, right
