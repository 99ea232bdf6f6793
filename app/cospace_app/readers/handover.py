"""How a table passes from the helper process: arrays as mapped files, the rest as JSON."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from cospace_core.arrays import Array
from cospace_core.table import Table


def save_table(table: Table, folder: Path) -> dict[str, Any]:
    values = table.values
    if isinstance(values, np.ndarray):
        arrays = {"values": values}
    else:
        arrays = {"data": values.data, "indices": values.indices, "indptr": values.indptr}
    if table.weights is not None:
        arrays["weights"] = table.weights
    places = {name: _place(array, folder / name) for name, array in arrays.items()}
    names = {"ids": table.ids, "labels": table.labels, "pairs": table.pairs}
    return {"shape": values.shape, "arrays": places, **names}


def _place(array: Array, file: Path) -> tuple[str, str, int, tuple[int, ...]]:
    """Where the array is on disk. It is written to `file` unless it is mapped from one already."""
    mapped: Any = array
    while isinstance(mapped.base, np.ndarray):
        mapped = mapped.base
    if isinstance(mapped, np.memmap) and mapped.mode == "r" and array.flags.c_contiguous:
        offset = mapped.offset + array.ctypes.data - mapped.ctypes.data
        return str(mapped.filename), array.dtype.str, offset, array.shape
    array.tofile(file)
    return str(file), array.dtype.str, 0, array.shape


def load_table(saved: dict[str, Any]) -> Table:
    arrays = {name: _map(*place) for name, place in saved["arrays"].items()}
    values: Any = arrays.get("values")
    if values is None:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        values = csr_array(parts, shape=tuple(saved["shape"]))
    pairs = saved["pairs"] and [(first, second) for first, second in saved["pairs"]]
    return Table(values, saved["ids"], saved["labels"], arrays.get("weights"), pairs)


def _map(file: str, dtype: str, offset: int, shape: list[int]) -> Array:
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.asarray(np.memmap(file, np.dtype(dtype), "c", offset, tuple(shape)))
