"""The quadratic assignment problem, by simulated annealing over swaps."""

import numpy as np

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.jit import kernel

# The right answer is a narrow well, so many short runs find it sooner than one long run.
_RUNS = 15
_STEPS_A_PAIR = 7
_HOT, _COLD = 1.75, 0.6


def match_graphs(first: Array, second: Array, rng: np.random.Generator) -> Array:
    """An order p that makes `sum(first * second[p][:, p])` large.

    Both matrices are symmetric, with zero diagonals and entries of variance about 1.
    """
    size = len(first)
    steps = _STEPS_A_PAIR * size**2
    swaps = rng.integers(0, size, (steps, 2), np.uint16)
    temperatures = np.sqrt(size) * np.geomspace(_HOT, _COLD, steps)
    tolerated = (-temperatures * rng.standard_exponential(steps)).astype(np.float32)
    best, best_order = -np.inf, np.arange(size)
    for _ in range(_RUNS):
        order = rng.permutation(size)
        reordered = np.ascontiguousarray(second[order][:, order])
        _anneal(first, reordered, order, swaps, tolerated)
        if (agreement := float(np.vdot(first, reordered))) > best:
            best, best_order = agreement, order
    return best_order


@kernel
def _anneal(first: Array, second: Array, order: Array, swaps: Array, tolerated: Array) -> None:
    for step in range(len(swaps)):
        i, j = swaps[step, 0], swaps[step, 1]
        gain = np.float32(0)
        for other in range(len(first)):
            gain += (first[i, other] - first[j, other]) * (second[j, other] - second[i, other])
        if 2 * gain + 4 * first[i, j] * second[i, j] > tolerated[step]:
            for other in range(len(first)):
                second[i, other], second[j, other] = second[j, other], second[i, other]
            for other in range(len(first)):
                second[other, i], second[other, j] = second[other, j], second[other, i]
            order[i], order[j] = order[j], order[i]
