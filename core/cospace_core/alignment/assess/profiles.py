"""A second opinion on matched pairs, in which the fitted map has no part.

A map with many free parameters pulls mere neighbours together until they look like one item. But
two rows that are one item also resemble the same other rows, each in its own side's coordinates.
A row's profile holds its similarities to the matched rows of its side: a relative representation
(Moschella et al., ICLR 2023), with the row's own pair left out.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy.linalg import solve

from cospace_core.numerics.arrays import Array, thinned, unit_rows
from cospace_core.numerics.neighbors import squared_distances
from cospace_core.numerics.parallel import parallel_map

# Given a side and some row numbers, those rows as they were before the map.
Inputs: TypeAlias = Callable[[int, Array], Array]

REFERENCES = 1000
_COVARIANCE_ROWS = 2000
# Whitening stops at this share of the typical variance, below which axes are mostly noise.
_RIDGE = 0.25


def profile_distances(inputs: Inputs, pairs: Array, rivals: Sequence[Array]) -> list[Array]:
    """Squared distances between profiles: within `pairs` (p, 2), and to each side's `rivals`.

    `rivals[0]` (p, k) holds target rows for each pair's source row, and `rivals[1]` the reverse.
    The first pairs are the references. The results are (p,), (p, k) and (p, k).
    """

    def of_side(side: int) -> tuple[Array, Array]:
        wanted = np.column_stack([pairs[:, side], rivals[1 - side]])
        rows, places = np.unique(wanted, return_inverse=True)
        places = places.reshape(wanted.shape)
        return profiles(inputs(side, rows), places[:REFERENCES, 0]), places

    (x, in_x), (y, in_y) = parallel_map(of_side, (0, 1))
    forward = squared_distances(x[in_x[:, 0]], y, in_y)
    return [forward[:, 0], forward[:, 1:], squared_distances(y[in_y[:, 0]], x, in_x[:, 1:])]


def profiles(rows: Array, references: Array) -> Array:
    """Unit rows (n, r) of whitened cosines between `rows` (n, d) and the r `references`."""
    rows = unit_rows(rows.astype(np.float32, copy=False))
    rows = unit_rows(rows - rows.mean(axis=0))
    some = thinned(rows, _COVARIANCE_ROWS)
    gram = some.T @ some
    gram[np.diag_indices_from(gram)] += _RIDGE * np.vdot(gram, gram) / max(gram.trace(), 1) + 1e-2
    duals = solve(gram, rows[references].T, assume_a="pos", check_finite=False)
    duals /= np.sqrt(np.einsum("ij,ji->i", rows[references], duals) + 1e-20)
    cosines = rows @ duals
    cosines[references, np.arange(len(references))] = 0
    return unit_rows(cosines)
