"""A rigid or similarity map, stated as the movement of the source onto the target."""

import numpy as np

from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.report import WIDEST_ROTATION_IN_JSON, Superposition
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.neighbors import squared_distances


def superposition_of(
    space: CommonSpace, pairs: Array, by_id: bool
) -> tuple[Superposition | None, dict[str, Array]]:
    """The report, with the RMSD over `pairs` (k, 2), and the rotation as a result array.

    A linear map has neither, nor has one with a smooth correction.
    """
    kind, spread = space.fitted.settings.map, space.fitted.samples[1].spread
    if kind == "linear" or space.is_bent:
        return None, {}
    source, target = space.maps
    # The target's projection is a rotation times a number, so undoing it needs no solve.
    matrix = source.projection @ target.projection.T * spread**2
    factor = float(np.linalg.norm(matrix) / np.sqrt(min(matrix.shape)))
    rotation, translation = matrix.T / factor, target.mean - source.mean @ matrix
    x, y = space.coordinates
    squares = squared_distances(x[pairs[:, 0]], y, pairs[:, 1:])
    rmsd = float(np.sqrt(squares.sum() / max(len(pairs), 1))) * spread
    return stated(
        rotation, translation, 1.0 if kind == "rigid" else factor, rmsd, len(pairs), by_id
    )


def stated(
    rotation: Array, translation: Array, factor: float, rmsd: float, pairs: int, by_id: bool
) -> tuple[Superposition, dict[str, Array]]:
    """A movement as its report and its result array. The `rmsd` is over so many `pairs`."""
    square = rotation.shape[0] == rotation.shape[1]
    report = Superposition(
        rotation=rotation.tolist() if max(rotation.shape) <= WIDEST_ROTATION_IN_JSON else None,
        translation=translation.tolist(),
        factor=factor,
        rmsd=rmsd,
        rmsd_over="ids" if by_id else "matches",
        rmsd_pairs=pairs,
        mirrored=square and bool(np.linalg.slogdet(rotation).sign < 0),
    )
    return report, {"superposition.rotation": rotation}
