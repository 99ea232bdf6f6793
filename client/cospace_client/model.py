"""A fitted model and the questions that it answers, on a service or in this process."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cospace_client import frames, tables
from cospace_client.errors import CospaceError
from cospace_client.inputs import Data, is_array
from cospace_client.plain import Array, FilePath, Json, ending, given


class Matches(NamedTuple):
    """For each row its k best matches, best first. Where there are no ids, `ids` is `indices`.

    A row whose `support` is under 0.5 is like nothing in the other view.
    """

    indices: Array
    ids: list[list[str | int]]
    scores: Array
    support: Array | None = None


class Classification(NamedTuple):
    """`probabilities` has one column for each of `classes`. `support` is as in `Matches`."""

    labels: list[str | int]
    classes: list[str | int]
    probabilities: Array
    support: Array | None = None


class Model(ABC):
    """`name` is a job's id, a kept model's name or a file's.

    `data` is always in the coordinates of `view`, and `corpus` in those of `to`. Without them,
    the fitted rows are used.
    """

    name: str

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

    def transform(self, view: str, data: Data, to: str | None = None) -> Array:
        """New rows in the common space, or in view `to`'s own coordinates. One vector gives one."""
        if (row := frames.named_row(data)) is not data:
            return self._transform(view, row, to).ravel()
        if not is_array(data):
            return self._transform(view, data, to)
        rows = tables.numbers(data, "data")
        mapped = self._transform(view, np.atleast_2d(rows), to)
        return mapped.ravel() if rows.ndim == 1 else mapped

    def match(
        self, view: str, to: str, data: Data = None, *, corpus: Data = None, k: int = 10
    ) -> Matches:
        """For each row of `view`, the k nearest rows of `to`."""
        reply = self._ask("match", _rows(data=data, corpus=corpus), view=view, to=to, k=k)
        indices, scores = np.array(reply["indices"]), np.array(reply["scores"], float)
        return Matches(indices, reply["ids"], scores, _support(reply))

    def classify(
        self, view: str, train_on: str | Sequence[str], data: Data = None, **options: Any
    ) -> Classification:
        """Labels for `view`, learnt from the labels of the views in `train_on`."""
        teachers = [train_on] if isinstance(train_on, str) else train_on
        reply = self._ask("classify", _rows(data=data), view=view, train_on=teachers, **options)
        chances = np.array(reply["probabilities"], float)
        return Classification(reply["labels"], reply["classes"], chances, _support(reply))

    def evaluate(
        self,
        view: str,
        to: str,
        data: Data = None,
        *,
        corpus: Data = None,
        pairs: Data | Mapping[Any, Any] = None,
        labels: ArrayLike | None = None,
        k: Sequence[int] | None = None,
    ) -> Json:
        """Scores against known pairs or labels."""
        known = None if labels is None else tables.entries(labels, "labels", view)
        rows = _rows(data=data, corpus=corpus)
        return self._ask("evaluate", rows, pairs, view=view, to=to, k=k, labels=known)

    def save(
        self, path: FilePath, *, rows: bool = True, view: str | None = None, to: str | None = None
    ) -> Path:
        """An `.npz` file that numpy alone can apply; with `rows=False`, without the fitted rows.

        A path that ends in `.onnx` gets the one transform of `view` and `to` as an ONNX graph.
        """
        format = "onnx" if ending(path) == "onnx" else "npz"
        if (format == "onnx") != (view is not None):
            detail = "An .onnx file needs the view whose rows it maps. Other files hold all views."
            raise CospaceError("invalid_request", detail)
        return self._save(path, given({"format": format, "rows": rows, "view": view, "to": to}))

    @abstractmethod
    def describe(self) -> Json:
        """Its kind, views, dimension and verdict."""

    @abstractmethod
    def keep(self, name: str) -> "Model":
        """Keep a job's model on the service, without expiry. It replaces a model of that name."""

    @abstractmethod
    def delete(self) -> None: ...

    @abstractmethod
    def _transform(self, view: str, data: Data, to: str | None) -> Array: ...

    @abstractmethod
    def _ask(self, question: str, rows: Json, pairs: Any = None, **fields: Any) -> Json:
        """The answer's fields, as the route of that name has them."""

    @abstractmethod
    def _save(self, path: FilePath, query: Json) -> Path: ...


def needs_ids(question: str, field: str) -> bool:
    """Whether the answer depends on the ids of the rows in this field."""
    return question == "evaluate" or field == "corpus"


def _rows(**named: Data) -> Json:
    """Those that were given, with one vector as one row."""
    rows = {name: frames.named_row(data) for name, data in given(named).items()}
    return {
        name: np.atleast_2d(tables.numbers(data, name)) if is_array(data) else data
        for name, data in rows.items()
    }


def _support(reply: Json) -> Array | None:
    return None if reply.get("support") is None else np.array(reply["support"], float)
