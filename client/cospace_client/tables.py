"""Numbers, ids and labels in the forms that the service takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cospace_client.errors import CospaceError
from cospace_client.frames import is_frame
from cospace_client.plain import Array

_NUMERIC = "biuf"


def numbers(data: Any, name: str) -> Array:
    """A numeric array. Masked values become NaN."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        values = np.asarray(data)
        if values.dtype == object:
            values = np.array(values.tolist())
    except ValueError:
        raise CospaceError("bad_data", f"The rows of {name} differ in length.") from None
    if values.dtype.kind not in _NUMERIC or values.ndim == 0:
        raise CospaceError(
            "bad_data",
            f"{name} must be a path, or rows of real numbers; this {type(data).__name__} "
            f"holds {values.dtype} values.",
        )
    return values


def entries(values: Any, field: str, name: str) -> list[Any]:
    """Ids, labels, groups or weights as JSON."""
    if isinstance(values, str):
        detail = f"{name}.{field} names a column, but only a data frame or a file has those."
        raise CospaceError("bad_data", detail)
    if field == "weights":
        return list(numbers(values, f"{name}.weights").astype(np.float64).tolist())
    return [_cell(value) for value in _listed(values)]


def has_text(data: Any) -> bool:
    """Whether the first row begins with a name."""
    first = np.asarray(data[:1], object)
    return any(isinstance(cell, str | bytes) for cell in first.ravel()[:2])


def as_lists(rows: Any, name: str) -> list[list[Any]]:
    """Rows of names and numbers as JSON."""
    if hasattr(rows, "to_pydict"):
        rows = zip(*rows.to_pydict().values(), strict=True)
    elif is_frame(rows):
        rows = zip(*(_listed(rows[column]) for column in rows.columns), strict=True)
    try:
        return [[_cell(value) for value in _listed(row)] for row in _listed(rows)]
    except TypeError:
        raise CospaceError("bad_data", f"{name} must be pairs, as in [(0, 5), (1, 3)].") from None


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
