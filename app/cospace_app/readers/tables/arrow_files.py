"""Parquet and Arrow files, and data frames in memory."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cospace_app.readers.names import RANGE_INDEX, is_id_name
from cospace_app.readers.source import Reading, Source
from cospace_app.readers.tables.typed import SAMPLE_ROWS, Arrays, read_typed

_BATCH_VALUES = 1 << 20


def read_parquet(source: Source) -> Reading:
    metadata = pq.read_metadata(source.path)
    size = _batch_rows(source, metadata.num_columns, _check_size(source, metadata))
    # Text stored as codes is kept so until its size is known: one long name may fill each row.
    schema = metadata.schema.to_arrow_schema()
    extended = {field.name for field in schema if isinstance(field.type, pa.BaseExtensionType)}
    leaves = map(metadata.schema.column, range(metadata.num_columns))
    coded = [
        leaf.path
        for leaf in leaves
        if leaf.physical_type == "BYTE_ARRAY" and not leaf.max_repetition_level
        if leaf.path not in extended and leaf.logical_type.type != "JSON"
    ]
    reading = {"read_dictionary": coded, "pre_buffer": False, "buffer_size": 1 << 20}
    with pq.ParquetFile(source.path, metadata=metadata, **reading) as file:
        # Before pyarrow 26, a batch cannot span row groups if a struct holds such codes.
        nested = not set(coded) <= set(schema.names)
        spans = [[group] for group in range(metadata.num_row_groups)] if nested else [None]
        batches = (it for span in spans for it in file.iter_batches(size, span, use_threads=False))
        return _read(source, file.schema_arrow, batches, metadata.num_rows)


def read_arrow(source: Source) -> Reading:
    """The file form, which is also Feather, or the stream that Hugging Face's datasets write."""
    with pa.memory_map(str(source.path)) as file:
        reader = (pa.ipc.open_file if source.start(6) == b"ARROW1" else pa.ipc.open_stream)(file)
        table = reader.read_all()
    table.validate(full=True)
    return read_frame(source, table)


def read_frame(source: Source, table: Any) -> Reading:
    size = _batch_rows(source, table.num_columns, table.nbytes // max(1, 4 * table.num_rows))
    batches = table.to_batches(size) if table.num_columns else []
    if batches and 4 * len(batches[0]) < min(size, table.num_rows):
        # Batches this short cost more than a copy does, and show too little of their columns.
        cuts = range(0, table.num_rows, size)
        batches = (table.slice(start, size).combine_chunks().to_batches()[0] for start in cuts)
    return _read(source, table.schema, batches, table.num_rows)


def _batch_rows(source: Source, columns: int, values: int) -> int:
    """A batch costs time for each column, so a wide file takes longer batches."""
    return source.rows_wanted(
        max(SAMPLE_ROWS, min(64 * columns, 8192), _BATCH_VALUES // max(1, values))
    )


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


def _read(source: Source, schema: Any, batches: Iterable[Any], total: int) -> Reading:
    """pandas stores an index as a column or, if it is a range, only in the schema."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = {str(it["name"] or RANGE_INDEX): it for it in indexes if isinstance(it, dict)}
    ranges = {name: it for name, it in ranges.items() if name not in schema.names}

    def parts() -> Iterator[Arrays]:
        row = 0
        for batch in batches:
            rows = np.arange(row, row := row + batch.num_rows)
            part: Arrays = {
                n: pa.array(it["start"] + it["step"] * rows) for n, it in ranges.items()
            }
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                part[f"{name} ({len(part)})" if name in part else name] = column
            yield part

    named = [*ranges, *(name for name in indexes if isinstance(name, str))]
    return read_typed(source, parts(), [name for name in named if not is_id_name(name)], total)
