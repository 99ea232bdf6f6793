"""The folder of real data, which is not part of the project."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from cospace_core.numerics.arrays import Array


class MissingDataError(FileNotFoundError):
    """The task that needs this file is skipped."""


@lru_cache(maxsize=8)
def _load(path: Path) -> dict[str, Array]:
    with np.load(path) as stored:
        return dict(stored)


@dataclass(frozen=True)
class DataFolder:
    root: Path | None

    def path(self, name: str) -> Path:
        if self.root is None:
            raise MissingDataError("Set --data or COSPACE_TEST_DATA to the folder of real data.")
        if not (self.root / name).exists():
            raise MissingDataError(f"{self.root / name} is missing; set --data to its folder.")
        return self.root / name

    def arrays(self, name: str) -> dict[str, Array]:
        return _load(self.path(f"{name}.npz"))

    def vectors(self, name: str) -> Array:
        """A matrix that is stored in 8 bits, as float32."""
        stored = self.arrays(name)
        return np.asarray(stored["q"] * stored["scale"] + stored["offset"], np.float32)

    def ids(self, name: str) -> list[str]:
        return list(self.arrays(name)["ids"].tolist())

    def dictionary(self, name: str) -> list[tuple[str, str]]:
        lines = self.path(f"dictionaries/{name}.txt").read_text("utf-8").splitlines()
        return [(first, second) for first, second in map(str.split, lines)]
