"""Picks the matrix, ids, labels and weights out of a file of named arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from cospace_app.readers.arrays.matrices import check_matrix, to_values
from cospace_app.readers.names import is_id_name, is_label_name, to_ids, to_labels, to_weights
from cospace_app.readers.source import Source, listing, quoted
from cospace_core.data.table import Table, check_lengths

_COLUMN_NAMES = ("column_names", "columns", "feature_names", "var_names")


@dataclass(frozen=True)
class Stored:
    """An array that is not loaded yet. `dtype` is None for a sparse one.

    `load(rows)` gives at least the first `rows` rows, or all for None.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any] | None
    load: Callable[[int | None], Any]

    @property
    def numeric(self) -> bool:
        return self.dtype is None or self.dtype.kind in "biufc"

    @property
    def vector(self) -> bool:
        return self.dtype is not None and sum(size > 1 for size in self.shape) <= 1


def read_named(
    source: Source,
    arrays: Mapping[str, Stored],
    key: str | None = None,
    ids: str | None = None,
    header: str | None = None,
) -> Table:
    """`key`, `ids` and `header` are the format's own defaults, where it has any."""
    key = source.found["key"] = source.options.key or key or _only_matrix(source, arrays)
    matrix = _find(source, arrays, key, "key")
    check_matrix(source, matrix.shape, matrix.dtype)
    values = to_values(source, matrix.load(source.options.row_limit))
    rows = matrix.shape[0]
    per_row = [
        name
        for name, stored in arrays.items()
        if name != key and stored.vector and prod(stored.shape) == rows
    ]

    def column(option: str, fallback: str | None) -> list[Any] | None:
        name = getattr(source.options, option) or fallback
        if name is None or name == "none":
            return None
        stored = _find(source, arrays, name if name in arrays else f"obs/{name}", option)
        check_lengths(
            rows, source.name, **{f"entries in {quoted(name)}": range(prod(stored.shape))}
        )
        source.check_bytes(rows * (stored.dtype.itemsize if stored.dtype else 0))
        source.found[option] = name
        return list(np.ravel(stored.load(None))[: values.shape[0]].tolist())

    def named(test: Callable[[str], bool]) -> str | None:
        return next((name for name in per_row if test(name.rpartition("/")[2])), None)

    names = column("id_column", ids or named(is_id_name))
    labels = column("label_column", named(lambda name: is_label_name(name) or name in ("y", "Y")))
    weights = column("weight_column", None)
    groups = to_labels(column("group_column", None))
    if labels and not source.options.label_column and _are_measurements(labels):
        labels = source.found["label_column"] = None
    header = _find_header(arrays, [header] if header else _COLUMN_NAMES, values.shape[1])
    if unused := [name for name in arrays if name not in (header, *source.found.values())]:
        source.notes.append(f"Not used: {listing(unused)}.")
    titles = _read_header(source, arrays[header]) if header else None
    return Table(
        values, to_ids(names), to_labels(labels), to_weights(source, weights), None, titles, groups
    )


def _find_header(arrays: Mapping[str, Stored], names: Sequence[str], columns: int) -> str | None:
    """The array that names the matrix's columns."""
    texts = (name for name in names if name in arrays and not arrays[name].numeric)
    return next((n for n in texts if arrays[n].vector and prod(arrays[n].shape) == columns), None)


def _read_header(source: Source, stored: Stored) -> list[str]:
    source.check_bytes(prod(stored.shape) * (stored.dtype.itemsize if stored.dtype else 0))
    return list(map(str, to_ids(np.ravel(stored.load(None)).tolist()) or []))


def _are_measurements(entries: list[Any]) -> bool:
    return any(isinstance(entry, float) and entry % 1 > 0 for entry in entries)


def _only_matrix(source: Source, arrays: Mapping[str, Stored]) -> str:
    numeric = [name for name, stored in arrays.items() if stored.numeric and prod(stored.shape) > 1]
    choices = [name for name in numeric if not arrays[name].vector] or numeric or list(arrays)
    if len(choices) == 1:
        return choices[0]
    if not choices:
        raise source.error("empty_file", "holds no arrays.")
    raise source.error(
        "ambiguous_file", f"holds several arrays: {listing(choices)}. Choose one with `key`."
    )


def _find(source: Source, arrays: Mapping[str, Stored], name: str, option: str) -> Stored:
    if name not in arrays:
        wanted = quoted(getattr(source.options, option) or name)
        raise source.error(
            "bad_read_option", f"has no array {wanted}. Set `{option}` to one of {listing(arrays)}."
        )
    return arrays[name]
