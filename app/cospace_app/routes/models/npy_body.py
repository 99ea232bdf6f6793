"""The rows of an `.npy` body, a block at a time as they arrive."""

import io
from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from math import prod
from tokenize import TokenError
from typing import Any

import numpy as np

from cospace_app.bodies import spool_chunks
from cospace_app.context import Service
from cospace_core.errors import InputError
from cospace_core.model.file import read_npy_header
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

# numpy refuses a header longer than 10,000 bytes.
_HEADER_BYTES = 1 << 14


@dataclass(frozen=True)
class NpyBody:
    """One vector counts as one row. `values` gives the bytes that follow the header."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    by_columns: bool
    values: AsyncIterator[bytes]

    @classmethod
    async def open(cls, chunks: AsyncIterator[bytes]) -> "NpyBody":
        head = b""
        while len(head) < _HEADER_BYTES and (chunk := await anext(chunks, None)) is not None:
            head += chunk
        file = io.BytesIO(head)
        try:
            shape, fortran, dtype = read_npy_header(file)
        except (ValueError, TypeError, SyntaxError, TokenError, RecursionError):
            raise _refusal("is not an .npy file, as numpy.save writes it") from None
        if dtype.kind not in "fiub" or len(shape) not in (1, 2) or min(shape) < 1:
            raise _refusal(f"must hold rows of real numbers, not {dtype.name} of shape {shape}")
        values = _as_promised(file.read(), chunks, shape, prod(shape) * dtype.itemsize)
        return cls((prod(shape[:-1]), shape[-1]), dtype, fortran, values)

    def pieces(self, service: Service, rows: int) -> AsyncGenerator[Array, None]:
        """Blocks of up to `rows` rows, in the body's own type."""
        if self.by_columns and self.shape[0] > rows:
            return self._from_disk(service, rows)
        return self._on_arrival(rows)

    async def _on_arrival(self, rows: int) -> AsyncGenerator[Array, None]:
        rest = memoryview(b"")
        for block in blocks(self.shape[0], rows):
            shape = block.stop - block.start, self.shape[1]
            piece, filled = np.empty(prod(shape) * self.dtype.itemsize, np.uint8), 0
            while filled < len(piece):
                rest = rest or memoryview(await anext(self.values))
                taken, rest = rest[: len(piece) - filled], rest[len(piece) - filled :]
                piece.data[filled : filled + len(taken)] = taken
                filled += len(taken)
            yield piece.view(self.dtype).reshape(shape, order="F" if self.by_columns else "C")
        async for _ in self.values:
            pass  # Only its end shows whether the body is too long.

    async def _from_disk(self, service: Service, rows: int) -> AsyncGenerator[Array, None]:
        """Stored by columns, no row is whole until the last column has come."""
        async with spool_chunks(service, self.values) as upload:
            for block in blocks(self.shape[0], rows):
                # Mapped afresh for each piece, so that the pages already read leave this process.
                yield np.memmap(upload.path, self.dtype, "r", 0, self.shape, "F")[block]


async def _as_promised(
    first: bytes, others: AsyncIterator[bytes], shape: tuple[int, ...], promised: int
) -> AsyncIterator[bytes]:
    received = len(first)
    yield first
    async for chunk in others:
        received += len(chunk)
        yield chunk
    if received != promised:
        raise _refusal(f"promises shape {shape}, but {received} bytes follow its header")


def _refusal(cause: str) -> InputError:
    return InputError("bad_npy", f"The body {cause}.")
