"""graspologic's unpaired Procrustes, on pairs of point sets.

It fits no translation or scale, so it is given both sets centred and at equal spread.
"""

from collections.abc import Callable

import numpy as np
from graspologic.align import SeedlessProcrustes

REQUIREMENTS = ["graspologic"]


def prepare(sources: np.ndarray, targets: np.ndarray) -> Callable[[], dict[str, np.ndarray]]:
    sources, targets = _standardise(sources), _standardise(targets)

    def align() -> dict[str, np.ndarray]:
        pairs = zip(sources, targets, strict=True)
        moved = [SeedlessProcrustes().fit_transform(source, target) for source, target in pairs]
        return {"sources": np.array(moved), "targets": targets}

    return align


def _standardise(sets: np.ndarray) -> np.ndarray:
    centred = sets - sets.mean(axis=1, keepdims=True)
    return centred / centred.std(axis=(1, 2), keepdims=True)
