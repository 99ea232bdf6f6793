"""Alignment problems with known answers: their data and their scoring, apart from any running."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from benchmarks.figure import Figure
from cospace_client import Result
from cospace_core.numerics.arrays import Array


@dataclass(frozen=True)
class Problem:
    """`partners[i]` is the target row that belongs to source row i, or -1, where rows pair up."""

    name: str
    source: Array
    target: Array
    score: Callable[[Result], Iterable[Figure]]
    options: dict[str, Any] = field(default_factory=dict)
    partners: Array | None = None
