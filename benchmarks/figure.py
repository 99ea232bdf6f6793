"""One measured number, with what it is held against."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Unit = Literal["", "%", "s", "ms", "GB", "x"]


@dataclass(frozen=True)
class Peer:
    """Another tool's figure. `stated` marks one that was not measured in this run."""

    name: str
    value: float
    stated: bool = False


@dataclass(frozen=True)
class Figure:
    """`value` is in `unit`, so a percentage runs from 0 to 100.

    `before` is the same figure from the `--baseline` checkout, in the same run.
    """

    name: str
    value: float
    unit: Unit = ""
    at_least: float | None = None
    at_most: float | None = None
    peer: Peer | None = None
    note: str = ""
    before: float | None = None

    @property
    def lower_is_better(self) -> bool:
        if self.at_least is not None:
            return False
        return self.at_most is not None or self.unit in ("s", "ms", "GB")

    @property
    def holds(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most

    @property
    def ratio(self) -> float | None:
        """How many times faster or smaller than the peer."""
        return self.ratio_to(self.peer.value) if self.peer else None

    def ratio_to(self, other: float) -> float | None:
        return other / self.value if self.unit in ("s", "ms", "GB") and self.value > 0 else None


def worst(figures: Iterable[Figure]) -> list[Figure]:
    """The worst figure of each name, in order of first appearance."""
    groups: dict[str, list[Figure]] = {}
    for figure in figures:
        groups.setdefault(figure.name, []).append(figure)
    return [_worst_of(group) for group in groups.values()]


def beside(figures: Iterable[Figure], earlier: Iterable[Figure]) -> list[Figure]:
    """Each figure with the earlier one of its name as `before`."""
    values = {figure.name: figure.value for figure in earlier}
    return [replace(figure, before=values.get(figure.name)) for figure in figures]


def _worst_of(group: list[Figure]) -> Figure:
    def badness(figure: Figure) -> tuple[bool, float]:
        return figure.holds is False, figure.value if figure.lower_is_better else -figure.value

    chosen = max(group, key=badness)
    if len(group) == 1:
        return chosen
    return replace(chosen, note="; ".join(filter(None, [f"worst of {len(group)}", chosen.note])))
