"""The rows of an `.npy` body, a block at a time."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal

import numpy as np

from cospace_core.arrays import Array
from cospace_core.errors import InputError
from cospace_core.model_file import read_npy_header
from cospace_core.parallel import blocks


@dataclass(frozen=True)
class NpyBody:
    """`source` is the body itself, or the file that holds it. One vector counts as one row."""

    source: bytes | Path
    start: int
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    order: Literal["C", "F"]

    @classmethod
    def open(cls, source: bytes | Path) -> "NpyBody":
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            try:
                shape, fortran, dtype = read_npy_header(file)
            except (ValueError, TypeError, SyntaxError, TokenError, RecursionError):
                raise _refusal("is not an .npy file, as numpy.save writes it") from None
            start, size = file.tell(), file.seek(0, io.SEEK_END)
        if dtype.kind not in "fiub" or len(shape) not in (1, 2) or min(shape) < 1:
            raise _refusal(f"must hold rows of real numbers, not {dtype.name} of shape {shape}")
        if prod(shape) * dtype.itemsize != size - start:
            raise _refusal(f"promises shape {shape}, but {size - start} bytes follow its header")
        return cls(source, start, (prod(shape[:-1]), shape[-1]), dtype, "F" if fortran else "C")

    @property
    def precision(self) -> np.dtype[Any]:
        return np.dtype("f4" if self.dtype.kind == "f" and self.dtype.itemsize <= 4 else "f8")

    def pieces(self, rows: int) -> Iterator[Array]:
        for block in blocks(self.shape[0], rows):
            yield np.asarray(self._whole()[block], self.precision)

    def _whole(self) -> Array:
        if isinstance(self.source, bytes):
            return np.ndarray(self.shape, self.dtype, self.source, self.start, order=self.order)
        # Mapped afresh for each piece, so that the pages already read leave this process.
        return np.memmap(self.source, self.dtype, "r", self.start, self.shape, self.order)


def _refusal(cause: str) -> InputError:
    return InputError("bad_npy", f"The body {cause}.")
