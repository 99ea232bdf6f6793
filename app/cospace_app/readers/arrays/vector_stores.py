"""Binary files of embeddings: safetensors, flat FAISS indexes, `.fvecs` and word2vec."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from cospace_app.readers.arrays.matrices import read_array
from cospace_app.readers.arrays.named import Stored, read_named
from cospace_app.readers.source import Reading, Source

_LONGEST_WORD = 1 << 16
_VECS_TYPES = {"ivecs": "<i4", "bvecs": "u1"}
# A flat index, alone or after the header of an id map. Other kinds can point at other files.
_FLAT_INDEX = re.compile(rb"(?s)(?:IxM[p2].{33}(?:.{4})?)?IxF[2Il]")


def read_safetensors(source: Source) -> Reading:
    import ml_dtypes  # teaches numpy bfloat16
    from safetensors import safe_open

    def load(name: str, rows: int | None) -> Any:
        part = file.get_slice(name)
        tensor = part[:rows] if rows and rows < part.get_shape()[0] else file.get_tensor(name)
        return tensor.astype(np.float32) if tensor.dtype == ml_dtypes.bfloat16 else tensor

    def stored(name: str) -> Stored:
        part = file.get_slice(name)
        dtype = np.dtype(np.float64 if part.get_dtype() == "F64" else np.float32)
        return Stored(tuple(part.get_shape()), dtype, partial(load, name))

    file: Any
    with safe_open(source.path, framework="numpy") as file:
        return read_named(source, {name: stored(name) for name in file.offset_keys()})


def read_faiss(source: Source) -> Reading:
    if not _FLAT_INDEX.match(source.start(64)):
        raise source.error(
            "unsupported_format",
            "is a FAISS index that is not flat, and may hold only codes of its vectors. "
            "Save `index.reconstruct_n()` as .npy.",
        )
    import faiss

    source.check_bytes(source.path.stat().st_size)
    index: Any = faiss.read_index(str(source.path))
    rows = source.rows_wanted(index.ntotal)
    source.check_shape(rows, index.d, 4)
    mapped = hasattr(index, "id_map")
    ids = faiss.vector_to_array(index.id_map)[:rows].tolist() if mapped else None
    vectors = (index.index if mapped else index).reconstruct_n(0, rows)
    return read_array(source, vectors, ids)


def read_fvecs(source: Source) -> Reading:
    """Each vector follows its length, a 32-bit integer."""
    entry = np.dtype(_VECS_TYPES.get(source.ending, "<f4"))
    width = int.from_bytes(source.start(4), "little")
    source.check_shape(0, width)
    records: Any = np.memmap(source.path, [("length", "<i4"), ("vector", entry, (width,))], "r")
    records = records[: source.options.row_limit]
    if (odd := np.flatnonzero(records["length"] != width)).size:
        complaint = f"has {records['length'][odd[0]]} values in row {odd[0]}, and {width} in row 0."
        raise source.error("ragged_rows", complaint)
    return read_array(source, records["vector"])


def read_word2vec(source: Source) -> Reading:
    with source.open() as stream:
        counts = re.fullmatch(rb"\s*([0-9]{1,12})[ \t]+([1-9][0-9]{0,8})\s*", stream.readline(64))
        if counts is None:
            raise source.error("unreadable_file", "lacks word2vec's first line of two counts.")
        rows, width = source.rows_wanted(int(counts[1])), int(counts[2])
        source.check_shape(rows, width, 4)
        words, data = [], bytearray()
        for word, vector in islice(_records(stream, 4 * width), rows):
            # word2vec cuts long words in the middle of a character.
            words.append(word.lstrip(b"\n").decode(errors="backslashreplace"))
            data += vector
    if len(words) < rows:
        raise source.error("unreadable_file", f"ends after {len(words):,} of {rows:,} words.")
    return read_array(source, np.frombuffer(data, "<f4").reshape(rows, width), words)


def _records(stream: BinaryIO, size: int) -> Iterator[tuple[bytes, bytes]]:
    data, start = b"", 0
    while more := stream.read(size + (1 << 20)):
        data, start = data[start:] + more, 0
        while 0 <= (space := data.find(b" ", start)) < len(data) - size:
            yield data[start:space], data[space + 1 : space + 1 + size]
            start = space + 1 + size
        if len(data) - start > size + _LONGEST_WORD:
            return
