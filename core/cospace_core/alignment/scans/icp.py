"""Robust iterative closest points, which ignores whatever has no counterpart."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg import expm

from cospace_core.alignment.scans.clouds import Cloud
from cospace_core.alignment.scans.similarity import Similarity, fit_similarity
from cospace_core.numerics.arrays import Array

# The kernel's width falls by this factor a round, down to this many times the median residual.
_SHRINK, _WIDTH_IN_MEDIANS = 0.7, 2.0
# In widths: a pair farther apart than this has next to no weight, so the search stops there.
_GATE = 3.0
# Normals more than about 40 degrees apart are of different surfaces.
LIKE_NORMALS = 0.75
# In widths: a step this small ends the iteration.
_SETTLED = 0.01


@dataclass(frozen=True)
class Contacts:
    """Each side's points with the nearest of the other side, in the target's coordinates.

    `moved` (k, d) are source points and `fixed` their target points; the first `forward` pairs were
    looked up from the source. `normals` are the mean of the two, and `cosines` are between them.
    `roughness` is the surfaces' own variance about their planes; `reach` is the found point's.
    """

    rows: Array
    columns: Array
    forward: int
    moved: Array
    fixed: Array
    normals: Array
    cosines: Array
    roughness: Array
    reach: Array

    @classmethod
    def of(
        cls, source: Cloud, target: Cloud, pose: Similarity, most: int, gate: float
    ) -> "Contacts":
        """Of the first `most` points of each side, those within `gate` of the other."""
        _, ahead = target.tree.query(pose.apply(source.points[:most]), distance_upper_bound=gate)
        _, back = source.tree.query(
            pose.undo(target.points[:most]), distance_upper_bound=gate / pose.factor
        )
        asking = np.flatnonzero(ahead < target.tree.n), np.flatnonzero(back < source.tree.n)
        found = np.take(ahead, asking[0]), np.take(back, asking[1])
        rows, columns = np.append(asking[0], found[1]), np.append(found[0], asking[1])
        turned, normals = source.normals[rows] @ pose.rotation.T, target.normals[columns]
        cosines = _dots(turned, normals)
        normals = normals + np.copysign(1, cosines)[:, None] * turned
        return cls(
            rows,
            columns,
            len(asking[0]),
            pose.apply(source.points[rows]),
            target.points[columns],
            normals / np.sqrt(2 + 2 * np.abs(cosines))[:, None],
            np.abs(cosines),
            pose.factor**2 * source.variances[rows, 0] + target.variances[columns, 0],
            np.append(target.reach[found[0]], pose.factor * source.reach[found[1]]),
        )

    def distances(self) -> Array:
        return np.asarray(np.linalg.norm(self.fixed - self.moved, axis=1))

    def heights(self) -> Array:
        """The signed distances along the normals."""
        return _dots(self.fixed - self.moved, self.normals)


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def motions(points: Array, normals: Array, scaled: bool) -> Array:
    """How far each point moves along its normal under a small shift, turn and, last, growth."""
    planes = combinations(range(points.shape[1]), 2)
    turns = [points[:, j] * normals[:, i] - points[:, i] * normals[:, j] for i, j in planes]
    return np.column_stack([normals, *turns, *[_dots(points, normals)] * scaled])


def icp(
    source: Cloud,
    target: Cloud,
    pose: Similarity,
    *,
    surface: bool,
    scaled: bool,
    width: float,
    rounds: int,
    most: int,
) -> Similarity:
    """Minimise sum r^2 / (r^2 + w^2) (Geman-McClure) over closest pairs, looked up from both sides.

    On a `surface`, r is along the pair's mean normal, which curvature does not bias (Rusinkiewicz,
    "A symmetric objective function for ICP", 2019); otherwise it is the distance. The width w falls
    from `width`, in the target's units, to the size of the residuals. It uses `most` points a side.
    """
    dimension, least = source.points.shape[1], 1e-6 * width
    reach = float(np.quantile(target.reach, 0.9))
    for _ in range(rounds):
        contacts = Contacts.of(source, target, pose, most, max(_GATE * width, reach))
        distances = contacts.distances()
        if surface:
            residuals, squares = contacts.heights(), width**2 + contacts.roughness
            usable = distances < np.maximum(contacts.reach, _GATE * width)
            usable &= contacts.cosines > LIKE_NORMALS
        else:
            residuals, squares, usable = distances, np.asarray(width**2), distances < _GATE * width
        if usable.sum() <= 2 * dimension:
            break
        weights, before = usable * squares / (squares + residuals**2) ** 2, pose
        if surface:
            pose = _plane_step(pose, contacts, weights, scaled)
        else:
            factor, points = None if scaled else pose.factor, source.points[contacts.rows]
            pose = fit_similarity(points, contacts.fixed, weights, factor, pose.mirrored)
        floor = max(_WIDTH_IN_MEDIANS * float(np.median(np.abs(residuals[usable]))), least)
        narrow = width * _SHRINK <= floor
        if narrow and pose.distance(before, source.points[:100]) < _SETTLED * width:
            break
        width = min(width, max(width * _SHRINK, floor))
    return pose


def _plane_step(pose: Similarity, contacts: Contacts, weights: Array, scaled: bool) -> Similarity:
    """One Gauss-Newton step. A little damping keeps still what the surfaces leave free to slide."""
    centre, dimension = weights @ contacts.moved / weights.sum(), contacts.moved.shape[1]
    points = contacts.moved - centre
    size = float(np.sqrt(weights @ _dots(points, points) / weights.sum())) or 1.0
    jacobian = motions(points / size, contacts.normals, scaled)
    normal = (jacobian.T * weights) @ jacobian
    normal += 1e-4 * np.trace(normal) * np.eye(len(normal))
    step = np.linalg.solve(normal, jacobian.T @ (weights * contacts.heights()))
    skew = np.zeros((dimension, dimension))
    skew[np.triu_indices(dimension, 1)] = step[dimension : len(step) - scaled] / size
    turn, growth = expm(skew - skew.T), float(np.exp(np.clip(scaled * step[-1] / size, -0.1, 0.1)))
    translation = growth * turn @ (pose.translation - centre) + centre + step[:dimension]
    return Similarity(turn @ pose.rotation, translation, growth * pose.factor)
