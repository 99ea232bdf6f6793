"""What a solver takes to report progress, and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from cospace_core.model.fitted import Model
from cospace_core.numerics.arrays import Array
from cospace_core.schema import Report

# Part of every cache key: raise it with any change that alters a solver's answers.
SOLVER_VERSION = 4

Progress: TypeAlias = Callable[[str, float], None]
ReportT_co = TypeVar("ReportT_co", bound=Report, covariant=True)


def no_progress(stage: str, fraction: float) -> None:
    """The progress callback of a caller who is not watching."""


@dataclass(frozen=True)
class Solution(Generic[ReportT_co]):
    """`arrays` holds the result arrays that are not part of the model, such as the coupling."""

    model: Model
    report: ReportT_co
    arrays: Mapping[str, Array]
