"""How well a pose lays one set on another, measured without knowing the answer."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigvalsh

from cospace_core.alignment.scans.clouds import Cloud
from cospace_core.alignment.scans.icp import LIKE_NORMALS, Contacts, motions
from cospace_core.alignment.scans.similarity import Similarity

# In cells: surfaces closer than the first coincide, and closer than the second should.
_ON, _NEAR = 0.3, 3.0
# In spacings: items closer than this are the same one.
_SAME_ITEM = 0.5


@dataclass(frozen=True)
class Overlap:
    """Each is from 0 to 1.

    `shares`: of each side, how much lies on the other.
    `agreement`: of what comes near the other side, how much lies on it. Under a wrong pose,
    surfaces cross or run side by side.
    `grip`: of all that could resist a motion, the share that lies on the other side, for the motion
    that is resisted least. A floor laid on a floor has large shares, but slides, so it has no grip.
    """

    shares: tuple[float, float]
    agreement: float
    grip: float

    @property
    def score(self) -> float:
        """All three in one number, which ranks poses. Agreement tells the most."""
        return float(self.agreement**2 * np.sqrt(self.grip * np.sqrt(np.prod(self.shares))))


def overlap_of(
    source: Cloud, target: Cloud, pose: Similarity, cell: float, surface: bool, most: int
) -> Overlap:
    """`cell` is the clouds' resolution in the target's units."""
    sizes = min(most, len(source.points)), min(most, len(target.points))
    contacts = Contacts.of(source, target, pose, most, _NEAR * cell)
    distances = contacts.distances()
    if surface:
        heights = np.abs(contacts.heights())
        # Beyond the other scan's edge there is nothing to agree with.
        near = distances**2 - heights**2 < contacts.reach**2
        on = near & (heights < _ON * cell) & (contacts.cosines > LIKE_NORMALS)
    else:
        near, on = distances < 3 * _SAME_ITEM * cell, distances < _SAME_ITEM * cell
    forward = np.arange(len(on)) < contacts.forward
    rows = contacts.rows[on & forward], contacts.columns[on & ~forward]
    shares = len(rows[0]) / sizes[0], len(rows[1]) / sizes[1]
    agreement = float(on.sum() / max(near.sum(), 1))
    if not surface or min(map(len, rows)) < 10:
        return Overlap(shares, agreement, float(np.sqrt(np.prod(shares))) * (not surface))
    # Products of the two sides' own normals, whose noise is independent and so cancels.
    centre = contacts.fixed[on].mean(axis=0)
    points = (contacts.fixed[on] - centre) / target.radius
    turned = source.normals[contacts.rows[on]] @ pose.rotation.T
    normals = target.normals[contacts.columns[on]]
    turned *= np.sign((turned * normals).sum(axis=1))[:, None]
    held = motions(points, turned, False).T @ motions(points, normals, False)
    sides = (
        (pose.apply(source.points[:most]), source.normals[:most] @ pose.rotation.T),
        (target.points[:most], target.normals[:most]),
    )
    every = np.vstack([motions((p - centre) / target.radius, n, False) for p, n in sides])
    whole = every.T @ every + 1e-3 * len(every) * np.eye(len(held))
    return Overlap(shares, agreement, float(np.clip(eigvalsh((held + held.T) / 2, whole)[0], 0, 1)))
