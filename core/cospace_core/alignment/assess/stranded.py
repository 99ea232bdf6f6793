"""Looks for a dense part of one set that the final map leaves beside its counterpart.

A search counts near copies once and sets distances against a typical spacing, so such a part
escapes it. Here each row is judged by the size of its own neighbourhood.
"""

import numpy as np

from cospace_core.alignment.assess.verdict import NEAR_SHARE
from cospace_core.alignment.spacing import distances_to, distinct_rows
from cospace_core.numerics.arrays import Array, thinned

_ROWS, _PROBES = 1000, 100
# A neighbourhood is the nearest twentieth of a row's own side, and at least this many rows.
_FEWEST_NEIGHBORS = 5
# It holds next to nothing of the other side, if under this share of what two samples would give.
_NEXT_TO_NOTHING = 0.2


def stranded_share(x: Array, y: Array) -> float:
    """The share of such rows in x (m, d) or in y (n, d), whichever is less.

    On one side alone they are a kind of row that the other lacks, which is no fault of the map.

    >>> x = np.random.default_rng(0).normal(size=(400, 2)) * np.repeat([[1], [0.001]], 200, 0)
    >>> stranded_share(x, x + 0.0001), stranded_share(x, x + 0.01)
    (0.0, 0.5)
    """
    x, y = (rows[distinct_rows(rows)] for rows in (thinned(x, _ROWS), thinned(y, _ROWS)))
    if min(len(x), len(y)) <= 2 * _FEWEST_NEIGHBORS:
        return 0.0

    def of_side(own: Array, other: Array) -> float:
        some, k = thinned(own, _PROBES), max(int(NEAR_SHARE * len(own)), _FEWEST_NEIGHBORS)
        few = int(np.ceil(_NEXT_TO_NOTHING * k * len(other) / len(own)))
        radii = distances_to(some, own, k + 1)[1][:, -1]
        return float(np.mean(distances_to(some, other, few)[1][:, -1] > radii))

    return min(of_side(x, y), of_side(y, x))
