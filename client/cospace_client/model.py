"""A fitted model on the service, and the questions that it answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cospace_client import frames, tables
from cospace_client.binary import NPY, Array, npy_body, read_npy
from cospace_client.inputs import Data, View, dataset_id, is_array, pairs_field, view_fields
from cospace_client.session import Body, FilePath, Json, Session, route

# Up to this many numbers travel in the request itself, which saves a round trip and a dataset.
_INLINE_VALUES = 4096


class Matches(NamedTuple):
    """For each row its k best matches, best first. Where there are no ids, `ids` is `indices`."""

    indices: Array
    ids: list[list[str | int]]
    scores: Array


class Classification(NamedTuple):
    """`probabilities` has one column for each of `classes`."""

    labels: list[str | int]
    classes: list[str | int]
    probabilities: Array


class Model:
    """`name` is a job's id or a kept model's name.

    `data` is always in the coordinates of `view`, and `corpus` in those of `to`. Without them,
    the fitted rows are used.
    """

    def __init__(self, session: Session, name: str) -> None:
        self._session = session
        self.name = name

    def __repr__(self) -> str:
        return f"<Model {self.name}>"

    def transform(self, view: str, data: Data, to: str | None = None) -> Array:
        """New rows in the common space, or in view `to`'s own coordinates. One vector gives one."""
        path = self._route("transform")
        if not is_array(data) or isinstance(data, View) or frames.is_frame(data):
            body = Body.of_json({"view": view, "to": to, "data": self._rows(data, "data")})
            return self._session.send("POST", path, read_npy, body, headers={"Accept": NPY})
        rows = tables.numbers(data, "data")
        body = npy_body(np.atleast_2d(rows))
        mapped = self._session.send("POST", path, read_npy, body, {"view": view, "to": to})
        return mapped.ravel() if rows.ndim == 1 else mapped

    def match(
        self, view: str, to: str, data: Data = None, *, corpus: Data = None, k: int = 10
    ) -> Matches:
        reply = self._ask("match", data, corpus, view=view, to=to, k=k)
        return Matches(np.array(reply["indices"]), reply["ids"], np.array(reply["scores"]))

    def classify(
        self, view: str, train_on: str | Sequence[str], data: Data = None, **options: Any
    ) -> Classification:
        """Labels for `view`, learnt from the labels of the views in `train_on`."""
        teachers = [train_on] if isinstance(train_on, str) else train_on
        reply = self._ask("classify", data, None, view=view, train_on=teachers, **options)
        return Classification(reply["labels"], reply["classes"], np.array(reply["probabilities"]))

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
        known = {
            "pairs": pairs_field(self._session, pairs, "pairs"),
            "labels": None if labels is None else tables.entries(labels, "labels", view),
        }
        return self._ask("evaluate", data, corpus, view=view, to=to, k=k, **known)

    def describe(self) -> Json:
        return self._session.json("GET", self._route())

    def keep(self, name: str) -> "Model":
        """Keep a job's model under a name, without expiry. It replaces a model of that name."""
        self._session.json("PUT", route("models", name), Body.of_json({"job": self.name}))
        return Model(self._session, name)

    def save(self, path: FilePath) -> Path:
        """An `.npz` file that numpy alone can apply."""
        return self._session.download(self._route("file"), path)

    def delete(self) -> None:
        self._session.delete(self._route())

    def _route(self, *parts: str) -> str:
        return route("models", self.name, *parts)

    def _ask(self, question: str, data: Data, corpus: Data, **fields: Any) -> Json:
        rows = {"data": self._rows(data, "data"), "corpus": self._rows(corpus, "corpus")}
        return self._session.json("POST", self._route(question), Body.of_json(fields | rows))

    def _rows(self, data: Data, name: str) -> Any:
        if data is None:
            return None
        if isinstance(data, View):
            return view_fields(self._session, data, name)["data"]
        if is_array(data):
            rows = np.atleast_2d(tables.numbers(data, name))
            names = frames.column_names(data, rows)
            if rows.size <= _INLINE_VALUES and np.isfinite(rows).all():
                inline = rows.astype(np.float64)
                return {"columns": names, "data": inline} if names else inline
            data = data if names else rows
        return dataset_id(self._session, data, name)
