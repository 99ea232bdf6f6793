"""Rotations that lay one set's third moments over the other's.

Once the moments are summed, a round costs nothing per row, and it sees every row where transport
sees a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.moments import paired_axes
from cospace_core.numerics.arrays import Array, padded, unit_rows
from cospace_core.numerics.parallel import blocks, parallel_map

# Leading axes agree best between two models, so they count for a little more.
_EMPHASIS = 0.2
# One set's leading axes spill over into the other's next few, so the other side has these too.
_SPARE_AXES = 4
_SAME_FROM = 0.9
# A whole step can overshoot threefold, and so leave even the right answer.
_STEP = 0.7


@dataclass(frozen=True)
class Stage:
    """So many rounds on so many axes, after which the best `kept` rotations go on."""

    axes: int
    rounds: int
    kept: int


@dataclass(frozen=True)
class Turns:
    """A stack of rotations, and how well each makes the moments agree: 1 is entirely."""

    matrices: Array
    agreements: Array

    def best(self, count: int) -> "Turns":
        """The best that differ from each other, best first."""
        flat = unit_rows(self.matrices.reshape(len(self.matrices), -1))
        alike = flat @ flat.T >= _SAME_FROM
        kept: list[int] = []
        for index in np.argsort(-self.agreements).tolist():
            if len(kept) < count and not alike[index, kept].any():
                kept.append(index)
        return Turns(self.matrices[kept], self.agreements[kept])

    def __add__(self, other: "Turns") -> "Turns":
        return Turns(
            np.concatenate([self.matrices, other.matrices]),
            np.concatenate([self.agreements, other.agreements]),
        )


def third_moments(points: Array, weights: Array) -> Array:
    """The mean of x_i x_j x_k over the rows' directions, scaled to a sum of squares of 1."""
    weights = weights.astype(np.float32)
    centred = points - weights @ points
    rows = unit_rows(centred * (weights @ centred**2) ** _EMPHASIS)
    rows -= weights @ rows

    def of_block(block: slice) -> Array:
        columns = np.ascontiguousarray(rows[block].T)
        sums = np.empty((len(columns),) * 3, np.float32)
        for i, column in enumerate(columns * weights[block]):
            face = (columns[i:] * column) @ columns[i:].T
            sums[i, i:, i:] = sums[i:, i, i:] = sums[i:, i:, i] = face
        return sums

    moments = np.sum(parallel_map(of_block, blocks(len(rows), 2048)), axis=0)
    return np.asarray(moments / max(np.linalg.norm(moments), 1e-30))


def climb(first: Array, second: Array, guesses: Array, stages: Sequence[Stage]) -> Turns:
    """Improve a stack of guesses on ever more axes. The last stage always has them all."""
    size = len(first)
    turns = Turns(guesses, np.zeros(len(guesses)))
    for stage in [*(stage for stage in stages[:-1] if stage.axes < size), stages[-1]]:
        rows, columns = min(stage.axes, size), min(stage.axes + _SPARE_AXES, size)
        own, other = first[:rows, :rows, :rows].copy(), second[:columns, :columns, :columns].copy()
        matrices = padded(turns.matrices, (len(turns.matrices), rows, columns))
        # The first step is whole, since the new axes have nothing to overshoot.
        for step in [1.0] + [_STEP] * (stage.rounds - 1):
            matrices += step * (_nearest_turns(_pull(own, other, matrices)) - matrices)
        matrices = _nearest_turns(matrices)
        agreements = np.einsum("bij,bij->b", _pull(own, other, matrices), matrices)
        turns = Turns(matrices, agreements).best(stage.kept)
    return turns


def _nearest_turns(matrices: Array) -> Array:
    left, _, right = paired_axes(matrices)
    return np.asarray(left @ right)


def _pull(first: Array, second: Array, matrices: Array) -> Array:
    """The gradient of the agreement: the mean of x y' (x W y)^2 over all pairs of rows."""
    count, rows, columns = matrices.shape
    once = (first.reshape(-1, rows) @ matrices).reshape(count, rows, rows, columns)
    twice = matrices.mT[:, None] @ once
    return np.asarray(twice.reshape(count, rows, -1) @ second.reshape(columns, -1).T)
