"""A finished job: its report, its arrays and its model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from cospace_client.binary import Array, read_npy
from cospace_client.model import Model
from cospace_client.session import FilePath, Json, Session, route

Verdict: TypeAlias = Literal["reliable", "ambiguous", "unreliable"]


class Coupling(NamedTuple):
    """Source row `rows[i]` sends `mass[i]` to target row `columns[i]`."""

    rows: Array
    columns: Array
    mass: Array


@dataclass(frozen=True)
class Usage:
    """What the worker spent. `stages` holds the seconds of each stage."""

    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    stages: dict[str, float]


class Result:
    """`report` is the job's `result` as JSON, and `record` the whole job.

    Arrays are fetched when asked for, and stay on the service until the job expires.
    """

    def __init__(self, session: Session, record: Json) -> None:
        self._session = session
        self.record = record
        self.report: Json = record["result"]
        self.id: str = record["id"]
        self.views: list[str] = [view["name"] for view in record["views"]]
        self.verdict: Verdict = self.report["quality"]["verdict"]
        self.reasons: list[str] = self.report["quality"]["reasons"]
        self.advice: list[str] = self.report["quality"]["advice"]
        self.model = Model(session, self.report["model"])

    def __repr__(self) -> str:
        return f"<Result {self.id}: {self.verdict}. {' '.join(self.reasons + self.advice)}>"

    @property
    def usage(self) -> Usage:
        spent = self.record["usage"]
        return Usage(**{field: spent[field] for field in Usage.__annotations__})

    def array(self, name: str) -> Array:
        """Any of `report["arrays"]`."""
        return self._session.send("GET", route("jobs", self.id, "arrays", name), read_npy)

    def embedding(self, view: str) -> Array:
        """The view's rows in the common space, in input order."""
        return self.array(f"{view}.embedding")

    def embeddings(self) -> dict[str, Array]:
        return {view: self.embedding(view) for view in self.views}

    def coupling(self) -> Coupling:
        return Coupling(*(self.array(f"coupling.{part}") for part in Coupling._fields))

    def ids(self, view: str) -> list[str | int] | None:
        """The ids of the embedding's rows, if the view has any."""
        ids: list[str | int] | None = self._row_facts(view)["ids"]
        return ids

    def labels(self, view: str) -> list[str | int | None] | None:
        labels: list[str | int | None] | None = self._row_facts(view)["labels"]
        return labels

    def save_array(self, name: str, path: FilePath) -> Path:
        """The ending picks the format: `.npy`, `.json`, `.csv`, `.parquet` or `.vec`."""
        ending = Path(path).suffix.removeprefix(".").lower()
        return self._session.download(route("jobs", self.id, "arrays", name), path, format=ending)

    def save(self, path: FilePath) -> Path:
        """Everything, as one zip file."""
        return self._session.download(route("jobs", self.id, "bundle"), path)

    def delete(self) -> None:
        self._session.delete(route("jobs", self.id))

    def _row_facts(self, view: str) -> Json:
        return self._session.json("GET", route("jobs", self.id, "views", view))
