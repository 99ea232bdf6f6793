"""Finds a file's format and hands it to that format's reader."""

from pathlib import Path

import numpy as np

from cospace_app.readers.options import ReadLimits, ReadOptions, ReadReport
from cospace_core.errors import InputError
from cospace_core.table import Table, check_finite


def read(
    path: Path, filename: str | None, options: ReadOptions, limits: ReadLimits
) -> tuple[Table, ReadReport]:
    try:
        array = np.asarray(np.load(path, mmap_mode="r"))
    except (ValueError, EOFError) as error:
        raise InputError("unreadable_file", "The file is not an .npy array of numbers.") from error
    array = (array[:, None] if array.ndim == 1 else array)[: options.row_limit]
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError("not_a_matrix", "The file does not hold a matrix of numbers.")
    values = np.ascontiguousarray(array, np.result_type(array.dtype, np.float32))
    check_finite(values, filename or "The file")
    return Table(values), ReadReport(format="npy")
