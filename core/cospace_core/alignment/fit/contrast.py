"""Tells a row's partner from its near misses, where rows have partners of their own.

CCA weighs a direction by how well it correlates over all rows, which favours broad topics. What
decides a translation is what sets a word apart from its neighbours. So a few gradient steps raise
the cosine of each pair over the mean cosine of its rows' other candidates.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from cospace_core.numerics.arrays import Array, participation_ratio
from cospace_core.numerics.parallel import parallel_map
from cospace_core.numerics.products import mixed, projected

# More steps begin to fit the pairs' own noise.
_STEPS = 2
_RATE_A_DIRECTION = 1.0
_NEAR_MISS = 0.6


def sharpen(x: Array, y: Array, plan: csr_array, candidates: csr_array) -> list[Array]:
    """A square matrix for each side's unit rows, near the identity. `plan` has mass 1."""
    listed = candidates.astype(np.float32)
    by_row, by_column = (plan.sum(axis=k) / np.maximum(listed.sum(axis=k), 1) for k in (1, 0))
    misses = diags_array(by_row) @ listed + listed @ diags_array(by_column)
    signed = csr_array(plan - _NEAR_MISS / 2 * misses).astype(np.float32)
    sides, pulls = (x, y), (signed, csr_array(signed.T))
    # The gradient shrinks with the number of directions over which the rows spread.
    rate = _RATE_A_DIRECTION * participation_ratio(x, unbiased=True)
    matrices, moved = [np.eye(x.shape[1], dtype=np.float32)] * 2, list(sides)

    def stepped(side: int) -> Array:
        pull = mixed(pulls[side], moved[1 - side], slice(0, len(moved[side])))
        pull -= moved[side] * np.einsum("ij,ij->i", pull, moved[side])[:, None]
        return np.asarray(matrices[side] + rate * (sides[side].T @ pull))

    for step in range(_STEPS):
        if step:
            moved = [projected(sides[side], matrices[side], None, unit=True) for side in (0, 1)]
        matrices[:] = parallel_map(stepped, (0, 1))
    return matrices
