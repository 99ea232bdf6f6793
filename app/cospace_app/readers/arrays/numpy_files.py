"""`.npy` and `.npz`, dense or scipy sparse. Headers are checked before any data is read."""

import zipfile
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.lib import format as npy
from scipy.sparse import load_npz

from cospace_app.readers.arrays.matrices import check_matrix, read_array
from cospace_app.readers.arrays.named import Stored, read_named
from cospace_app.readers.source import Reading, Source, quoted
from cospace_core.model.file import read_npy_header
from cospace_core.numerics.arrays import Array


def read_npy(source: Source) -> Reading:
    with source.path.open("rb") as stream:
        shape, fortran, dtype = read_npy_header(stream)
        check_matrix(source, shape, dtype)
        start = stream.tell()
        _check_whole(shape, dtype, source.path.stat().st_size - start)
        mapped = np.memmap(stream, dtype, "r", start, shape, "F" if fortran else "C")
    return read_array(source, mapped)


def read_npz(source: Source) -> Reading:
    with zipfile.ZipFile(source.path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        arrays = {member.filename[:-4]: _stored(source, archive, member) for member in members}
        if not {"format", "shape", "data"} <= arrays.keys():
            return read_named(source, arrays)
    source.check_bytes(sum(member.file_size for member in members))
    return read_array(source, load_npz(source.path))


def _check_whole(shape: tuple[int, ...], dtype: np.dtype[Any], size: int) -> None:
    if not dtype.hasobject and prod(shape) * dtype.itemsize > size:
        raise ValueError(f"its header promises shape {shape}, but only {size:,} bytes follow")


def _stored(source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Stored:
    with archive.open(member) as stream:
        shape, _, dtype = read_npy_header(stream)
    _check_whole(shape, dtype, member.file_size)
    return Stored(shape, dtype, partial(_load, source, archive, member))


def _load(
    source: Source, archive: zipfile.ZipFile, member: zipfile.ZipInfo, rows: int | None
) -> Array:
    with archive.open(member) as stream:
        shape, fortran, dtype = read_npy_header(stream)
        if dtype.hasobject:
            raise source.error(
                "unsupported_format",
                f"holds {quoted(member.filename[:-4])} as Python objects, which are never "
                "unpickled. Save that array with `.astype(str)`.",
            )
        if rows and len(shape) == 2 and not fortran and rows < shape[0]:
            top = stream.read(rows * shape[1] * dtype.itemsize)
            return np.frombuffer(top, dtype).reshape(rows, shape[1])
        source.check_bytes(member.file_size)
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
