"""Data frames, of pandas or polars. Neither library is imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cospace_client.binary import Array
from cospace_client.errors import CospaceError

# Columns with these names are never features. The first two are an index that was saved or reset.
_ROLES = {"unnamed: 0": "index", "index": "index", "id": "ids", "label": "labels"}


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "to_numpy")


def frame_numbers(frame: Any, name: str) -> Array:
    """The features as one matrix. A column may hold a vector in each row."""
    frame = _without(frame, list(_roles(frame)))
    values = np.asarray(frame)
    if values.dtype != object:
        return values
    return np.column_stack([_column_numbers(frame, column, name) for column in frame.columns])


def column_names(data: Any, rows: Array) -> list[str] | None:
    """The names of a frame's features, unless it merely numbers them or they hold vectors."""
    if not is_frame(data):
        return None
    roles = _roles(data)
    names = [column for column in data.columns if column not in roles]
    named = len(names) == rows.shape[-1] and names != list(range(len(names)))
    return list(map(str, names)) if named else None


def split_frame(frame: Any, per_row: Mapping[str, Any], name: str) -> tuple[Any, dict[str, Any]]:
    """The frame without the columns that `per_row` names, and its ids, labels and weights."""
    named = {field: column for field, column in per_row.items() if isinstance(column, str)}
    for column in named.values():
        if column not in frame.columns:
            raise CospaceError("bad_data", f"{name} has no column {column!r}.")
    chosen = {field: frame[column] for field, column in named.items()}
    rest = _without(frame, list(named.values()))
    return rest, {**_own_fields(rest), **per_row, **chosen}


def check_indexes(views: Mapping[str, Any]) -> None:
    """A frame numbered 0, 1, 2, ... beside one with other numbers could pair up in two ways."""
    ids = {name: _own_fields(data).get("ids") for name, data in views.items() if is_frame(data)}
    plain = [name for name in ids if ids[name] is None]
    for name, numbers in ids.items():
        if plain and numbers is not None and np.asarray(numbers).dtype.kind in "iu":
            raise CospaceError(
                "ambiguous_index",
                f"The rows of {plain[0]} count from 0 and those of {name} have other numbers, so "
                "they could pair by position or by index. For position, pass arrays; for the "
                "index, pass View(frame, ids=frame.index).",
            )


def _own_fields(frame: Any) -> dict[str, Any]:
    """Ids and labels that the frame holds. An index that only counts the rows names nothing."""
    fields = {role: frame[column] for column, role in _roles(frame).items()}
    for index in (fields.pop("index", None), getattr(frame, "index", None)):
        if index is not None and not _counts_rows(index):
            fields.setdefault("ids", index)
    return fields


def _counts_rows(index: Any) -> bool:
    named = index.name is not None and _ROLES.get(str(index.name).lower()) != "index"
    return not named and np.array_equal(index, np.arange(len(index)))


def _roles(frame: Any) -> dict[Any, str]:
    """Fractions under the name `index` are a measurement."""
    named = {column: _ROLES.get(str(column).lower()) for column in frame.columns}
    return {
        column: role
        for column, role in named.items()
        if role and not (role == "index" and np.asarray(frame[column]).dtype.kind == "f")
    }


def _without(frame: Any, columns: list[Any]) -> Any:
    return frame[[kept for kept in frame.columns if kept not in columns]] if columns else frame


def _column_numbers(frame: Any, column: Any, name: str) -> Array:
    try:
        values = np.array(np.asarray(frame[column]).tolist())
        if values.dtype.kind in "biuf":
            return values
    except ValueError:
        pass
    raise CospaceError(
        "bad_data",
        f"Column {column!r} of {name} is not all numbers. Drop it, or name it as in "
        f"View(frame, ids={column!r}) or View(frame, labels={column!r}).",
    )
