"""What the search works on: two weighted sets, and a map of one onto the other."""

from dataclasses import dataclass, replace

import numpy as np

from cospace_core.numerics.arrays import Array, padded, squared_lengths, taken
from cospace_core.numerics.products import projected
from cospace_core.transport.problem import Marginals

# Added to the log of a mirror image's cost, so that a rotation wins a tie.
_MIRROR_PENALTY = 0.02


@dataclass(frozen=True)
class Constraints:
    """What the user has settled. `factor` is the source's fixed size over the target's."""

    shares: tuple[float, float] = (1.0, 1.0)
    factor: float | None = None
    allow_reflection: bool = True
    shared_features: bool = False


@dataclass(frozen=True)
class Problem:
    """x (m, p) is to be laid over y (n, q). Both are centred, at a mean squared length near 1.

    `anchors` are known pairs in the same axes, (k, p) and (k, q). If `oriented`, a map with a
    negative determinant mirrors the input. If `spherical`, rows have length 1.
    """

    x: Array
    y: Array
    marginals: Marginals
    anchors: tuple[Array, Array]
    constraints: Constraints
    oriented: bool
    spherical: bool

    @property
    def axes(self) -> tuple[int, int]:
        return self.x.shape[1], self.y.shape[1]

    def subset(self, rows: Array, columns: Array) -> "Problem":
        marginals = self.marginals.subset(rows, columns)
        return replace(self, x=taken(self.x, rows), y=taken(self.y, columns), marginals=marginals)

    def batch(self, count: int, rng: np.random.Generator) -> "Problem":
        return self.subset(*(rng.permutation(len(side))[:count] for side in (self.x, self.y)))


@dataclass(frozen=True, eq=False)
class Estimate:
    """`x @ matrix + shift` lies on y. `matrix` (p, q) is a multiple of an orthogonal map.

    `cost` is that of its last coupling, and `cross` (p, q) that coupling's cross-moment. On the
    sphere, `metric` (q, q) weighs each direction of y by how well it has correlated so far.
    Matching by what is already known draws the rest in several times faster than equal weights.
    """

    matrix: Array
    shift: Array
    initializer: str = "given"
    cost: float = np.inf
    metric: Array | None = None
    cross: Array | None = None

    def move(self, x: Array) -> Array:
        return np.asarray(x @ self.matrix + self.shift)

    def overlay(self, problem: Problem) -> tuple[Array, Array]:
        """Both sets, (m, q) and (n, q), as the next coupling should compare them."""
        if self.metric is None:
            return self.move(problem.x), problem.y
        moved = projected(problem.x, self.matrix @ self.metric, self.shift @ self.metric, True)
        return moved, projected(problem.y, self.metric, None, True)

    def resized(self, axes: tuple[int, int]) -> "Estimate":
        """The same map on fewer axes, or on more, of which it knows nothing yet."""
        metric = None if self.metric is None else padded(self.metric, (axes[1], axes[1]))
        shift = padded(self.shift, axes[1:])
        return Estimate(padded(self.matrix, axes), shift, self.initializer, self.cost, metric)

    def residuals(self, x: Array, y: Array) -> Array:
        """The squared distance from each moved row of x to the same row of y."""
        return squared_lengths(self.move(x) - y)

    def mirrors(self, problem: Problem) -> bool:
        return problem.oriented and bool(np.linalg.slogdet(self.matrix).sign < 0)

    def penalty(self, problem: Problem) -> float:
        return _MIRROR_PENALTY * self.mirrors(problem)
