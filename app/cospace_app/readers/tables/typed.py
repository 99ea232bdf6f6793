"""From columns that have types of their own to a table. JSON, Parquet and Arrow all end here."""

import base64
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.readers.columns import Column, Kind, column_kind, kind_of
from cospace_app.readers.roles import bulk_columns
from cospace_app.readers.source import Reading, Source, listing, quoted
from cospace_app.readers.tables.assembly import Batch, assemble, gather
from cospace_app.readers.tables.lines import Dialect

# Arrow arrays of one length. A column is named by text, or by its position if it has no name.
Arrays: TypeAlias = dict[str | int, Any]

SAMPLE_ROWS = 32


def read_typed(
    source: Source, parts: Iterator[Arrays], indexes: Collection[str] = (), rows: int = 0
) -> Reading:
    """The first part says which columns there are. `indexes` names a data frame's index, and `rows`
    is the number of rows if it is known.
    """
    flat = (dict(_flatten(source, part)) for part in parts)
    if not (first := next(flat, None)):
        raise source.error("empty_file", "has no rows.")
    keys, late = list(first), dict[str | int, None]()
    columns = [_describe(at, key, first[key], key in indexes) for at, key in enumerate(keys)]
    bulk = bulk_columns(source, columns)

    def batches() -> Iterator[Batch]:
        rows = 0
        for part in chain([first], flat):
            size = len(next(iter(part.values()), ()))
            for key in part.keys() - first.keys():
                if any((it.name or "").startswith(f"{key}.") for it in bulk) and _count(part[key]):
                    complaint = f"has several entries in {quoted(key)} in a row after row {rows}."
                    raise source.error("ragged_rows", complaint)
                late[key] = None
            # A field that a batch lacks, or leaves empty, has no type there.
            arrays = [
                part[key] if key in part and _count(part[key]) else pa.nulls(size, first[key].type)
                for key in keys
            ]
            rows += size
            yield Batch.of_columns(arrays)

    dialect = Dialect(decimal=source.options.decimal)
    gathered = gather(source, dialect, columns, bulk, batches(), expected_rows=rows)
    reading = assemble(source, dialect, columns, gathered)
    if reading.table.column_names == list(map(str, range(reading.table.columns))):
        reading = reading._replace(table=replace(reading.table, column_names=None))
    note = f"Fields left out, since the first rows lack them: {listing(sorted(map(str, late)))}."
    return reading.adding(note) if late else reading


def _count(array: Any) -> int:
    return int(len(array) - array.null_count)


def _is_list(type: Any) -> bool:
    return isinstance(type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _kind_of_type(type: Any) -> Kind:
    if pa.types.is_integer(type) or pa.types.is_boolean(type):
        return "whole"
    if pa.types.is_floating(type) or pa.types.is_decimal(type):
        return "real"
    if _is_list(type) and _kind_of_type(type.value_type) in ("whole", "real"):
        return "vector"
    return "empty" if pa.types.is_null(type) else "nested" if pa.types.is_nested(type) else "text"


def _flatten(source: Source, arrays: Arrays) -> Iterator[tuple[str | int, Any]]:
    """Plain arrays. A struct's fields are named like `metadata.label`; a list of one is opened."""
    for key, array in arrays.items():
        if isinstance(array, pa.ExtensionArray) and not isinstance(array, pa.UuidArray):
            array = array.storage
        if isinstance(array, pa.DictionaryArray):
            if _kind_of_type(array.type.value_type) == "text":
                sizes = pc.binary_length(array.dictionary.cast(pa.large_binary()))
                source.check_bytes(pc.sum(sizes.take(array.indices)).as_py() or 0)
            array = array.dictionary_decode()
        type = array.type
        if pa.types.is_struct(type) and type.num_fields:
            fields = (f"{key}.{field.name}" for field in type)
            yield from _flatten(source, dict(zip(fields, array.flatten(), strict=True)))
        elif _is_list(type) and pa.types.is_nested(type.value_type) and _longest(array) == 1:
            filled = pc.list_value_length(array).fill_null(0).to_numpy()
            opened = array.flatten().take(pa.array(np.cumsum(filled) - 1, mask=filled == 0))
            yield from _flatten(source, {key: opened})
        else:
            text = type in (pa.null(), pa.large_string(), pa.string_view())
            yield key, array.cast(pa.string()) if text else array


def _longest(lists: Any) -> int:
    return pc.max(pc.list_value_length(lists)).as_py() or 0


def _describe(position: int, key: str | int, array: Any, is_index: bool) -> Column:
    """A column, judged by its first entries. Text may spell numbers or vectors."""
    name, kind = key if isinstance(key, str) else None, _kind_of_type(array.type)
    # Some programs write every number in quotes.
    if _is_list(array.type) and pa.types.is_string(array.type.value_type):
        spelt = column_kind(list(map(kind_of, array[:3].flatten().drop_null()[:9].to_pylist())))
        kind = "vector" if spelt == "real" else kind
    if kind == "vector":
        lengths = pc.list_value_length(array).drop_null().to_numpy()
        width = int(np.median(lengths[lengths > 0]) + 0.5) if lengths.any() else 1
        return Column(position, name, kind, typed=True, width=width)
    filled = [] if kind in ("whole", "real") else array.drop_null()
    sample = list(map(_text, filled[: 3 if kind == "nested" else SAMPLE_ROWS]))
    if kind == "text" and not is_index:
        spelt = column_kind(list(map(kind_of, sample)), position == 0)
        padded = any(entry[:1] == "0" and entry[1:2].isdigit() for entry in sample)
        kind = kind if padded or not pa.types.is_string(array.type) else spelt
    return Column.of(position, name, kind, sample, is_index=is_index, typed=True)


def _text(scalar: Any) -> str:
    entry = scalar.as_py()
    return base64.b64encode(entry).decode() if isinstance(entry, bytes) else str(entry)
