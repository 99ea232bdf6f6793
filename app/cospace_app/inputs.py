"""The ways in which a table reaches the service: as rows of JSON, as a file, or by its id."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any

import numpy as np
from blake3 import blake3
from pydantic import (
    PlainValidator,
)
from pydantic_core import to_json

from cospace_app.bodies import Upload
from cospace_app.context import LIGHT_BYTES, Service
from cospace_app.isolation import isolated
from cospace_app.readers import ReadLimits, ReadOptions, read_file, sniff_format
from cospace_app.submission.inline import data_schema, parse_rows
from cospace_core.data.table import Table, check_finite
from cospace_core.errors import InputError
from cospace_core.model.file import read_npy_header
from cospace_worker.settings import Settings
from cospace_worker.store import Store
from cospace_worker.store.tables import StoredTable, read_table, write_table


def _parse_data(value: Any) -> str | Table:
    if not isinstance(value, dict):
        return value if isinstance(value, str) else Table(parse_rows(value, missing=True))
    if value.keys() != {"columns", "data"}:
        raise ValueError('Rows with column names are {"columns": [...], "data": [[...], ...]}')
    rows, names = parse_rows(value["data"], missing=True), value["columns"]
    if not isinstance(names, list) or list(map(type, names)) != [str] * rows.shape[1]:
        raise ValueError(f"columns must be a list of {rows.shape[1]} names, one for each column")
    return Table(rows, column_names=names)


Data = Annotated[
    str | Table, PlainValidator(_parse_data), data_schema("number", "null", named=True)
]


def load_table(store: Store, data: str | Table, name: str) -> Table:
    if isinstance(data, str):
        return read_table(store.blobs, store.datasets.use(data).blob)
    check_finite(data.values, name, missing=True)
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
            return self._read_into(self._for_mapping(service.settings), service.store)
        # A child that is killed cannot remove the files that it has unpacked.
        with tempfile.TemporaryDirectory(dir=self.upload.path.parent) as scratch:
            return isolated(partial(self._read_apart, service.settings, scratch), service.settings)

    @property
    def _endings(self) -> list[str]:
        endings = PurePosixPath((self.filename or "").lower()).suffixes
        return endings[-2:] if endings[-1:] in ([".gz"], [".bz2"], [".xz"]) else endings[-1:]

    def _is_harmless(self, limits: ReadLimits) -> bool:
        """Whether it is not compressed, and is `.npy`, which needs no parsing, or a little text."""
        format = sniff_format(self.upload.path, self.filename, self.options, limits)
        return format == "npy" or (format in ("table", "vec") and self.upload.size <= LIGHT_BYTES)

    def _for_mapping(self, settings: Settings) -> Settings:
        """An `.npy` of plain floats is mapped, not unpacked, so by default it may be larger."""
        with suppress(Exception), self.upload.path.open("rb") as file:
            _, fortran, dtype = read_npy_header(file)
            as_stored = not fortran and dtype in (np.float32, np.float64)
            if as_stored and "max_decompressed_bytes" not in settings.model_fields_set:
                return settings.model_copy(
                    update={"max_decompressed_bytes": settings.max_body_bytes}
                )
        return settings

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
