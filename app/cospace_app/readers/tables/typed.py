"""From columns that have types of their own to a table. Parquet and JSON both end here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.readers.numerals import Kind, NumberParser, kind_of
from cospace_app.readers.source import Source, quoted
from cospace_app.readers.tables.assembly import Assembly
from cospace_app.readers.tables.columns import Column, Roles, column_kind
from cospace_app.readers.tables.vectors import VectorParser
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array

# Arrow arrays of one length, by the position of their column.
Batch: TypeAlias = Mapping[int, Any]

SAMPLE_ROWS = 32


def is_list(type: Any) -> bool:
    kinds = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(test(type) for test in kinds)


def kind_of_type(type: Any) -> Kind | None:
    """None for what can be neither values nor names, such as a list of tags."""
    if pa.types.is_dictionary(type):
        return "text"
    if is_list(type):
        return "vector" if kind_of_type(type.value_type) in ("whole", "real") else None
    if pa.types.is_integer(type) or pa.types.is_boolean(type):
        return "whole"
    if pa.types.is_floating(type) or pa.types.is_decimal(type):
        return "real"
    if pa.types.is_null(type):
        return "empty"
    return None if pa.types.is_nested(type) else "text"


def describe(position: int, name: str | None, first: Any, is_index: bool = False) -> Column | None:
    """A column, judged by its first entries. Text may spell numbers or vectors."""
    kind = kind_of_type(first.type)
    if kind is None or kind == "vector":
        return kind and Column(position, name, kind)
    sample = ["" if entry is None else str(entry) for entry in first[:SAMPLE_ROWS].to_pylist()]
    if kind == "text" and not is_index:
        spelt = column_kind([kind_of(entry) for entry in sample], position == 0)
        padded = any(entry[:1] == "0" and entry[1:2].isdigit() for entry in sample)
        kind = kind if padded or spelt == "empty" else spelt
    return Column(position, name, kind, sample, is_index)


@dataclass(frozen=True)
class _Block:
    source: Source
    batch: Batch
    first_row: int
    rows: int
    parser: NumberParser
    vectors: VectorParser

    def __len__(self) -> int:
        return self.rows

    def entries(self, column: Column) -> Any:
        return self._checked(column, ("whole", "real", "text"))

    def _checked(self, column: Column, kinds: tuple[Kind, ...]) -> Any:
        """The column's entries, which are text or of one of the `kinds`."""
        entries = self.batch[column.position][: self.rows]
        if isinstance(entries, pa.DictionaryArray):
            if kind_of_type(entries.type.value_type) == "text":
                sizes = pc.binary_length(entries.dictionary).take(entries.indices)
                self.source.check_bytes(pc.sum(sizes).as_py() or 0)
            entries = entries.dictionary_decode()
        if pa.types.is_null(entries.type) or pa.types.is_large_string(entries.type):
            return entries.cast(pa.string())
        if not pa.types.is_string(entries.type) and kind_of_type(entries.type) not in kinds:
            held = quoted(entries.type)
            complaint = (
                f"cannot use column {quoted(column.title)}, which holds {held}, in that role."
            )
            raise self.source.error("not_a_number", complaint)
        return entries

    def numbers(self, columns: Sequence[Column]) -> Array:
        if columns and columns[0].kind == "vector":
            return self._parse(columns[0])
        by_column = np.array([self._parse(column) for column in columns])
        return np.ascontiguousarray(by_column.reshape(len(columns), self.rows).T)

    def _parse(self, column: Column) -> Array:
        def place(row: int) -> str:
            return f"row {self.first_row + row} (counting from 0), column {quoted(column.title)}"

        if column.kind == "vector":
            return self.vectors.matrix(self._checked(column, ("vector",)), place)
        return self.parser.numbers(self._checked(column, ("whole", "real")), place)


def read_batches(source: Source, roles: Roles, batches: Iterable[Batch]) -> Table:
    assembly = Assembly(source, roles, untyped=False)
    parsers = NumberParser(source, source.options.decimal), VectorParser(source)
    for batch in batches:
        rows = assembly.room(len(next(iter(batch.values()))))
        assembly.add(_Block(source, batch, assembly.rows, rows, *parsers))
        if not assembly.room(1):
            break
    return assembly.table()
