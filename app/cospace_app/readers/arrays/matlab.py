"""MATLAB files up to version 7, and Matrix Market. Version 7.3 is HDF5."""

from functools import partial
from math import prod
from typing import Any

import numpy as np
import scipy.io

from cospace_app.readers.arrays.matrices import read_array
from cospace_app.readers.arrays.named import Stored, read_named
from cospace_app.readers.source import Reading, Source


def read_mat(source: Source) -> Reading:
    arrays: dict[str, Stored] = {}
    for name, shape, kind in scipy.io.whosmat(source.path, appendmat=False):
        load = partial(_load, source, name, shape, kind)
        if kind in ("char", "cell", "struct"):
            arrays |= _members(name, load(None))
        elif not name.startswith("__"):
            arrays[name] = Stored(shape, _dtype(kind), load)
    return read_named(source, arrays)


def _members(name: str, array: Any) -> dict[str, Stored]:
    """The arrays inside a struct, as `data/X`, or a cell array, as `X{1}`."""
    if array.dtype.kind == "U":
        return {name: Stored.of(np.strings.rstrip(array))}
    if not array.dtype.hasobject:
        return {name: Stored.of(array)}
    cells = array.ravel("F")
    if array.dtype.names:
        parts = {
            f"{name}/{field}": cells[0][field] if len(cells) == 1 else cells[field]
            for field in array.dtype.names
        }
    elif all(prod(cell.shape) <= 1 and not cell.dtype.hasobject for cell in cells):
        return {name: Stored.of([cell.item() if cell.size else "" for cell in cells])}
    else:
        parts = {f"{name}{{{at}}}": cell for at, cell in enumerate(cells, 1)}
    return {key: it for path, part in parts.items() for key, it in _members(path, part).items()}


def _dtype(kind: str) -> np.dtype[Any] | None:
    # A logical matrix may be sparse, which its listing does not say.
    if kind in ("sparse", "logical"):
        return None
    return np.dtype(kind if kind in np.sctypeDict else object)


def _load(source: Source, name: str, shape: tuple[int, ...], kind: str, rows: int | None) -> Any:
    # A variable is read whole, whatever the row limit.
    dtype = _dtype(kind)
    source.check_bytes(prod(shape) * dtype.itemsize if dtype else 0)
    content = scipy.io.loadmat(source.path, appendmat=False, variable_names=[name], spmatrix=False)
    array: Any = content[name]
    # Doubles that are whole numbers are stored as small integers.
    return array.astype(np.float64) if kind == "double" and array.dtype.kind in "iu" else array


def read_matrix_market(source: Source) -> Reading:
    rows, columns, entries, *_ = scipy.io.mminfo(source.path)
    source.check_shape(rows, columns)
    source.check_bytes(entries * 16)
    return read_array(source, scipy.io.mmread(source.path, spmatrix=False))
