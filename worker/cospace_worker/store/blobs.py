"""JSON and named arrays, stored together in chunks that are too small to stall Redis."""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from math import prod
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import BaseModel
from pydantic_core import from_json, to_json
from redis import RedisError

from cospace_core.numerics.arrays import Array
from cospace_worker.store.errors import refusal
from cospace_worker.store.link import PREFIX, Link

Item = TypeVar("Item")

# Just under 1 MiB, so that Redis's header does not push a chunk into a larger allocation.
CHUNK_BYTES = (1 << 20) - 64
_CHUNKS_A_TRIP = 4
_META = ""


class ArraySpec(BaseModel, frozen=True):
    dtype: str
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: Array) -> "ArraySpec":
        return cls(dtype=array.dtype.str, shape=array.shape)

    @property
    def bytes(self) -> int:
        return prod(self.shape) * np.dtype(self.dtype).itemsize


class Blobs:
    def __init__(self, link: Link) -> None:
        self._link = link

    def write(self, meta: object, arrays: Mapping[str, Array], *, result: bool = False) -> str:
        """Store a draft, which expires unless a dataset, a run or a model takes hold of it."""
        blob = secrets.token_hex(12)
        parts = {_META: np.frombuffer(to_json(meta), np.uint8), **arrays}
        manifest = {name: ArraySpec.of(array) for name, array in parts.items()}
        size = sum(array.nbytes for array in parts.values())
        self._link.call("open_blob", blob=blob, bytes=size, result=result)
        try:
            chunks = sum(self._write_chunks(blob, batch) for batch in _batches(_chunks(parts)))
            text = to_json(manifest).decode()
            self._link.call("seal_blob", blob=blob, chunks=chunks, manifest=text)
        except BaseException:
            self.discard([blob])
            raise
        return blob

    def renew(self, blobs: Iterable[str]) -> None:
        self._link.call("renew_drafts", blobs=list(blobs))

    def discard(self, blobs: Iterable[str]) -> None:
        """Free those that nothing holds. If Redis is away, they expire instead."""
        with suppress(RedisError):
            self._link.call("discard_blobs", blobs=list(blobs))

    def specs(self, blob: str) -> dict[str, ArraySpec]:
        return {name: spec for name, spec in self._manifest(blob).items() if name != _META}

    def mapped_bytes(self, blob: str) -> int:
        """How much of it is in a file, which `load` maps and does not read into memory."""
        return int(self._link.redis.hget(f"{PREFIX}blob:{blob}", "filed") or 0)

    def meta(self, blob: str) -> Any:
        return from_json(self.array(blob, _META, self._manifest(blob)[_META]).tobytes())

    def load(self, blob: str, skip: str | None = None) -> tuple[Any, dict[str, Array]]:
        specs = self._manifest(blob).items()
        arrays = {name: self.array(blob, name, spec) for name, spec in specs if name != skip}
        return from_json(arrays.pop(_META).tobytes()), arrays

    def array(self, blob: str, name: str, spec: ArraySpec) -> Array:
        array = np.empty(spec.shape, spec.dtype)
        target = _as_bytes(array)
        for number, chunk in enumerate(self.stream(blob, name, spec)):
            target[number * CHUNK_BYTES : number * CHUNK_BYTES + len(chunk)] = chunk
        return array

    def stream(self, blob: str, name: str, spec: ArraySpec) -> Iterator[bytes]:
        """An array's bytes in C order."""
        count = -(-spec.bytes // CHUNK_BYTES)
        for batch in _batches(f"{name}:{number}" for number in range(count)):
            yield from self._fields(blob, batch)

    def _manifest(self, blob: str) -> dict[str, ArraySpec]:
        (text,) = self._fields(blob, ["manifest"])
        return {name: ArraySpec(**spec) for name, spec in from_json(text).items()}

    def _fields(self, blob: str, names: list[str]) -> list[bytes]:
        values = self._link.redis.hmget(f"{PREFIX}blob:{blob}", names)
        if any(value is None for value in values):
            raise refusal("data_not_found", {})
        return cast(list[bytes], values)

    def _write_chunks(self, blob: str, chunks: list[tuple[str, memoryview]]) -> int:
        with self._link.redis.pipeline(transaction=False) as pipeline:
            # Listed first, so that even chunks which come after their draft expired are swept.
            expiry = round(1000 * (time.time() + self._link.draft_seconds))
            pipeline.zadd(f"{PREFIX}drafts", {blob: expiry}, gt=True)
            for field, chunk in chunks:
                pipeline.execute_command("HSET", f"{PREFIX}blob:{blob}", field, chunk)  # type: ignore[no-untyped-call]
            pipeline.execute()
        return len(chunks)


def _as_bytes(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _chunks(parts: Mapping[str, Array]) -> Iterator[tuple[str, memoryview]]:
    for name, array in parts.items():
        content = _as_bytes(array)
        for number, start in enumerate(range(0, len(content), CHUNK_BYTES)):
            yield f"{name}:{number}", content[start : start + CHUNK_BYTES]


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _CHUNKS_A_TRIP)):
        yield batch
