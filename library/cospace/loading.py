"""Reads data and checks options in this process, by the service's own readers and requests."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from cospace.errors import InputError
from cospace_app.readers import (
    ReadLimits,
    ReadOptions,
    ReadReport,
    read_array,
    read_file,
    read_frame,
)
from cospace_app.submission.inline import complaints
from cospace_client.inputs import Dataset, Loader
from cospace_client.plain import Json, to_json
from cospace_core.data.table import Table
from cospace_worker.resources import memory_bytes

Fields = TypeVar("Fields", bound=BaseModel)


def validated(model: type[Fields], fields: Json) -> Fields:
    """The fields pass through JSON as they would to a service, so numpy values count as plain."""
    try:
        return model.model_validate(json.loads(to_json(fields)))
    except ValidationError as error:
        detail = complaints(error.errors(include_url=False, include_input=False))
        raise InputError("invalid_request", detail) from None


@dataclass(frozen=True)
class Loaded:
    table: Table
    filename: str | None = None
    read: Json | None = None


class Reader(Loader):
    """Holds the datasets of one call. The machine's memory is the only limit on their size."""

    def __init__(self) -> None:
        self._loaded: dict[str, Loaded] = {}
        self._limits = ReadLimits(memory_bytes(), memory_bytes(), memory_bytes())

    def find(self, data: Any) -> Loaded:
        """What a request's `data` field stands for."""
        if isinstance(data, Table):
            return Loaded(data)
        if data not in self._loaded:
            detail = f"{data} is a dataset on a service. Pass the data itself, or use the client."
            raise InputError("dataset_not_found", detail)
        return self._loaded[data]

    def load_file(self, path: Path, read: Json) -> Dataset:
        options = validated(ReadOptions, read)
        with _regular_file(path) as file:
            return self._add(*read_file(file, path.name, options, self._limits), path.name)

    def load_frame(self, table: Any, name: str, read: Json) -> Dataset:
        return self._add(*read_frame(table, name, validated(ReadOptions, read), self._limits))

    def load_matrix(self, values: Any, name: str, read: Json) -> Dataset:
        # The readers put a sparse matrix in order, in place.
        if hasattr(values, "tocsr") and not getattr(values, "has_canonical_format", True):
            values = values.copy()
        return self._add(*read_array(values, name, validated(ReadOptions, read), self._limits))

    def _add(self, table: Table, report: ReadReport, filename: str | None = None) -> Dataset:
        if isinstance(table.values, np.ndarray):
            # This may be the caller's own array, which nothing here may change.
            values = table.values.view()
            values.flags.writeable = False
            table = replace(table, values=values)
        read = report.model_dump(mode="json", exclude_defaults=True)
        key = f"ds_{len(self._loaded)}"
        self._loaded[key] = Loaded(table, filename, read)
        return Dataset(key, table.rows, table.columns, read)


@contextmanager
def _regular_file(path: Path) -> Iterator[Path]:
    """The path, or a copy of it if it is a pipe, which can be read only once."""
    if path.is_file():
        yield path
        return
    with path.open("rb") as pipe, TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        with Path(folder, "copy").open("wb") as copy:
            copyfileobj(pipe, copy)
        yield Path(copy.name)
