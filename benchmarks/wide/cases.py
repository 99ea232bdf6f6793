"""The list of runs. Each module of `families` has a function `cases()` that yields its own."""

import pkgutil
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.wide import families
from benchmarks.wide.trial import Trial


@dataclass(frozen=True)
class Case:
    """A recipe for a trial. `name` is `family/what is drawn`, and also seeds the draw."""

    name: str
    draw: Callable[[DataFolder, np.random.Generator], Trial]
    large: bool = False

    @property
    def family(self) -> str:
        return self.name.partition("/")[0]

    def then(self, suffix: str, change: Callable[..., Trial], *settings: Any) -> "Case":
        """This case after `change(trial, rng, *settings)`."""

        def draw(data: DataFolder, rng: np.random.Generator) -> Trial:
            return change(self.draw(data, rng), rng, *settings)

        return replace(self, name=f"{self.name}, {suffix}", draw=draw)

    def aiming(self, **targets: Any) -> "Case":
        """This case with a trial's `at_least`, `at_most` or `verdicts`."""
        return replace(self, draw=lambda data, rng: replace(self.draw(data, rng), **targets))

    def build(self, data: DataFolder, seed: int = 0) -> Trial:
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), seed])
        return self.draw(data, rng).shuffled(rng)


def case(
    name: str, draw: Callable[..., Trial], *args: Any, large: bool = False, **more: Any
) -> Case:
    """The case `draw(data, rng, *args, **more)`."""
    return Case(name, lambda data, rng: draw(data, rng, *args, **more), large)


@cache
def all_cases() -> dict[str, Case]:
    modules = pkgutil.iter_modules(families.__path__, f"{families.__name__}.")
    cases = [one for module in modules for one in import_module(module.name).cases()]
    repeated = [name for name, count in Counter(one.name for one in cases).items() if count > 1]
    if repeated:
        raise ValueError(f"Cases share a name: {repeated}.")
    return {one.name: one for one in cases}


def select(patterns: Sequence[str] = (), quick: bool = False, large: bool = True) -> list[Case]:
    """The cases whose names match any regular expression. `quick` keeps a third of each family."""
    seen: Counter[tuple[str, bool]] = Counter()
    chosen = []
    for name, one in all_cases().items():
        skipped = quick and seen[one.family, one.large] % 3 > 0
        seen[one.family, one.large] += 1
        named = not patterns or any(re.search(pattern, name) for pattern in patterns)
        if named and not skipped and (large or not one.large):
            chosen.append(one)
    return chosen


def build(name: str, data: str | Path, seed: int = 0) -> Trial:
    """The trial of this name, or else the first whose name matches it."""
    found = all_cases().get(name) or select([name])[0]
    return found.build(DataFolder(Path(data)), seed)
