"""The probability that a row's match is the same item."""

import numpy as np

from cospace_core.model.matching import BestMatches
from cospace_core.numerics.arrays import Array


def match_probabilities(forward: BestMatches, backward: BestMatches) -> list[Array]:
    return [
        1 - np.minimum(it.distance / (it.distances[:, -1] + 1e-30), 1) for it in (forward, backward)
    ]
