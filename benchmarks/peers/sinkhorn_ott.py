"""OTT-JAX's Sinkhorn, compiled beforehand, in kernel or log mode with adaptive momentum."""

from collections.abc import Callable

import jax
import numpy as np
from ott.geometry.pointcloud import PointCloud
from ott.solvers import linear
from ott.solvers.linear.acceleration import Momentum

REQUIREMENTS = ["pot", "ott-jax"]


def prepare(
    x: np.ndarray, y: np.ndarray, epsilon: float, tol: float, mode: str
) -> Callable[[], dict[str, np.ndarray]]:
    @jax.jit
    def plan(x: jax.Array, y: jax.Array) -> jax.Array:
        momentum = Momentum(start=20)
        options = {"lse_mode": mode == "log", "momentum": momentum, "max_iterations": 5000}
        return linear.solve(PointCloud(x, y, epsilon=epsilon), threshold=tol, **options).matrix

    points = jax.numpy.asarray(x), jax.numpy.asarray(y)
    plan(*points).block_until_ready()
    return lambda: {"plan": np.asarray(plan(*points))}
