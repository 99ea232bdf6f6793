"""Maps one shard a batch at a time, so that memory does not grow with its size."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cospace_core.data.table import Table, float_type
from cospace_core.errors import InputError
from cospace_core.model.file import read_npy_header
from cospace_core.model.fitted import Model
from cospace_core.model.maps import Landmarks
from cospace_core.model.queries.transform import (
    find_view,
    in_fitted_order,
    output_columns,
    transform,
)
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

# 16 MB of float32: a fair row group, and few enough batches that their overhead does not count.
_BATCH_VALUES = 1 << 22
_NEW_COLUMN = "embedding"
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Route:
    """From one of a model's views into the common space, or into another view."""

    model: Model
    view: str
    to: str | None

    def widths(self) -> tuple[int, int]:
        """Of the rows that go in and come out. Refuses a route that does not exist."""
        given = find_view(self.model, self.view, "view").map
        marks = given.distances
        taken = marks.points.shape[1] if isinstance(marks, Landmarks) else len(given.mean)
        return taken, output_columns(self.model, self.view, taken, self.to)

    def batch_rows(self) -> int:
        return max(1, _BATCH_VALUES // max(self.widths()))

    def map(self, rows: Array, first: int) -> Array:
        floats = np.ascontiguousarray(rows, float_type(rows.dtype))
        return transform(self.model, self.view, floats, self.to, first)


def map_npy(route: Route, source: IO[bytes], destination: IO[bytes], progress: Progress) -> int:
    """Rows keep their order. A list of integers or strings, such as their ids, is copied."""
    shape, fortran, dtype = read_npy_header(source)
    if len(shape) == 1 and dtype.kind != "f":
        return _copy(source, destination)
    if len(shape) != 2 or dtype.kind not in "biuf":
        raise InputError("not_a_matrix", f"It holds {dtype} of shape {shape}, not rows of numbers.")
    (rows, columns), start = shape, source.tell()
    width = output_columns(route.model, route.view, columns, route.to)
    header = {"descr": float_type(dtype).str, "fortran_order": False, "shape": (rows, width)}
    np.lib.format.write_array_header_1_0(destination, header)
    for cut in blocks(rows, route.batch_rows()):
        # A map for each batch, so that the pages of earlier ones are let go.
        stored = np.memmap(source, dtype, "r", start, shape, "F" if fortran else "C")
        destination.write(route.map(np.asarray(stored[cut]), cut.start).data)
        progress(cut.stop / rows)
    return int(rows)


def map_parquet(
    route: Route, source: IO[bytes], destination: IO[bytes], progress: Progress, column: str | None
) -> int:
    """The vectors are replaced where they stand, and every other column is kept."""
    file = pq.ParquetFile(source, pre_buffer=False, buffer_size=1 << 20)
    stored, done = file.schema_arrow, 0
    if not file.metadata.num_rows and any(map(pa.types.is_null, stored.types)):
        # pandas cannot give a type to a column of no vectors.
        return _copy(source, destination)
    taken = _vector_columns(route, stored, column)
    place, kept = stored.get_field_index(taken[0]), [it for it in stored if it.name not in taken]
    place = sum(stored.get_field_index(it.name) < place for it in kept)
    field = _mapped_field(stored, taken, route.widths()[1])
    # Hugging Face's note repeats each column's length, which may no longer hold.
    notes = {name: it for name, it in (stored.metadata or {}).items() if name != b"huggingface"}
    schema = pa.schema([*kept[:place], field, *kept[place:]], notes)
    others = [it.name for it in kept]
    with pq.ParquetWriter(
        destination, schema, use_dictionary=others, write_statistics=others
    ) as writer:
        for batch in file.iter_batches(route.batch_rows(), use_threads=False):
            columns = batch.drop_columns(taken).columns
            columns.insert(place, _map_batch(route, batch.select(taken), field.type, done))
            writer.write_batch(pa.record_batch(columns, schema))
            done += batch.num_rows
            progress(done / file.metadata.num_rows)
        if not done:
            # Some readers refuse a file without a row group.
            writer.write_table(schema.empty_table())
    return done


def _copy(source: IO[bytes], destination: IO[bytes]) -> int:
    source.seek(0)
    shutil.copyfileobj(source, destination)
    return 0


def _vector_columns(route: Route, schema: Any, column: str | None) -> list[str]:
    """One column of lists, or else a column for each feature."""
    entries = {it.name: _entry_type(it.type) for it in schema}
    numeric = [name for name, kind in entries.items() if _is_number(kind)]
    lists = [name for name in numeric if _is_list(schema.field(name).type)]
    plain = [name for name in numeric if name not in lists]
    floats = {name for name in numeric if pa.types.is_floating(entries[name])}
    fitted = route.model.views[route.view].column_names
    if column is not None:
        found = [column] if column in lists else []
    elif fitted and set(fitted) <= set(plain):
        found = list(fitted)
    elif lists:
        found = [name for name in lists if name in floats] or lists
        found = found if len(found) == 1 else []
    else:
        found = [name for name in plain if name in floats]
    if not found:
        choice = (
            f"Set column to one of {', '.join(lists)}" if lists else "It has no lists of numbers"
        )
        raise InputError("no_vectors", f"Its vectors cannot be told. {choice[:500]}.")
    return found


def _mapped_field(schema: Any, taken: list[str], width: int) -> Any:
    first = schema.field(taken[0])
    kinds = [np.dtype(_entry_type(schema.field(it).type).to_pandas_dtype()) for it in taken]
    entry = pa.from_numpy_dtype(float_type(*kinds))
    if isinstance(first.type, pa.ListType | pa.LargeListType):
        return first.with_type((pa.list_ if pa.types.is_list(first.type) else pa.large_list)(entry))
    name = first.name if _is_list(first.type) else _NEW_COLUMN
    while name in schema.names and name not in taken:
        name += "_"
    return pa.field(name, pa.list_(entry, width))


def _map_batch(route: Route, batch: Any, kind: Any, first: int) -> Any:
    """A row without a vector stays without one."""
    vectors, absent = batch.column(0), None
    if not _is_list(vectors.type):
        rows = np.column_stack([it.to_numpy(zero_copy_only=False) for it in batch.columns])
        named = Table(rows, column_names=batch.schema.names)
        rows = np.asarray(in_fitted_order(route.model, route.view, named).values)
    elif vectors.null_count == len(vectors):
        return pa.nulls(len(vectors), kind)
    else:
        vectors = getattr(vectors, "storage", vectors)
        if vectors.null_count:
            # Another row stands in for those, so that an error still names the right one.
            absent = vectors.is_null().to_numpy(zero_copy_only=False)
            vectors = vectors.take(np.where(absent, absent.argmin(), np.arange(len(absent))))
        rows = _as_matrix(vectors, first)
    mapped = route.map(rows, first).astype(kind.value_type.to_pandas_dtype(), copy=False)
    flat = pa.Array.from_buffers(kind.value_type, mapped.size, [None, pa.py_buffer(mapped)])
    lists = pa.FixedSizeListArray.from_arrays(flat, mapped.shape[1]).cast(kind)
    return lists if absent is None else lists.take(pa.array(np.arange(len(absent)), mask=absent))


def _as_matrix(vectors: Any, first: int) -> Array:
    lengths = pc.list_value_length(vectors).to_numpy()
    if (odd := np.flatnonzero(lengths != lengths[0])).size:
        raise InputError(
            "ragged",
            f"Row {first + odd[0]} has {lengths[odd[0]]} values, but row {first} has {lengths[0]}.",
        )
    values: Array = vectors.flatten().to_numpy(zero_copy_only=False)
    return values.reshape(len(vectors), lengths[0])


def _is_list(kind: Any) -> bool:
    return isinstance(getattr(kind, "storage_type", kind), _LISTS)


def _entry_type(kind: Any) -> Any:
    return getattr(kind, "storage_type", kind).value_type if _is_list(kind) else kind


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))
