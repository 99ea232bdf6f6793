"""Picks the matrix out of a file of named arrays. Those with an entry a row are its columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import issparse

from cospace_app.readers import names
from cospace_app.readers.annotation import annotate
from cospace_app.readers.arrays.matrices import check_matrix, to_values
from cospace_app.readers.columns import Column
from cospace_app.readers.options import ROLE_OPTIONS
from cospace_app.readers.roles import assign_roles
from cospace_app.readers.source import Reading, Source, listing, quoted
from cospace_core.data.table import check_lengths

_COLUMN_NAMES = ("column_names", "columns", "feature_names", "var_names")


@dataclass(frozen=True)
class Stored:
    """An array that is not loaded yet. `dtype` is None for a sparse one.

    `load(rows)` gives at least the first `rows` rows, or all for None.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any] | None
    load: Callable[[int | None], Any]

    @classmethod
    def of(cls, array: Any) -> "Stored":
        array = array if issparse(array) else np.asarray(array)
        return cls(array.shape, None if issparse(array) else array.dtype, lambda rows: array)

    @property
    def numeric(self) -> bool:
        return self.dtype is None or self.dtype.kind in "biufc"

    @property
    def vector(self) -> bool:
        return self.dtype is not None and sum(size > 1 for size in self.shape) <= 1

    def has_entries(self, count: int) -> bool:
        return self.vector and prod(self.shape) == count


def read_named(
    source: Source,
    arrays: Mapping[str, Stored],
    key: str | None = None,
    ids: str | None = None,
    header: str | None = None,
) -> Reading:
    """`key`, `ids` and `header` are the format's own defaults, where it has any."""
    key = _find(source, arrays, "key") or key or _only_matrix(source, arrays)
    matrix, turned = arrays[key], bool(source.options.transpose)
    check_matrix(source, matrix.shape[::-1] if turned else matrix.shape, matrix.dtype)
    loaded = matrix.load(None).T if turned else matrix.load(source.options.row_limit)
    values, rows = to_values(source, loaded), matrix.shape[-1 if turned else 0]
    ids, header = (header, ids) if turned else (ids, header)

    @cache
    def load(name: str) -> list[Any]:
        stored = arrays[name]
        source.check_bytes(prod(stored.shape) * (stored.dtype.itemsize if stored.dtype else 0))
        return list(np.ravel(stored.load(None)).tolist())

    def entries(column: Column) -> list[Any]:
        return load(column.title)[: values.shape[0]]

    given = {option: name for option in ROLE_OPTIONS if (name := _find(source, arrays, option))}
    for name in given.values():
        count = range(prod(arrays[name].shape))
        check_lengths(rows, source.name, **{f"entries in {quoted(name)}": count})
    columns = [Column(0, None, "vector", path=key)]
    for path, stored in arrays.items():
        name = "id" if path == ids else path.rpartition("/")[2]
        name = "label" if name in ("y", "Y") else name
        suggested = names.is_id_name(name) and path == (ids or path)
        suggested = suggested and not source.options.id_column
        suggested |= names.is_label_name(name) and not source.options.label_column
        if path in given.values() or (suggested and path != key and stored.has_entries(rows)):
            kind: Any = "whole" if stored.numeric else "text"
            columns.append(Column(len(columns), name, kind, typed=True, path=path))
    roles = assign_roles(source.asking(key="0", **given), columns, columns[:1], entries)
    table, found, _ = annotate(source, columns, roles, values, entries, entries)

    candidates = (it for it in ([header] if header else _COLUMN_NAMES) if it in arrays)
    width = table.columns
    header = next((n for n in candidates if arrays[n].has_entries(width)), None)
    if header and not arrays[header].numeric:
        table = replace(table, column_names=list(map(str, names.to_ids(load(header)))))
    unused = [name for name in arrays if name not in (header, *found.values())]
    notes = (f"Not used: {listing(unused)}.",) if unused else ()
    return Reading(table, {**found, "ignore_columns": [], "transpose": turned}, notes)


def _only_matrix(source: Source, arrays: Mapping[str, Stored]) -> str:
    """A vector is the data only where nothing else could be."""
    numeric = [name for name, stored in arrays.items() if stored.numeric and prod(stored.shape) > 1]
    tables = [name for name, stored in arrays.items() if not stored.vector]
    unread = [name for name, it in arrays.items() if it.dtype is not None and it.dtype.kind in "OV"]
    unread = [name for name in unread if not names.suggests_role(name.rpartition("/")[2])]
    choices = [name for name in numeric if name in tables] or tables or numeric + unread
    choices = choices or list(arrays)
    if len(choices) == 1:
        return choices[0]
    if not choices:
        raise source.error("empty_file", "holds no arrays.")
    raise source.error(
        "ambiguous_file", f"holds several arrays: {listing(choices)}. Choose one with `key`."
    )


def _find(source: Source, arrays: Mapping[str, Stored], option: str) -> str | None:
    """The array that an option names."""
    name: str | None = getattr(source.options, option)
    if not name or name == "none":
        return None
    if found := next((it for it in (name, f"obs/{name}", f"obsm/{name}") if it in arrays), None):
        return found
    complaint = f"has no array {quoted(name)}. Set `{option}` to one of {listing(arrays)}."
    raise source.error("bad_read_option", complaint)
