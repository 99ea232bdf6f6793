"""Whether the arrays of a model file from anywhere fit together, and hold usable numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array


def check_view_arrays(
    name: str, meta: Mapping[str, Any], arrays: Mapping[str, Array], dimension: int
) -> None:
    """`meta` is the view's part of the JSON, and `arrays` are named without the view."""
    rows, inputs = _length_of(arrays["embedding"]), _length_of(arrays.get("mean"))
    columns = width_of(arrays["landmarks"]) if "landmarks" in arrays else inputs
    shapes = {
        "embedding": (rows, dimension),
        "mean": (inputs,),
        "projection": (inputs, dimension),
        "inverse": (dimension, inputs),
        "training_rows": (inputs,),
        "landmarks": (inputs, columns),
        "imputer.mean": (columns,),
        "imputer.loadings": (columns, width_of(arrays.get("imputer.loadings"))),
        "imputer.noise": (columns,),
    }
    shapes |= {f"crowding.{other}": (rows,) for other in meta["crowding"]}
    for piece, outputs in (("residual", dimension), ("inverse_residual", inputs)):
        bumps, rank = (_length_of(arrays.get(f"{piece}.{part}")) for part in ("widths", "axes"))
        seen = width_of(arrays.get(f"{piece}.basis"))
        shapes |= {
            f"{piece}.basis": (dimension, seen),
            f"{piece}.centres": (bumps, seen),
            f"{piece}.widths": (bumps,),
            f"{piece}.weights": (bumps, rank),
            f"{piece}.axes": (rank, outputs),
        }
    for part, array in arrays.items():
        if array.shape != shapes[part] or not (dimension if part == "embedding" else array.size):
            raise damaged(f"{name}.{part} has shape {array.shape}, which does not fit the rest")
        _check_values(f"{name}.{part}", array, rows or inputs)
    for field in ("ids", "labels"):
        if meta[field] is not None and len(meta[field]) != rows:
            raise damaged(f"{name} has {rows} rows but {len(meta[field])} {field}")
    columns = (rows or inputs) if "training_rows" in arrays else columns
    if meta["column_names"] is not None and len(meta["column_names"]) != columns:
        raise damaged(f"{name} has {columns} columns but {len(meta['column_names'])} column_names")


def _check_values(name: str, array: Array, rows: int) -> None:
    if name.endswith(".training_rows") and ".crowding." not in name:
        if array.dtype.kind == "f" or array.min() < 0 or array.max() >= rows:
            raise damaged(f"{name} must hold row numbers below {rows}")
    elif array.dtype not in (np.float32, np.float64) or not np.isfinite(array).all():
        raise damaged(f"{name} must hold finite float32 or float64 numbers")
    elif name.endswith(("residual.widths", "imputer.noise")) and array.min() <= 0:
        raise damaged(f"{name} must be positive")


def _length_of(array: Array | None) -> int:
    return len(array) if array is not None and array.ndim else 0


def width_of(array: Array | None) -> int:
    return int(array.shape[-1]) if array is not None and array.ndim else 0


def damaged(cause: str) -> InputError:
    return InputError(
        "bad_model_file", f"This is not a usable model file: {cause}. Download the model again."
    )
