"""Arrays and data frames (pandas or polars, neither imported) as the service wants them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cospace_client.binary import Array
from cospace_client.errors import CospaceError

_NUMERIC = "biuf"


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "to_numpy")


def numbers(data: Any, name: str) -> Array:
    """A numeric array. Missing values become NaN, which the service refuses by row and column."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        values = np.asarray(data)
        if values.dtype == object:
            values = _frame_numbers(data, name) if is_frame(data) else np.array(values.tolist())
    except ValueError:
        raise CospaceError("bad_data", f"The rows of {name} differ in length.") from None
    if values.dtype.kind not in _NUMERIC or values.ndim == 0:
        raise CospaceError(
            "bad_data",
            f"{name} must be a path, or rows of real numbers; this {type(data).__name__} "
            f"holds {values.dtype} values.",
        )
    return values


def split_frame(frame: Any, per_row: Mapping[str, Any], name: str) -> tuple[Any, dict[str, Any]]:
    """The frame without the columns that `per_row` names, and its ids, labels and weights."""
    named = {field: column for field, column in per_row.items() if isinstance(column, str)}
    for column in named.values():
        if column not in frame.columns:
            raise CospaceError("bad_data", f"{name} has no column {column!r}.")
    index = {"ids": frame.index} if _has_own_index(frame) else {}
    fields = {**index, **per_row, **{field: frame[column] for field, column in named.items()}}
    if named:
        frame = frame[[column for column in frame.columns if column not in named.values()]]
    return frame, fields


def check_indexes(views: Mapping[str, Any]) -> None:
    """A frame numbered 0, 1, 2, ... beside one with other numbers could pair up in two ways."""
    indexed = {name: data for name, data in views.items() if _has_index(data)}
    plain = [name for name, frame in indexed.items() if not _has_own_index(frame)]
    for name, frame in indexed.items():
        if plain and name not in plain and frame.index.dtype.kind in "iu":
            raise CospaceError(
                "ambiguous_index",
                f"The index of {plain[0]} counts from 0 and that of {name} does not, so rows could "
                "pair by position or by index. For position, reset_index(drop=True) on each; for "
                "the index, pass View(frame, ids=frame.index) for each.",
            )


def entries(values: Any, field: str, name: str) -> list[Any]:
    """Ids, labels or weights as JSON."""
    if isinstance(values, str):
        detail = f"{name}.{field} names a column, but only a data frame or a file has those."
        raise CospaceError("bad_data", detail)
    if field == "weights":
        return list(numbers(values, f"{name}.weights").astype(np.float64).tolist())
    return [_cell(value) for value in _listed(values)]


def has_text(data: Any) -> bool:
    return np.asarray(data).dtype.kind not in _NUMERIC


def as_lists(rows: Any) -> list[list[Any]]:
    """Rows of names and numbers as JSON."""
    if is_frame(rows):
        rows = zip(*(_listed(rows[column]) for column in rows.columns), strict=True)
    return [[_cell(value) for value in _listed(row)] for row in _listed(rows)]


def _has_index(data: Any) -> bool:
    return is_frame(data) and hasattr(data, "index")


def _has_own_index(frame: Any) -> bool:
    if not _has_index(frame):
        return False
    return frame.index.name is not None or not np.array_equal(frame.index, np.arange(len(frame)))


def _frame_numbers(frame: Any, name: str) -> Array:
    columns = []
    for label in frame.columns:
        column = np.asarray(frame[label])
        column = np.array(column.tolist()) if column.dtype == object else column
        if column.dtype.kind not in _NUMERIC:
            raise CospaceError(
                "bad_data",
                f"Column {label!r} of {name} is not all numbers. Drop it, or name it as in "
                f"View(frame, ids={label!r}) or View(frame, labels={label!r}).",
            )
        columns.append(column)
    return np.column_stack(columns)


def _listed(values: Any) -> Iterable[Any]:
    listed: Iterable[Any] = values.tolist() if hasattr(values, "tolist") else values
    return listed


def _cell(value: Any) -> str | int | float | None:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or (isinstance(value, str | int) and not isinstance(value, bool)):
        return value
    if isinstance(value, float):
        # pandas turns whole numbers into floats when one of them is missing.
        return int(value) if value.is_integer() else None if np.isnan(value) else value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.decode() if isinstance(value, bytes) else str(value)
