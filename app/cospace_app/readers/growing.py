"""A matrix whose number of rows is not known until the file ends."""

from pathlib import Path

import numpy as np

from cospace_core.arrays import Array


class GrowingMatrix:
    """Grows in place, in memory or in `file`. Joining blocks would take twice the memory."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._data = bytearray()
        self._rows = 0
        self._last: Array = np.empty((0, 0))

    def append(self, block: Array) -> None:
        self._last = np.ascontiguousarray(block)
        self._rows += len(block)
        data = self._last.reshape(-1).view(np.uint8).data
        if self._file is None:
            self._data += data
            return
        with self._file.open("ab") as stream:
            stream.write(data)

    def finish(self) -> Array:
        """The whole matrix, after which nothing may be appended."""
        shape = self._rows, self._last.shape[1]
        if self._file is not None and self._last.size:
            return np.memmap(self._file, self._last.dtype, "r", shape=shape)
        return np.frombuffer(self._data, self._last.dtype).reshape(shape)
