"""MATLAB files up to version 7, and Matrix Market. Version 7.3 is HDF5."""

from functools import partial
from math import prod
from typing import Any

import numpy as np
import scipy.io

from cospace_app.readers.arrays.matrices import to_values
from cospace_app.readers.arrays.named import Stored, read_named
from cospace_app.readers.source import Source
from cospace_core.data.table import Table

_NOT_NUMBERS = {"char", "cell", "struct", "object", "function", "opaque", "unknown"}


def read_mat(source: Source) -> Table:
    variables = scipy.io.whosmat(source.path, appendmat=False)
    arrays = {
        name: Stored(shape, _dtype(kind), partial(_load, source, name, shape, kind))
        for name, shape, kind in variables
        if not name.startswith("__")
    }
    return read_named(source, arrays)


def _dtype(kind: str) -> np.dtype[Any] | None:
    # A logical matrix may be sparse, which its listing does not say.
    if kind in ("sparse", "logical"):
        return None
    return np.dtype(object if kind in _NOT_NUMBERS else kind)


def _load(source: Source, name: str, shape: tuple[int, ...], kind: str, rows: int | None) -> Any:
    # A variable is read whole, whatever the row limit.
    dtype = _dtype(kind)
    source.check_bytes(prod(shape) * dtype.itemsize if dtype else 0)
    content = scipy.io.loadmat(source.path, appendmat=False, variable_names=[name], spmatrix=False)
    array: Any = content[name]
    if kind == "cell":
        return np.array([cell.item() if cell.size else "" for cell in array.ravel()], object)
    if kind == "char":
        return np.strings.rstrip(array)
    # Doubles that are whole numbers are stored as small integers.
    return array.astype(np.float64) if kind == "double" and array.dtype.kind in "iu" else array


def read_matrix_market(source: Source) -> Table:
    rows, columns, entries, *_ = scipy.io.mminfo(source.path)
    source.check_shape(rows, columns)
    source.check_bytes(entries * 16)
    return Table(to_values(source, scipy.io.mmread(source.path, spmatrix=False)))
