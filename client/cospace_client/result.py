"""A finished job, on a service or in this process: its report, its arrays and its model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cospace_client import summary
from cospace_client.errors import CospaceError
from cospace_client.model import Model
from cospace_client.plain import Array, FilePath, Json

Verdict: TypeAlias = Literal["reliable", "ambiguous", "unreliable"]


class Progress(NamedTuple):
    stage: str
    fraction: float


OnProgress: TypeAlias = Callable[[Progress], object]


class Coupling(NamedTuple):
    """Source row `rows[i]` sends `mass[i]` to target row `columns[i]`."""

    rows: Array
    columns: Array
    mass: Array


@dataclass(frozen=True)
class Usage:
    """What the computation took. `stages` holds the seconds of each stage."""

    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    stages: dict[str, float]


class Result(ABC):
    """`report` is the job's `result` as JSON, and `record` the whole job."""

    def __init__(self, record: Json, model: Model) -> None:
        self.record = record
        self.model = model
        self.report: Json = record["result"]
        self.id: str = record["id"]
        self.views: list[str] = [view["name"] for view in record["views"]]
        self.verdict: Verdict = self.report["quality"]["verdict"]
        self.reasons: list[str] = self.report["quality"]["reasons"]
        self.advice: list[str] = self.report["quality"]["advice"]

    def __repr__(self) -> str:
        return f"<Result {self.id}: {self.verdict}. {' '.join(self.reasons + self.advice)}>"

    def __str__(self) -> str:
        return summary.as_text(self.record)

    def _repr_html_(self) -> str:
        return summary.as_html(self.record)

    @property
    def usage(self) -> Usage:
        spent = self.record["usage"]
        return Usage(**{field: spent[field] for field in Usage.__annotations__})

    @property
    def was_split(self) -> bool:
        """Whether the views are the groups of one table."""
        return f"{self.views[0]}.rows" in self.report["arrays"]

    def embedding(self, view: str | None = None) -> Array:
        """The view's rows in the common space, in input order.

        With no view: all rows of the one table that was split into views, in its order.
        """
        if view is not None:
            return self.array(f"{view}.embedding")
        return np.concatenate(list(self.embeddings().values()))[self._table_order()]

    def embeddings(self) -> dict[str, Array]:
        return {view: self.embedding(view) for view in self.views}

    def coupling(self) -> Coupling:
        return Coupling(*(self.array(f"coupling.{part}") for part in Coupling._fields))

    def ids(self, view: str | None = None) -> list[str | int] | None:
        """The ids of the rows of `embedding(view)`, if they have any."""
        return self._entries("ids", view)

    def labels(self, view: str | None = None) -> list[str | int | None] | None:
        return self._entries("labels", view)

    def plot(self) -> Any:
        """A matplotlib figure of the common space, by view and, where there are any, by label."""
        from cospace_client.plot import plot

        labels = {view: self.labels(view) for view in self.views}
        return plot(self.embeddings(), labels, self.verdict)

    @abstractmethod
    def array(self, name: str) -> Array:
        """Any of `report["arrays"]`."""

    @abstractmethod
    def matches(self, view: str | None = None) -> list[Json]:
        """An alignment's table of matches, with a dict for each row of `view` or of the first."""

    @abstractmethod
    def save_matches(self, path: FilePath, view: str | None = None) -> Path:
        """That table. The ending picks the format: `.csv`, `.json` or `.parquet`."""

    @abstractmethod
    def save_array(self, name: str, path: FilePath) -> Path:
        """The ending picks the format: `.npy`, `.json`, `.jsonl`, `.csv`, `.parquet` or `.vec`."""

    @abstractmethod
    def save_h5ad(self, original: FilePath, path: FilePath, view: str | None = None) -> Path:
        """A copy of the `.h5ad` file that a view came from, with `obsm["X_cospace"]` added.

        With no view, that is the first, or all those that the file was split into.
        """

    @abstractmethod
    def save(self, path: FilePath) -> Path:
        """Everything, as one zip file."""

    @abstractmethod
    def delete(self) -> None:
        """Free what a service holds of it."""

    @abstractmethod
    def _row_facts(self, view: str) -> Json:
        """The view's `ids` and `labels`."""

    def _entries(self, field: str, view: str | None) -> list[Any] | None:
        if view is not None:
            entries = self._row_facts(view)[field]
            return None if entries is None else list(entries)
        order = self._table_order()
        joined = [it for view in self.views for it in self._row_facts(view)[field] or ()]
        return [joined[row] for row in order] if joined else None

    def _table_order(self) -> Array:
        if not self.was_split:
            raise CospaceError("unknown_view", f"Name one of the views: {', '.join(self.views)}.")
        return np.argsort(np.concatenate([self.array(f"{view}.rows") for view in self.views]))
