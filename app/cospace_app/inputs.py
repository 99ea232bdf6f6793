"""The ways in which a table reaches the service: as rows of JSON, as a file, or by its id."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any

import numpy as np
from blake3 import blake3
from pydantic import (
    Field,
    PlainValidator,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import to_json

from cospace_app.bodies import Upload
from cospace_app.context import LIGHT_BYTES, Service
from cospace_app.isolation import isolated
from cospace_app.readers import ReadLimits, ReadOptions, read_file
from cospace_app.readers.detection import detect_format
from cospace_app.readers.source import Source
from cospace_core.data.table import Table, check_finite
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array
from cospace_worker.settings import Settings
from cospace_worker.store import Store
from cospace_worker.store.tables import StoredTable, read_table, write_table

Ids = Annotated[list[StrictStr | StrictInt], Field(fail_fast=True)]
Labels = Annotated[list[StrictStr | StrictInt | None], Field(fail_fast=True)]
Numbers = Annotated[list[StrictFloat], Field(fail_fast=True)]

_ROWS: TypeAdapter[list[list[float]]] = TypeAdapter(Annotated[list[Numbers], Field(fail_fast=True)])


def data_schema(*entries: str, named: bool = False) -> WithJsonSchema:
    rows = {"type": "array", "items": {"type": "array", "items": {"type": list(entries)}}}
    forms: list[dict[str, Any]] = [{"type": "string"}, rows]
    if named:
        fields = {"columns": {"type": "array", "items": {"type": "string"}}, "data": rows}
        forms.append({"type": "object", "properties": fields, "required": list(fields)})
    description = "A dataset's id, or the rows themselves."
    return WithJsonSchema({"anyOf": forms, "description": description})


def parse_rows(value: Any) -> Array:
    if not isinstance(value, list) or not value:
        raise ValueError("Give a dataset's id, or a list of rows such as [[0, 1], [2, 3]]")
    try:
        rows = _ROWS.validate_python(value)
    except ValidationError as error:
        row, *column = error.errors(include_input=False)[0]["loc"]
        fault = f"row {row}, column {column[0]} is not a number" if column else ""
        raise ValueError(fault or f"row {row} is not a list of numbers") from None
    for number, row_values in enumerate(rows):
        if len(row_values) != len(rows[0]):
            raise ValueError(
                f"row {number} has {len(row_values)} values, but row 0 has {len(rows[0])}"
            )
    return np.array(rows, np.float64)


def _parse_data(value: Any) -> str | Table:
    if not isinstance(value, dict):
        return value if isinstance(value, str) else Table(parse_rows(value))
    if value.keys() != {"columns", "data"}:
        raise ValueError('Rows with column names are {"columns": [...], "data": [[...], ...]}')
    rows, names = parse_rows(value["data"]), value["columns"]
    if not isinstance(names, list) or list(map(type, names)) != [str] * rows.shape[1]:
        raise ValueError(f"columns must be a list of {rows.shape[1]} names, one for each column")
    return Table(rows, column_names=names)


Data = Annotated[str | Table, PlainValidator(_parse_data), data_schema("number", named=True)]


def load_table(store: Store, data: str | Table, name: str) -> Table:
    if isinstance(data, str):
        return read_table(store.blobs, store.datasets.use(data).blob)
    check_finite(data.values, name)
    return data


def store_rows(service: Service, table: Table, name: str) -> StoredTable:
    """Store a table that came as JSON, under the limits that the readers apply to files."""
    for side, size in (("rows", table.rows), ("columns", table.columns)):
        limit = getattr(service.settings, f"max_{side}")
        if size > limit:
            raise InputError(
                "too_large",
                f"{name} has {size} {side}; the limit is {limit} (COSPACE_MAX_{side.upper()}).",
            )
    check_finite(table.values, name, table.column_names, missing=True)
    return write_table(service.store.blobs, table)


@dataclass(frozen=True)
class UploadedFile:
    upload: Upload
    filename: str | None
    options: ReadOptions

    @property
    def dataset_id(self) -> str:
        """The ending says how a file is read, and the rest of its name says nothing."""
        options = self.options.model_dump(include=set(ReadOptions.model_fields), exclude_none=True)
        return "ds_" + blake3(to_json([self.upload.digest, self._endings, options])).hexdigest(16)

    def store(self, service: Service) -> StoredTable:
        """Read it into a draft. This blocks."""
        if self._is_harmless(_read_limits(service.settings)):
            return self._read_into(service.settings, service.store)
        # A child that is killed cannot remove the files that it has unpacked.
        with tempfile.TemporaryDirectory(dir=self.upload.path.parent) as scratch:
            return isolated(partial(self._read_apart, service.settings, scratch), service.settings)

    @property
    def _endings(self) -> list[str]:
        endings = PurePosixPath((self.filename or "").lower()).suffixes
        return endings[-2:] if endings[-1:] in ([".gz"], [".bz2"], [".xz"]) else endings[-1:]

    def _is_harmless(self, limits: ReadLimits) -> bool:
        """Whether it is not compressed, and is `.npy`, which needs no parsing, or a little text."""
        source = Source(self.upload.path, self.filename or "", self.options, limits)
        try:
            with self.upload.path.open("rb") as file:
                plain = file.read(64) == source.start(64)
            format = (self.options.format or detect_format(source)) if plain else None
        except Exception:
            # The reader meets the same fault, and explains it.
            return False
        return format == "npy" or (format in ("table", "vec") and self.upload.size <= LIGHT_BYTES)

    def _read_apart(self, settings: Settings, scratch: str) -> StoredTable:
        tempfile.tempdir = scratch
        return self._read_into(settings, Store(settings))

    def _read_into(self, settings: Settings, store: Store) -> StoredTable:
        limits = _read_limits(settings)
        table, report = read_file(self.upload.path, self.filename, self.options, limits)
        read = report.model_dump(mode="json", exclude_defaults=True)
        return write_table(store.blobs, table, read)


def _read_limits(settings: Settings) -> ReadLimits:
    return ReadLimits(
        max_bytes=settings.max_decompressed_bytes,
        max_rows=settings.max_rows,
        max_columns=settings.max_columns,
        max_json_depth=settings.max_json_depth,
    )
