"""POT's Sinkhorn, from the points to the plan."""

from collections.abc import Callable

import numpy as np
import ot

REQUIREMENTS = ["pot", "ott-jax"]


def prepare(
    x: np.ndarray, y: np.ndarray, epsilon: float, tol: float, mode: str
) -> Callable[[], dict[str, np.ndarray]]:
    x, y = x.astype(mode), y.astype(mode)
    even = np.full(len(x), 1 / len(x), mode)
    # POT stops on the L2 error, which is at least the L1 error over the root of the count.
    threshold = tol / np.sqrt(len(x))

    def solve() -> dict[str, np.ndarray]:
        plan = ot.sinkhorn(even, even, ot.dist(x, y), epsilon, numItermax=5000, stopThr=threshold)
        return {"plan": plan}

    return solve
