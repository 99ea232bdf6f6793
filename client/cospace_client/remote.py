"""Data, results and models that a service holds."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from cospace_client import frames
from cospace_client.binary import NPY, arrow_body, npy_body, read_npy, sparse_body
from cospace_client.errors import ServiceError
from cospace_client.inputs import Dataset, Loader, is_array
from cospace_client.model import Model, needs_ids
from cospace_client.plain import Array, FilePath, Json, ending
from cospace_client.result import Result
from cospace_client.session import Body, Reply, Session, read_json, route, saver, unless_gone

# Up to this many numbers travel in the request itself, which saves a round trip and a dataset.
_INLINE_VALUES = 4096
# A piece is large enough that its request costs little, and small enough to reuse memory.
_PIECE_BYTES = 1 << 24
_PIECES_AT_ONCE = 3


class Uploader(Loader):
    def __init__(self, session: Session) -> None:
        self._session = session

    def load_file(self, path: Path, read: Json) -> Dataset:
        return self._upload(Body.of_file(path), path.name, read)

    def load_frame(self, table: Any, name: str, read: Json) -> Dataset:
        return self._upload(arrow_body(table), f"{name}.arrow", read)

    def load_matrix(self, values: Any, name: str, read: Json) -> Dataset:
        if hasattr(values, "tocsr"):
            return self._upload(sparse_body(values), f"{name}.npz", read)
        return self._upload(npy_body(values), f"{name}.npy", read)

    def _upload(self, body: Body, filename: str, read: Json) -> Dataset:
        query = {"filename": filename, **read}
        try:
            return Dataset.of(self._session.json("POST", route("datasets"), body, **query))
        except ServiceError as error:
            if error.status not in (413, 422) or filename in error.detail:
                raise
            raise ServiceError(error.code, f"{filename}: {error.detail}", error.status) from None


class RemoteModel(Model):
    """It stays with the model that gave its first answer, even if the name passes to another."""

    def __init__(self, session: Session, name: str) -> None:
        self._session = session
        self._uploader = Uploader(session)
        self._etag: str | None = None
        self.name = name

    def describe(self) -> Json:
        return self._send("GET", [], read_json)

    def keep(self, name: str) -> Model:
        kept = RemoteModel(self._session, name)
        kept._send("PUT", [], read_json, Body.of_json({"job": self.name}))
        return kept

    def upload(self, path: FilePath) -> Model:
        self._send("PUT", ["file"], read_json, Body.of_file(path))
        return self

    def delete(self) -> None:
        with unless_gone():
            self._send("DELETE", [], read_json)

    def _transform(self, view: str, data: Any, to: str | None) -> Array:
        options = {"view": view, "to": to}
        if is_array(data):
            return self._transform_rows(data, options)
        body = Body.of_json(options | {"data": self._reference(data, "data")})
        return self._send("POST", ["transform"], read_npy, body, Accept=NPY)

    def _transform_rows(self, rows: Array, options: Json) -> Array:
        """Many rows go in pieces, so that sending, mapping and receiving overlap."""

        def piece(start: int, stop: int) -> Array:
            body, query = npy_body(rows[start:stop]), options | {"first_row": start or None}
            return self._send("POST", ["transform"], read_npy, body, query)

        step = max(1, _PIECE_BYTES // max(1, rows[:1].nbytes))
        # The first answer also ties the handle to its model.
        first = piece(0, step)
        if len(rows) <= step:
            return first
        mapped = np.empty((len(rows), first.shape[1]), first.dtype)
        mapped[:step] = first

        def fill(start: int) -> None:
            mapped[start : start + step] = piece(start, start + step)

        with ThreadPoolExecutor(_PIECES_AT_ONCE) as threads:
            list(threads.map(fill, range(step, len(rows), step)))
        return mapped

    def _ask(self, question: str, rows: Json, pairs: Any = None, **fields: Any) -> Json:
        for name, data in rows.items():
            fields[name] = self._reference(data, name, needs_ids(question, name))
        fields["pairs"] = self._uploader.pairs(pairs, "pairs")
        return self._send("POST", [question], read_json, Body.of_json(fields))

    def _save(self, path: FilePath, query: Json) -> Path:
        return self._send("GET", ["file"], saver(path), query=query)

    def _send(
        self,
        method: str,
        parts: list[str],
        read: Callable[[httpx.Response], Reply],
        body: Body | None = None,
        query: Json | None = None,
        **headers: str,
    ) -> Reply:
        def remember(response: httpx.Response) -> Reply:
            # A proxy that compresses marks the tag as weak, and a weak one matches nothing.
            self._etag = self._etag or response.headers.get("ETag", "").removeprefix("W/")
            return read(response)

        headers |= {"If-Match": self._etag} if self._etag else {}
        path = route("models", self.name, *parts)
        try:
            return self._session.send(method, path, remember, body, query, headers)
        except ServiceError as error:
            if error.status != 412:
                raise
            detail = (
                f"The name {self.name!r} now belongs to another model, whose vectors do not mix "
                f"with this one's. To go on with the new one, call client.model({self.name!r})."
            )
            raise ServiceError(error.code, detail, error.status) from None

    def _reference(self, data: Any, name: str, ids: bool = False) -> Any:
        frame = frames.is_frame(data) and hasattr(data, "to_numpy")
        frame = frame and (not ids or frames.counts_rows(data))
        if (frame or is_array(data)) and np.prod(data.shape) <= _INLINE_VALUES:
            rows = data.to_numpy() if frame else data
            if rows.dtype.kind in "biuf" and np.isfinite(rows).all():
                if not frame:
                    return rows.astype(np.float64)
                # Only the readers can tell whether whole numbers are features, ids or labels.
                if (rows % 1).any(axis=0).all():
                    return {"columns": list(map(str, data.columns)), "data": rows}
        return self._uploader.reference(data, name)


class RemoteResult(Result):
    """Arrays are fetched when asked for, and stay on the service until the job expires."""

    def __init__(self, session: Session, record: Json) -> None:
        super().__init__(record, RemoteModel(session, record["result"]["model"]))
        self._session = session

    def array(self, name: str) -> Array:
        return self._session.send("GET", self._route("arrays", name), read_npy)

    def matches(self, view: str | None = None) -> list[Json]:
        path, query = self._route("matches"), {"format": "json", "view": view, "details": True}
        return list(self._session.send("GET", path, lambda it: json.loads(it.read()), query=query))

    def save_matches(self, path: FilePath, view: str | None = None) -> Path:
        query = {"format": ending(path), "view": view, "details": True}
        return self._session.download(self._route("matches"), path, **query)

    def save_array(self, name: str, path: FilePath) -> Path:
        return self._session.download(self._route("arrays", name), path, format=ending(path))

    def save_h5ad(self, original: FilePath, path: FilePath, view: str | None = None) -> Path:
        body = Body.of_file(original)
        return self._session.send("POST", self._route("h5ad"), saver(path), body, {"view": view})

    def save(self, path: FilePath) -> Path:
        return self._session.download(self._route("bundle"), path)

    def delete(self) -> None:
        self._session.delete(self._route())

    def _row_facts(self, view: str) -> Json:
        return self._session.json("GET", self._route("views", view))

    def _route(self, *parts: str) -> str:
        return route("jobs", self.id, *parts)
