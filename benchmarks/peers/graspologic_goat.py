"""graspologic's graph matching with optimal transport (GOAT), on two adjacency matrices."""

from collections.abc import Callable

import numpy as np
from graspologic.match import graph_match

REQUIREMENTS = ["graspologic"]


def prepare(first: np.ndarray, second: np.ndarray) -> Callable[[], dict[str, np.ndarray]]:
    def match() -> dict[str, np.ndarray]:
        found = graph_match(first, second, transport=True, rng=0)
        return {"match": found.indices_B[np.argsort(found.indices_A)]}

    return match
