"""Parquet: a column of vectors, as vector databases export, or plain columns of numbers."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cospace_app.readers.source import Source
from cospace_app.readers.tables.columns import Column, assign_roles
from cospace_app.readers.tables.typed import SAMPLE_ROWS, Batch, describe, is_list, read_batches
from cospace_core.data.table import Table

_BATCH_VALUES = 1 << 18


def read_parquet(source: Source) -> Table:
    metadata = pq.read_metadata(source.path)
    width = _check_size(source, metadata)
    if not metadata.num_rows:
        raise source.error("empty_file", "has no rows.")
    reading = {
        "read_dictionary": _coded_text(metadata),
        "pre_buffer": False,
        "buffer_size": 1 << 20,
    }
    with pq.ParquetFile(source.path, metadata=metadata, **reading) as file:
        # A batch costs time for each column, so a wide file takes longer batches.
        size = source.rows_wanted(
            max(SAMPLE_ROWS, min(metadata.num_columns, 4096), _BATCH_VALUES // width)
        )
        batches = map(_flatten, file.iter_batches(size, use_threads=False))
        first = next(batches)
        roles = assign_roles(source, _columns(first, file.schema_arrow))
        return read_batches(source, roles, _by_position(first, batches))


def _check_size(source: Source, metadata: Any) -> int:
    """Check what the footer says that the rows wanted will take, and return the values in a row."""
    source.check_shape(source.rows_wanted(metadata.num_rows), metadata.num_columns)
    rows = values = stored = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if rows < source.rows_wanted(metadata.num_rows):
            rows += group.num_rows
            stored += group.total_byte_size
            values += sum(group.column(at).num_values for at in range(group.num_columns))
    width = max(1, values // max(1, rows))
    source.check_shape(source.rows_wanted(rows), width, 4)
    source.check_bytes(stored * source.rows_wanted(rows) // max(1, rows))
    return width


def _coded_text(metadata: Any) -> list[str]:
    """Text stored as codes is kept so until its size is known: one long name may fill each row."""
    group = metadata.row_group(0)
    return [
        column.path_in_schema
        for column in map(group.column, range(group.num_columns))
        if column.physical_type == "BYTE_ARRAY" and column.has_dictionary_page
    ]


def _flatten(batch: Any) -> Any:
    """A struct's fields become columns of their own, such as `metadata.label`."""
    table = pa.table(batch)
    return table.flatten() if any(map(pa.types.is_struct, table.schema.types)) else table


def _columns(first: Any, schema: Any) -> list[Column]:
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    described = (
        describe(position, name, _plain(column), name in indexes)
        for position, (name, column) in enumerate(
            zip(first.column_names, first.columns, strict=True)
        )
    )
    return [column for column in described if column]


def _by_position(first: Any, rest: Iterator[Any]) -> Iterator[Batch]:
    yield dict(enumerate(map(_plain, first.columns)))
    for table in rest:
        yield dict(enumerate(map(_plain, table.columns)))


def _plain(column: Any) -> Any:
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(array, pa.ExtensionArray) and is_list(array.storage.type):
        return array.storage
    return array
