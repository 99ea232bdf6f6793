"""The `.npy` answer of `transform`, written a piece at a time."""

from threading import Lock
from typing import IO, Any

import numpy as np
from fastapi import Response

from cospace_app.context import LIGHT_BYTES, Service
from cospace_app.exports.formats import MEDIA_TYPES
from cospace_app.exports.writers import npy_header
from cospace_app.routes.models.answers import check_limit, file_answer
from cospace_core.model.fitted import Model
from cospace_core.model.queries.options import TransformOptions
from cospace_core.model.queries.transform import output_columns, transform
from cospace_core.numerics.arrays import Matrix

NPY = MEDIA_TYPES["npy"]
_PIECE_VALUES = 1 << 21


class NpyAnswer:
    """Give `add` the rows, `piece_rows` at a time and from any thread. Then send `response`."""

    def __init__(
        self,
        service: Service,
        file: IO[bytes],
        model: Model,
        options: TransformOptions,
        shape: tuple[int, int],
        dtype: np.dtype[Any],
        first_row: int = 0,
    ) -> None:
        rows, columns = shape
        width = output_columns(model, options.view, columns, options.to)
        check_limit(service, "max_body_bytes", rows * width * dtype.itemsize)
        self.piece_rows = max(1, _PIECE_VALUES // max(columns, width))
        self.heavy = rows * max(columns, width) * dtype.itemsize > LIGHT_BYTES // 4
        self._file, self._model, self._options, self._dtype = file, model, options, dtype
        self._start = file.write(npy_header((rows, width), dtype))
        self._row_bytes = width * dtype.itemsize
        self._first_row, self._writing = first_row, Lock()

    def add(self, piece: Matrix, first: int) -> None:
        rows, options = piece.astype(self._dtype, copy=False), self._options
        moved = transform(self._model, options.view, rows, options.to, self._first_row + first)
        with self._writing:
            self._file.seek(self._start + first * self._row_bytes)
            self._file.write(np.ascontiguousarray(moved).data)

    def response(self) -> Response:
        return file_answer(self._file, NPY)
