"""What may be passed as data, and how it reaches the service."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from numpy.typing import ArrayLike

from cospace_client import frames, tables
from cospace_client.binary import npy_body, npz_body, sparse_body
from cospace_client.errors import ServiceError
from cospace_client.session import Body, FilePath, Json, Session, route

_DATASET_ID = re.compile(r"ds_[0-9a-f]{32}")


@dataclass(frozen=True)
class Dataset:
    """Data that the service holds. `read` says how its file was read."""

    id: str
    rows: int
    columns: int
    read: Json

    @classmethod
    def of(cls, record: Json) -> "Dataset":
        return cls(record["id"], record["rows"], record["columns"], record["read"])


# Data frames and scipy's sparse matrices pass too; they are recognised by their methods.
Data: TypeAlias = ArrayLike | FilePath | Dataset | Any


class View:
    """Data, with what is known about its rows.

    `ids`, `labels` and `weights` hold one entry a row, or name a column of a data frame or file.
    `read` says how to read a file. `options` are a view's other fields, such as `kind="graph"`.
    """

    def __init__(
        self,
        data: Data,
        *,
        ids: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        read: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        given = {"ids": ids, "labels": labels, "weights": weights}
        self.data = data
        self.per_row = {name: entries for name, entries in given.items() if entries is not None}
        self.read = dict(read or {})
        self.options = options

    @classmethod
    def of(cls, data: "Data | View") -> "View":
        return data if isinstance(data, View) else cls(data)

    @property
    def columns(self) -> dict[str, str]:
        """The per-row fields that name a column."""
        return {name: column for name, column in self.per_row.items() if isinstance(column, str)}


def is_path(data: Data) -> TypeGuard[FilePath]:
    if isinstance(data, str):
        return not _DATASET_ID.fullmatch(data)
    return isinstance(data, os.PathLike)


def is_array(data: Data) -> bool:
    """Whether the data is dense and in memory."""
    return not (isinstance(data, str | os.PathLike | Dataset) or hasattr(data, "tocsr"))


def upload(session: Session, data: Data, name: str, read: Mapping[str, Any]) -> Dataset:
    if is_path(data):
        name = filename = Path(data).name
        body = Body.of_file(Path(data).expanduser())
    elif hasattr(data, "tocsr"):
        filename, body = f"{name}.npz", sparse_body(data)
    else:
        rows = tables.numbers(data, name)
        if names := frames.column_names(data, rows):
            filename, body = f"{name}.npz", npz_body(values=rows, column_names=names)
        else:
            filename, body = f"{name}.npy", npy_body(rows)
    try:
        record = session.json("POST", route("datasets"), body, **{"filename": filename, **read})
    except ServiceError as error:
        if error.status not in (413, 422) or name in error.detail:
            raise
        raise ServiceError(error.code, f"{name}: {error.detail}", error.status) from None
    return Dataset.of(record)


def dataset_id(session: Session, data: Data, name: str, **read: Any) -> str:
    """Uploads whatever the service does not hold yet."""
    if isinstance(data, Dataset):
        return data.id
    if isinstance(data, str) and not is_path(data):
        return data
    return upload(session, data, name, read).id


def view_fields(session: Session, view: View, name: str) -> Json:
    """A view as a job's request has it."""
    data, per_row, read = view.data, dict(view.per_row), dict(view.read)
    edges = view.options.get("kind") == "graph" and is_array(data) and tables.has_text(data)
    if frames.is_frame(data) and not edges:
        data, per_row = frames.split_frame(data, per_row, name)
    elif is_path(data):
        read |= {f"{field[:-1]}_column": per_row.pop(field) for field in view.columns}
    fields = {field: tables.entries(values, field, name) for field, values in per_row.items()}
    reference = tables.as_lists(data) if edges else dataset_id(session, data, name, **read)
    return {"data": reference, **fields, **view.options}


def pairs_field(session: Session, pairs: Data | Mapping[Any, Any] | None, name: str) -> Any:
    """Pairs of row numbers or ids: a dataset's id for a file, else lists."""
    if pairs is None:
        return None
    if isinstance(pairs, Mapping):
        pairs = list(pairs.items())
    return tables.as_lists(pairs) if is_array(pairs) else dataset_id(session, pairs, name)
