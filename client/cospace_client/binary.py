"""Data as request bodies. Arrays stream to and from `.npy`, with no second copy in memory."""

import io
from collections.abc import Iterator
from typing import Any

import httpx
import numpy as np

from cospace_client.plain import Array
from cospace_client.session import CHUNK_BYTES, Body

NPY = "application/x-npy"


def npy_body(rows: Array) -> Body:
    header = io.BytesIO()
    description = {"descr": rows.dtype.str, "fortran_order": False, "shape": rows.shape}
    np.lib.format.write_array_header_1_0(header, description)
    if rows.nbytes <= CHUNK_BYTES:
        return Body.of_bytes(header.getvalue() + rows.tobytes(), NPY)
    step = max(1, CHUNK_BYTES * len(rows) // rows.nbytes)

    def chunks() -> Iterator[bytes]:
        yield header.getvalue()
        for start in range(0, len(rows), step):
            yield rows[start : start + step].tobytes()

    return Body(NPY, header.tell() + rows.nbytes, chunks)


def sparse_body(matrix: Any) -> Body:
    """The file that `scipy.sparse.save_npz` writes, without importing scipy."""
    rows = matrix.tocsr()
    parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
    file = io.BytesIO()
    np.savez(file, format=b"csr", shape=rows.shape, **parts)
    return Body.of_bytes(file.getvalue())


def arrow_body(table: Any) -> Body:
    import pyarrow as pa

    file = io.BytesIO()
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
    return Body.of_bytes(file.getvalue())


def read_npy(response: httpx.Response) -> Array:
    stream = _Stream(response.iter_bytes())
    array: Array = np.lib.format.read_array(stream, allow_pickle=False)
    # Reading to the end lets the connection be used again.
    stream.read(1)
    return array


class _Stream:
    """Chunks as a file. numpy asks again after a short read."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, b""

    def read(self, size: int = CHUNK_BYTES, /) -> bytes:
        chunk = self._rest or next(self._chunks, b"")
        self._rest = chunk[size:]
        return chunk[:size]
