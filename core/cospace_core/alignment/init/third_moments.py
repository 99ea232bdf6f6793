"""Orthogonal maps W that maximise `<S(W, W, W), T>`, for two sets' third-moment tensors S and T.

Once the tensors are summed, a step costs nothing per row, and it sees every row where transport
sees a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cospace_core.numerics.arrays import Array, padded, unit_rows

# One set's leading axes spill over into the other's next few, so the other side has these too.
_SPARE_AXES = 4
# Maps whose entries have this cosine are the same one.
SAME_FROM = 0.9
# A whole step can overshoot threefold, and so leave even the right answer.
_STEP = 0.7
# Cubics a s + b s^3 that in turn take any singular value s from 0.004 to 1 to within 0.1% of 1.
# Each is the closest to 1 over the range that the one before leaves.
_POLAR = (
    (5.13252, -5.11199), (2.54321, -0.64233), (2.46268, -0.63173), (2.28776, -0.60852),
    (1.98887, -0.56819), (1.67022, -0.52410), (1.51916, -0.50273), (1.50024, -0.50003),
)  # fmt: skip


class Stage(NamedTuple):
    """So many steps on so many axes, after which the best `kept` maps go on."""

    axes: int
    steps: int
    kept: int


@dataclass(frozen=True)
class Population:
    """A stack of maps (k, p, q), and how well each makes the tensors agree: 1 is entirely."""

    matrices: Array
    fitness: Array

    def best(self, count: int) -> "Population":
        """The best that differ from each other, best first."""
        flat = unit_rows(self.matrices.reshape(len(self.matrices), -1))
        alike, open_, kept = flat @ flat.T >= SAME_FROM, np.ones(len(flat), bool), list[int]()
        for index in np.argsort(-self.fitness).tolist():
            if open_[index] and len(kept) < count:
                kept.append(index)
                open_ &= ~alike[index]
        return Population(self.matrices[kept], self.fitness[kept])

    def __add__(self, other: "Population") -> "Population":
        return Population(
            np.concatenate([self.matrices, other.matrices]),
            np.concatenate([self.fitness, other.fitness]),
        )


def ascend(first: Array, second: Array, guesses: Array, stages: Sequence[Stage]) -> Population:
    """Frank-Wolfe ascent from a stack of guesses, on ever more axes. The last stage has all."""
    size = len(first)
    population = Population(guesses, np.zeros(len(guesses)))
    for stage in [*(stage for stage in stages[:-1] if stage.axes < size), stages[-1]]:
        rows, columns = min(stage.axes, size), min(stage.axes + _SPARE_AXES, size)
        own, other = first[:rows, :rows, :rows].copy(), second[:columns, :columns, :columns].copy()
        matrices = padded(population.matrices, (len(population.matrices), rows, columns))
        # The first step is whole, since the new axes have nothing to overshoot.
        for step in [1.0] + [_STEP] * (stage.steps - 1):
            matrices += step * (_polar(_gradient(own, other, matrices)) - matrices)
        matrices = _polar(matrices)
        fitness = np.einsum("bij,bij->b", _gradient(own, other, matrices), matrices)
        population = Population(matrices, fitness).best(stage.kept)
    return population


def _polar(matrices: Array) -> Array:
    """The nearest orthogonal maps, by Newton-Schulz steps, which beat an SVD on small matrices."""
    size = np.sqrt(np.einsum("bij,bij->b", matrices, matrices))[:, None, None]
    matrices = matrices / np.maximum(size, np.float32(1e-30))
    for linear, cubic in _POLAR:
        gram = matrices @ np.ascontiguousarray(matrices.mT)
        gram *= cubic
        np.einsum("bii->bi", gram)[...] += linear
        matrices = gram @ matrices
    return np.asarray(matrices)


def _gradient(first: Array, second: Array, matrices: Array) -> Array:
    """`E[x y' (x W y)^2]` over all pairs of rows, for each W (p, q) of the stack."""
    count, rows, columns = matrices.shape
    once = (first.reshape(-1, rows) @ matrices).reshape(count, rows, rows, columns)
    twice = matrices.mT[:, None] @ once
    gradients: Array = twice.reshape(count * rows, -1) @ second.reshape(columns, -1).T
    return gradients.reshape(matrices.shape)
