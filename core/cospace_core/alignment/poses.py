"""A candidate map between two levels, and the rounds that improve it.

Inside the search a map is a rotation, a shift and a factor, which cannot collapse.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.anchors import anchor_weights
from cospace_core.alignment.frames import Level
from cospace_core.alignment.moments import (
    Moments,
    pair_moments,
    paired_axes,
    plan_moments,
    spread_ratio,
)
from cospace_core.numerics.arrays import Array, Matrix, padded, squared_lengths, thinned, unit_rows
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.transport.rough import RoughSinkhorn

_ENTRIES_A_STACK = 1 << 18
_SWEEPS = 4
_MOMENTUM = 0.6
_MIRROR_PENALTY = 0.02


@dataclass(frozen=True, eq=False)
class Pose:
    """`x @ matrix + shift` lies on y. `cost` is the transport cost at its last round.

    On the sphere, `emphasis` weighs each direction of y by how well it has matched so far.
    Matching by what is already known draws the rest in several times faster than equal weights.
    """

    matrix: Array
    shift: Array
    origin: str
    cost: float = np.inf
    emphasis: Array | None = None

    def move(self, x: Array) -> Array:
        return np.asarray(x @ self.matrix + self.shift)

    def overlay(self, level: Level) -> tuple[Array, Array]:
        """Both sets, as the next coupling should compare them."""
        moved = self.move(level.x)
        if self.emphasis is None:
            return moved, level.y
        return unit_rows(moved @ self.emphasis), unit_rows(level.y @ self.emphasis)

    def resized(self, axes: tuple[int, int]) -> "Pose":
        """The same map on more axes, of which it knows nothing yet, or on fewer."""
        emphasis = None if self.emphasis is None else padded(self.emphasis, (axes[1], axes[1]))
        shift = padded(self.shift, axes[1:])
        return Pose(padded(self.matrix, axes), shift, self.origin, self.cost, emphasis)

    def beyond(self, previous: "Pose") -> "Pose":
        """This pose, carried on the way that it came."""
        matrix = self.matrix + _MOMENTUM * (self.matrix - previous.matrix)
        return Pose(matrix, self.shift + _MOMENTUM * (self.shift - previous.shift), self.origin)

    def misses(self, x: Array, y: Array) -> Array:
        """By how much each row of x misses the same row of y, squared."""
        return squared_lengths(self.move(x) - y)

    def guidance_misses(self, level: Level) -> Array:
        """Its miss of each anchor. Shared features count as one more."""
        misses = self.misses(*level.anchors)
        if level.rules.shared_features:
            return np.append(misses, self.misses(level.x, level.x).mean())
        return misses

    def mirrors(self, level: Level) -> bool:
        return level.oriented and bool(np.linalg.slogdet(self.matrix).sign < 0)

    def handicap(self, level: Level) -> float:
        """What is added to the log of its cost, so that a rotation wins a tie with a mirror."""
        return _MIRROR_PENALTY * self.mirrors(level)


def turned(level: Level, cross: Array, origin: str) -> Pose:
    """The pose that turns about the centre by the rotation nearest to `cross`."""
    turns, emphases = _turns(level, cross[None])
    matrix = (turns[0] * (level.rules.factor or 1)).astype(np.float32)
    return Pose(matrix, np.zeros(level.axes[1], np.float32), origin, emphasis=emphases[0])


def _turns(level: Level, crosses: Array) -> tuple[Array, Sequence[Array | None]]:
    left, strengths, right = paired_axes(
        crosses, level.oriented and not level.rules.allow_reflection
    )
    if not level.spherical:
        return left @ right, [None] * len(crosses)
    x, y = (np.square(points[:500]).mean(axis=0) for points in (level.x, level.y))
    correlations = strengths / np.sqrt((x @ left**2) * (right**2 @ y) + 1e-30)
    weights = np.sqrt(correlations / (correlations.max(axis=1, keepdims=True) + 1e-30) + 1e-6)
    return left @ right, list((right.mT @ (weights[..., None] * right)).astype(np.float32))


def fit_poses(
    level: Level, moments: Moments, poses: Sequence[Pose], push: Array | float = 0.0
) -> list[Pose]:
    """For each of a stack of couplings, the pose that fits it and the anchors best.

    `push` is added to the cross-covariance.
    """
    plain = central = moments.central()
    if len(level.anchors[0]):
        central = (moments + _anchor_moments(level, poses, moments.mass)).central()
    pulled = central.pulled() if level.rules.shared_features else central
    turns, emphases = _turns(level, pulled.xy + push)
    matrices = turns * (level.rules.factor or spread_ratio(central, turns)[:, None, None])
    shifts = (central.y - (central.x[:, None] @ matrices)[:, 0]).astype(np.float32)
    spreads = np.einsum("bij,bij->b", matrices, plain.xx @ matrices) + np.einsum("bii->b", plain.yy)
    # As a share of the matched rows' spread, or a partial match would gain by shrinking.
    costs = 2 - 4 * np.einsum("bij,bij->b", matrices, plain.xy) / np.maximum(spreads, 1e-12)
    parts = zip(matrices.astype(np.float32), shifts, poses, costs, emphases, strict=True)
    return [Pose(m, shift, old.origin, float(cost), e) for m, shift, old, cost, e in parts]


def fit_pose(level: Level, plan: Matrix, pose: Pose) -> Pose:
    return fit_poses(level, plan_moments(level.x, level.y, plan).stacked(), [pose])[0]


def _anchor_moments(level: Level, poses: Sequence[Pose], masses: Array) -> Moments:
    x, y = level.anchors
    misses = np.stack([pose.misses(x, y) for pose in poses])
    weights = anchor_weights(misses, min(len(level.x), len(level.y)))
    return pair_moments(x, y, weights * masses[:, None])


def refine(level: Level, poses: Sequence[Pose], blurs: Sequence[float] | Array) -> list[Pose]:
    """One round of transport and rotation for each blur, on all poses at once."""

    def refine_stack(block: slice) -> list[Pose]:
        stack = [pose.resized(level.axes) for pose in poses[block]]
        transport, previous = RoughSinkhorn(len(stack), level.marginals), None
        for count, blur in enumerate(blurs, 1):
            x, y = zip(*(pose.overlay(level) for pose in stack), strict=True)
            targets = np.stack(y) if level.spherical else level.y
            plans = transport.plans(np.stack(x), targets, float(blur), _SWEEPS)
            moments = plan_moments(level.x, level.y, plans)
            # Rounds creep along one direction, so each goes further the way that the last went.
            drift = 0.0 if previous is None or count == len(blurs) else moments.xy - previous
            stack, previous = fit_poses(level, moments, stack, _MOMENTUM * drift), moments.xy
        return stack

    size = max(1, _ENTRIES_A_STACK // (len(level.x) * len(level.y)))
    return [
        pose for stack in parallel_map(refine_stack, blocks(len(poses), size)) for pose in stack
    ]


def best_distinct(
    level: Level, poses: Sequence[Pose], count: int, apart: float = 0.1
) -> list[Pose]:
    """The cheapest poses, leaving out any whose mean squared gap to a kept one is under `apart`."""
    kept: list[tuple[Pose, Array]] = []
    x = thinned(level.x, 300)
    for pose in sorted(poses, key=lambda pose: _log_cost(level, pose)):
        moved = pose.move(x)
        if all(((moved - other) ** 2).sum() > apart * len(x) for _, other in kept):
            kept.append((pose, moved))
        if len(kept) == count:
            break
    return [pose for pose, _ in kept]


def _log_cost(level: Level, pose: Pose) -> float:
    misses = pose.guidance_misses(level)
    missed = np.minimum(misses, 2).mean() if len(misses) else 0
    return float(np.log(max(pose.cost, 0) + 1e-3) + pose.handicap(level) + missed)
