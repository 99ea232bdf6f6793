"""A rigid or similarity map, stated as the movement of the source onto the target."""

import numpy as np

from cospace_core.alignment.common_space import CommonSpace
from cospace_core.alignment.matching import Matching
from cospace_core.alignment.report import WIDEST_ROTATION_IN_JSON, Superposition
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks


def superposition_of(
    space: CommonSpace, matching: Matching
) -> tuple[Superposition | None, dict[str, Array]]:
    """The report, and the rotation as a result array. A linear map has neither."""
    if space.recipe.map == "linear":
        return None, {}
    source, target = space.maps
    # The target's projection is a rotation over its spread, so undoing it needs no solve.
    matrix = source.projection @ target.projection.T * space.sides[1].spread ** 2
    factor = float(np.linalg.norm(matrix) / np.sqrt(min(matrix.shape)))
    rotation, translation = matrix.T / factor, target.mean - source.mean @ matrix
    square = rotation.shape[0] == rotation.shape[1]
    report = Superposition(
        rotation=rotation.tolist() if max(rotation.shape) <= WIDEST_ROTATION_IN_JSON else None,
        translation=translation.tolist(),
        factor=1.0 if space.recipe.map == "rigid" else factor,
        rmsd=_rmsd(space, matching) * space.sides[1].spread,
        mirrored=square and bool(np.linalg.slogdet(rotation).sign < 0),
    )
    return report, {"superposition.rotation": rotation}


def _rmsd(space: CommonSpace, matching: Matching) -> float:
    """Over the matches of the side with fewer rows, each of which can have a partner of its own."""
    side = int(space.tables[1].rows < space.tables[0].rows)
    partners = matching.arrays[("source.match", "target.match")[side]]
    rows = np.flatnonzero(partners >= 0)
    own, other = space.coordinates[side], space.coordinates[1 - side]
    weights = matching.carried[side]
    squares = sum(
        float(
            weights[rows[block]]
            @ np.square(own[rows[block]] - other[partners[rows[block]]]).sum(axis=1)
        )
        for block in blocks(len(rows), 8192)
    )
    return float(np.sqrt(squares / max(float(weights[rows].sum()), 1e-300)))
