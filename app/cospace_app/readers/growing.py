"""A matrix whose number of rows is not known until the file ends."""

import numpy as np

from cospace_core.numerics.arrays import Array


class GrowingMatrix:
    """Grows in place. Keeping the blocks and joining them would take twice the memory."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._rows = 0
        self._last: Array = np.empty((0, 0))

    def append(self, block: Array) -> None:
        self._last = np.ascontiguousarray(block)
        self._rows += len(block)
        self._data += self._last.reshape(-1).view(np.uint8).data

    def finish(self) -> Array:
        """The whole matrix, after which nothing may be appended."""
        shape = self._rows, self._last.shape[1]
        return np.frombuffer(self._data, self._last.dtype).reshape(shape)
