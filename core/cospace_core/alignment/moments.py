"""All that a map needs to know about a coupling, and the best rotation under it."""

from dataclasses import dataclass, fields, replace

import numpy as np

from cospace_core.numerics.arrays import Array, Matrix, thinned, unit_rows
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.numerics.products import mixed

_ROWS_A_BLOCK = 1024
# Leading axes agree best between two models, so third moments weigh each by this power of its
# variance.
_LEADING_POWER = 0.2


@dataclass(frozen=True)
class Moments:
    """Sums over a coupling of 1, x (p,), y (q,), xx' (p, p), yy' (q, q) and xy' (p, q).

    Any leading axes are a stack of them.
    """

    mass: Array
    x: Array
    y: Array
    xx: Array
    yy: Array
    xy: Array

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    def stacked(self) -> "Moments":
        """These moments as a stack of one."""
        return Moments(*(getattr(self, field.name)[None] for field in fields(self)))

    def central(self) -> "Moments":
        """Means and covariances, under the coupling's own row and column sums."""
        mass = self.mass[..., None]
        x, y = self.x / mass, self.y / mass

        def covariance(products: Array, first: Array, second: Array) -> Array:
            return np.asarray(products / mass[..., None] - first[..., None] * second[..., None, :])

        xx, yy = covariance(self.xx, x, x), covariance(self.yy, y, y)
        return Moments(np.ones_like(self.mass), x, y, xx, yy, covariance(self.xy, x, y))

    def relative_cost(self, source: Array, target: Array | None = None) -> Array:
        """`2 E|xA - yB|^2 / (E|xA|^2 + E|yB|^2)` from central moments: 0 is exact, 2 is random.

        As a share of the matched rows' spread, it leaves a partial match no gain from shrinking.
        """
        target = np.eye(self.yy.shape[-1]) if target is None else target

        def trace(left: Array, covariance: Array, right: Array) -> Array:
            return np.asarray((left * (covariance @ right)).sum(axis=(-2, -1)))

        spreads = trace(source, self.xx, source) + trace(target, self.yy, target)
        return np.asarray(2 - 4 * trace(source, self.xy, target) / spreads.clip(1e-300)).clip(0, 4)

    def pulled(self) -> "Moments":
        """Central moments drawn towards the identity map, the more the worse the coupling fits."""
        own = (self.xx + self.yy) / 2
        spread = np.maximum(np.einsum("...ii", own), 1e-30)
        fit = np.linalg.norm(self.xy, "nuc", axis=(-2, -1)) / spread
        return replace(
            self, xy=self.xy + np.clip(20 * (1 - fit) ** 2, 1e-3, 5)[..., None, None] * own
        )


def plan_moments(x: Array, y: Array, plan: Matrix, most: int | None = None) -> Moments:
    """The moments of a plan between x and y, or of a stack of dense plans.

    With `most`, xx' and yy' come from so many rows, which is enough where only their traces count.
    """
    rows, columns = plan @ np.ones(len(y), plan.dtype), np.ones(len(x), plan.dtype) @ plan

    def cross(block: slice) -> Array:
        images = plan[..., block, :] @ y if isinstance(plan, np.ndarray) else mixed(plan, y, block)
        return np.asarray(x[block].T @ images)

    first, *rest = parallel_map(cross, blocks(len(x), _ROWS_A_BLOCK))
    return _moments(x, y, rows, columns, sum(rest, first.astype(np.float64)), most)


def pair_moments(x: Array, y: Array, weights: Array) -> Moments:
    """The moments of row i of x paired with row i of y. `weights` may be a stack."""
    weights = weights.astype(x.dtype)
    return _moments(x, y, weights, weights, x.T @ (weights[..., None] * y))


def _moments(
    x: Array, y: Array, rows: Array, columns: Array, cross: Array, most: int | None = None
) -> Moments:
    def square(points: Array, weights: Array) -> Array:
        if most is None or len(points) <= most:
            return scatter(points, weights)
        some = thinned(weights, most)
        return scatter(thinned(points, most), some * (weights.sum() / max(some.sum(), 1e-30)))

    sums = (rows.sum(axis=-1), rows @ x, columns @ y, square(x, rows), square(y, columns), cross)
    return Moments(*(np.asarray(total, np.float64) for total in sums))


def scatter(points: Array, weights: Array) -> Array:
    """The sum of weight * xx' over the points, for one vector of weights or a stack."""

    def part(block: slice) -> Array:
        scaled = np.sqrt(weights[..., block, None]).astype(points.dtype) * points[block]
        return np.asarray(scaled.mT @ scaled, np.float64)

    first, *rest = parallel_map(part, blocks(len(points), _ROWS_A_BLOCK))
    return sum(rest, first)


def third_moments(points: Array, weights: Array) -> Array:
    """The tensor E[x_i x_j x_k] (d, d, d) of the rows' directions, scaled to a norm of 1."""
    weights = weights.astype(np.float32)
    centred = points - weights @ points
    rows = unit_rows(centred * (weights @ centred**2) ** _LEADING_POWER)
    rows -= weights @ rows

    def of_block(block: slice) -> Array:
        columns = np.ascontiguousarray(rows[block].T)
        sums = np.empty((len(columns),) * 3, np.float32)
        for i, column in enumerate(columns * weights[block]):
            face = (columns[i:] * column) @ columns[i:].T
            sums[i, i:, i:] = sums[i:, i, i:] = sums[i:, i:, i] = face
        return sums

    moments = np.sum(parallel_map(of_block, blocks(len(rows), _ROWS_A_BLOCK)), axis=0)
    return np.asarray(moments / max(np.linalg.norm(moments), 1e-30))


def paired_axes(cross: Array, proper: bool = False) -> tuple[Array, Array, Array]:
    """The SVD (U, s, V') of each `cross`, whose nearest rotation is U V'.

    With `proper` the weakest axis gives way where that would be a mirror.
    """
    left, strengths, right = np.linalg.svd(cross, full_matrices=False)
    if proper and cross.shape[-1] == cross.shape[-2]:
        left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left, strengths, right


def spread_ratio(central: Moments, rotation: Array) -> Array:
    """The factor that gives `x @ rotation` the spread of y."""
    moved = np.einsum("...ij,...ij", rotation, central.xx @ rotation)
    return np.asarray(
        np.sqrt(np.maximum(np.einsum("...ii", central.yy), 1e-12) / np.maximum(moved, 1e-12))
    )
