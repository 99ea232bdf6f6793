"""One input: a matrix whose rows are samples, with what is known about each row."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array, Matrix

Id: TypeAlias = str | int
Label: TypeAlias = str | int | None

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")


@dataclass(frozen=True)
class Table:
    """`values` is float32 or float64, dense or CSR, and may be read-only.

    A dictionary or an edge list has two names a row in `pairs`; `values` then holds whatever
    numbers stood beside them, which may be no columns at all.

    `groups` says which rows belong together, such as a donor's or a batch's. Only embeddings take
    the rest: NaN in dense `values` is a missing value, and `categories` holds columns of text by
    name, with None where an entry is missing. `other_text` holds those that the rows did not show
    to be categories, as one row cannot. A model that knows them as categories takes them too.

    `numbered_from` is 0 or 1 if the file had no ids but numbered its rows, as pandas and R do.
    """

    values: Matrix
    ids: Sequence[Id] | None = None
    labels: Sequence[Label] | None = None
    weights: Array | None = None
    pairs: Sequence[tuple[Id, Id]] | None = None
    column_names: Sequence[str] | None = None
    groups: Sequence[Label] | None = None
    categories: Mapping[str, Sequence[Label]] | None = None
    numbered_from: int | None = None
    other_text: Mapping[str, Sequence[Label]] | None = None

    @property
    def rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def columns(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Array) -> "Table":
        """The rows with these numbers, and what is known about them."""

        def pick(entries: Sequence[Any]) -> list[Any]:
            return [entries[row] for row in rows.tolist()]

        return replace(
            self,
            values=self.values[rows],
            ids=None if self.ids is None else pick(self.ids),
            labels=None if self.labels is None else pick(self.labels),
            weights=None if self.weights is None else self.weights[rows],
            pairs=None if self.pairs is None else pick(self.pairs),
            groups=None if self.groups is None else pick(self.groups),
            categories=self.categories and {n: pick(it) for n, it in self.categories.items()},
            numbered_from=None,
            other_text=None,
        )

    def shares_of_weight(self) -> Array:
        """The weights, scaled to sum to 1. One too small to count beside the largest becomes 0."""
        weights = np.ones(self.rows) if self.weights is None else self.weights.astype(np.float64)
        weights /= weights.max()
        weights[weights < 1e-12] = 0
        return np.asarray(weights / weights.sum())

    def weighted_rows(self) -> Array:
        """The numbers of the rows that have any weight."""
        return np.flatnonzero(self.shares_of_weight())


def float_type(*stored: np.dtype[Any]) -> np.dtype[Any]:
    """The smaller of float32 and float64 that holds these types' values."""
    return np.dtype(np.float32 if np.result_type(np.float32, *stored).itemsize == 4 else np.float64)


def with_row_names(tables: Sequence[Table]) -> list[Table]:
    """Make ids of a table's row numbers, if another table's ids are some of those numbers.

    R and pandas keep each row's number when they sort or filter a table, so the two then join.

    >>> numbered, turned = Table(np.eye(3), numbered_from=1), Table(np.eye(3), ids=[3, 1, 2])
    >>> with_row_names([numbered, turned])[0].ids
    [1, 2, 3]
    """

    def named(table: Table) -> Table:
        if table.ids is not None or table.numbered_from is None:
            return table
        numbers = range(table.numbered_from, table.numbered_from + table.rows)
        others = (other.ids for other in tables if other.ids)
        shared = any(all(isinstance(it, int) and it in numbers for it in ids) for ids in others)
        return replace(table, ids=list(numbers)) if shared else table

    return list(map(named, tables))


def check_finite(
    values: Matrix, name: str, column_names: Sequence[str] | None = None, missing: bool = False
) -> None:
    """Refuse NaN and infinity, naming the first one's row and column.

    With `missing`, a dense matrix may hold NaN.
    """
    entries = values if isinstance(values, np.ndarray) else values.data
    # A sum of squares reveals both faults in one pass, without a mask as large as the data.
    flat = entries.reshape(-1) if entries.flags.c_contiguous else entries
    with np.errstate(all="ignore"):
        if np.isfinite(np.vecdot(flat, flat)).all():
            return
    faults = np.isinf(entries) if missing and entries is values else ~np.isfinite(entries)
    if not faults.any():
        return
    first = int(faults.argmax())
    if isinstance(values, np.ndarray):
        row, column = divmod(first, values.shape[1])
    else:
        row = int(np.searchsorted(values.indptr, first, side="right")) - 1
        column = int(values.indices[first])
    called = f", which is {column_names[column][:60]!r}" if column_names else ""
    raise InputError(
        "not_finite",
        f"{name} has {entries.flat[first]} at row {row}, column {column} (counting from 0)"
        f"{called}. Fill that value in, or remove its row.",
    )


def check_lengths(rows: int, name: str, **per_row: Sequence[object] | Array | None) -> None:
    """Refuse ids, labels or weights that do not have one entry a row."""
    for field, entries in per_row.items():
        if entries is not None and len(entries) != rows:
            raise InputError(
                "length_mismatch",
                f"{name} has {rows} rows but {len(entries)} {field}. Give one for each row.",
            )


def check_spread(values: Matrix, name: str) -> None:
    """Refuse one row, or rows that are all equal: they have no shape to work with."""
    if min(values.shape) > 0 and _rows_differ(values):
        return
    raise InputError(
        "no_spread",
        f"{name} has no spread: it needs at least two rows that differ, and has "
        f"{values.shape[0]} x {values.shape[1]} values with all rows equal.",
    )


def _rows_differ(values: Matrix) -> bool:
    if isinstance(values, np.ndarray):
        return bool((values[0] != values[-1]).any() or np.ptp(values, axis=0).any())
    return bool((values.max(axis=0).toarray() != values.min(axis=0).toarray()).any())


def read_pairs(table: Table, name: str) -> list[tuple[Id, Id]]:
    """A table of known pairs as ids or row numbers, whether it was read as text or as numbers."""
    if table.pairs is not None:
        return list(table.pairs)
    values = table.values
    if not isinstance(values, np.ndarray) or table.columns != 2 or (values % 1).any():
        raise InputError(
            f"bad_{name}",
            f"{name} must have two columns, of ids or of whole row numbers; this dataset has "
            f"{table.columns} columns of other values. If its first two columns are the pairs, "
            "read it with `pairs`.",
        )
    return [(int(first), int(second)) for first, second in values]


def find_rows(references: Sequence[Id], ids: Sequence[Id] | None, rows: int) -> Array:
    """The row that each reference names, or -1. A repeated id names its first row.

    Text is an id. A whole number is an id where all ids are whole numbers, else a row number.
    """
    names = [] if ids is None else [str(name) for name in ids]
    row_of = {name: row for row, name in reversed(list(enumerate(names)))}
    numbered = bool(names) and all(_WHOLE_NUMBER.fullmatch(name) for name in names)

    def find(reference: Id) -> int:
        if isinstance(reference, str) or numbered:
            return row_of.get(str(reference), -1)
        return reference if 0 <= reference < rows else -1

    return np.fromiter(map(find, references), np.int64, len(references))
