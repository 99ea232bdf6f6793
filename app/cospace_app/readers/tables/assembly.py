"""Gathers blocks of columns into a table, and settles what needed all the rows to tell."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.exports.spreadsheet import unguard_formula
from cospace_app.readers.growing import GrowingMatrix
from cospace_app.readers.lines import Strings
from cospace_app.readers.names import as_written, labels_as_written, to_ids, to_labels, to_weights
from cospace_app.readers.numerals import NUMERIC, kind_of
from cospace_app.readers.source import Source, listing, quoted
from cospace_app.readers.tables.columns import Column, Roles
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array


class Block(Protocol):
    """Some consecutive rows of a file."""

    def __len__(self) -> int: ...
    def numbers(self, columns: Sequence[Column]) -> Array: ...
    def entries(self, column: Column) -> Any: ...


class Assembly:
    """`untyped` says that the entries are a text table's, where `7` may be a number."""

    def __init__(self, source: Source, roles: Roles, untyped: bool) -> None:
        self.rows = 0
        self._source = source
        self._roles = roles
        self._untyped = untyped
        self._bytes = 0
        self._values = GrowingMatrix()
        self._weights: list[Array] = []
        self._aside: dict[Column, list[Any]] = {column: [] for column in roles.aside}

    def room(self, rows: int) -> int:
        """How many of `rows` further rows the row limit admits."""
        return self._source.rows_wanted(self.rows + rows) - self.rows

    def add(self, block: Block) -> None:
        if not len(block):
            return
        self._source.check_shape(self.rows + len(block), 0)
        values = block.numbers(self._roles.values)
        self._source.check_shape(0, values.shape[1])
        self._values.append(values)
        self._bytes += values.nbytes
        if self._roles.weight:
            self._weights.append(block.numbers([self._roles.weight])[:, 0])
        for column, chunks in self._aside.items():
            chunks.append(block.entries(column))
            self._bytes += chunks[-1].nbytes
        self._source.check_bytes(self._bytes)
        self.rows += len(block)

    def values(self) -> Array:
        if not self.rows:
            raise self._source.error("empty_file", "has no rows of numbers.")
        return self._values.finish()

    def drop_last(self, count: int) -> None:
        self.rows -= count

    def table(self) -> Table:
        source, roles = self._source, self._roles
        values = self.values()[: self.rows]
        self._settle_spare()
        ids = roles.id and to_ids(self._entries(roles.id, as_written))
        labels = roles.label and to_labels(self._entries(roles.label, labels_as_written))
        weights = to_weights(
            source, np.concatenate(self._weights)[: self.rows] if roles.weight else None
        )
        ends = [to_ids(self._entries(column, as_written)) or [] for column in roles.pair]
        if ends and any("" in names for names in ends):
            row = min(names.index("") for names in ends if "" in names)
            raise source.error("ragged_rows", f"lacks a name in row {row} (counting from 0).")
        self._report()
        pairs = list(zip(*ends, strict=True)) or None
        groups = roles.group and to_labels(self._entries(roles.group, labels_as_written))
        names = self._names(values)
        return Table(values, ids or None, labels or None, weights, pairs, names, groups or None)

    def _names(self, values: Array) -> list[str] | None:
        """A column of vectors does not name their entries."""
        names = [column.name or "" for column in self._roles.values]
        return names if any(names) and len(names) == values.shape[1] else None

    def _column(self, column: Column) -> Any:
        chunks = self._aside[column]
        if len({chunk.type for chunk in chunks}) > 1:
            chunks = [chunk.cast(pa.string()) for chunk in chunks]
        return pa.chunked_array(chunks)[: self.rows].combine_chunks()

    def _entries(self, column: Column, typed: Callable[[list[str]], list[Any]]) -> list[Any]:
        entries = self._column(column)
        return typed(_tidy_names(entries)) if self._untyped else list(entries.to_pylist())

    def _settle_spare(self) -> None:
        """Text that differs from row to row names the rows; text that repeats labels them."""
        options, roles = self._source.options, self._roles
        for column in roles.spare:
            if column.kind == "empty":
                self._check_still_empty(column)
        if roles.pair:
            return
        named = [column for column in roles.spare if column.kind != "empty"]
        named.sort(key=lambda column: (column.kind != "text", not column.is_index))
        repeating = [
            c for c in named if 4 * pc.count_distinct(self._column(c)).as_py() <= 3 * self.rows
        ]
        if options.id_column is None and roles.id is None:
            distinct = (c for c in named if c not in repeating and not self._counts_rows(c))
            roles.id = next(distinct, None)
        classes = [column for column in repeating if column.kind == "text"]
        if options.label_column is None and roles.label is None and len(classes) == 1:
            roles.label = classes[0]

    def _counts_rows(self, column: Column) -> bool:
        """Row numbers are no ids: R's start at 1 and pandas' at 0, so they would join wrongly."""
        entries = self._column(column)
        if str(entries[0].as_py()).strip() not in ("0", "1", "0.0", "1.0"):
            return False
        numbers = as_written([str(entry).strip() for entry in entries.to_pylist()])
        return isinstance(first := numbers[0], int) and numbers == list(
            range(first, first + self.rows)
        )

    def _check_still_empty(self, column: Column) -> None:
        entries = pc.unique(self._column(column).drop_null()).to_pylist()
        if any(kind_of(str(entry)) in NUMERIC for entry in entries):
            raise self._source.error(
                "not_finite",
                f"has an empty cell at row 0, column {quoted(column.title)}, and numbers below "
                "it. Fill the column in, or leave it out with `ignore_columns`.",
            )

    def _report(self) -> None:
        source, roles = self._source, self._roles
        chosen = {"id_column": roles.id, "label_column": roles.label, "weight_column": roles.weight}
        chosen["group_column"] = roles.group
        source.found.update({key: column.title for key, column in chosen.items() if column})
        if roles.values and roles.values[0].kind == "vector":
            source.found["key"] = roles.values[0].title
        used = {
            column.position for column in (*roles.values, *roles.pair, *chosen.values()) if column
        }
        ignored = [
            column.title
            for column in roles.columns
            if column.position not in used and (column.name or column.kind != "empty")
        ]
        source.found.update(ignore_columns=ignored, pairs=bool(roles.pair))
        if ignored:
            source.notes.append(f"Columns left out: {listing(ignored)}.")


def _tidy_names(entries: Strings) -> list[str]:
    """Names without stray spaces, split accents or formula guards.

    Names that only such details tell apart, as among tokens, stay as they are.
    """
    written: list[str] = entries.to_pylist()
    bare = pc.ascii_trim(entries, " \t\n'").equals(entries)
    if bare and pc.all(pc.string_is_ascii(entries)).as_py():
        return written
    tidy = [normalize("NFC", name.strip() or name.strip(" ")) for name in written]
    distinct = len(set(tidy)) == len(set(written))
    return list(map(unguard_formula, tidy if distinct else written))
