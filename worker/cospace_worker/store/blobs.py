"""JSON and named arrays, stored together.

Large arrays lie end to end in one file on the shelf, if there is one. The rest is in Redis, in
chunks that are too small to stall it.
"""

import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, islice
from math import prod
from typing import Any, TypeVar, cast

import numpy as np
from pydantic import BaseModel
from pydantic_core import from_json, to_json
from redis import RedisError

from cospace_core.numerics.arrays import Array
from cospace_worker.store.errors import refusal
from cospace_worker.store.link import PREFIX, Link
from cospace_worker.store.shelf import Shelf

Item = TypeVar("Item")

# Just under 1 MiB, so that Redis's header does not push a chunk into a larger allocation.
CHUNK_BYTES = (1 << 20) - 64
_CHUNKS_A_TRIP = 4
_META = ""
_PAGE_BYTES = 4096


class ArraySpec(BaseModel, frozen=True):
    """`offset` is its place in the blob's file, or None if it is in Redis."""

    dtype: str
    shape: tuple[int, ...]
    offset: int | None = None

    @property
    def bytes(self) -> int:
        return prod(self.shape) * np.dtype(self.dtype).itemsize


class Blobs:
    def __init__(self, link: Link, shelf: Shelf) -> None:
        self._link = link
        self._shelf = shelf

    def write(self, meta: object, arrays: Mapping[str, Array], *, ticket: str | None = None) -> str:
        """Store a draft, which expires unless a dataset, a run or a model takes hold of it.

        A result comes with its run's ticket, and may use the room that the run has reserved.
        """
        blob = secrets.token_hex(12)
        parts = {_META: np.frombuffer(to_json(meta), np.uint8), **arrays}
        large = {name: it for name, it in parts.items() if it.nbytes >= self._shelf.large_bytes}
        filed = self._link.call(
            "open_blob",
            blob=blob,
            bytes=sum(array.nbytes for array in parts.values()),
            large=sum(array.nbytes for array in large.values()),
            ticket=ticket,
            shelf_disk=self._shelf.room() if large else None,
        )
        try:
            offsets = self._write_file(blob, large) if filed else {}
            small = {name: array for name, array in parts.items() if name not in offsets}
            chunks = sum(self._write_chunks(blob, batch) for batch in _batches(_chunks(small)))
            manifest = {
                name: ArraySpec(dtype=array.dtype.str, shape=array.shape, offset=offsets.get(name))
                for name, array in parts.items()
            }
            text = to_json(manifest).decode()
            self._link.call("seal_blob", blob=blob, chunks=chunks, manifest=text, filed=filed)
        except BaseException:
            self.discard([blob])
            raise
        return blob

    @contextmanager
    def renewing(self, blobs: list[str]) -> Iterator[None]:
        """Keep these drafts, and any that are added to the list, for as long as the block runs."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(self._link.draft_seconds / 4):
                with suppress(RedisError):
                    self.renew(blobs)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()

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
        """Large arrays are mapped, and take memory only while the machine has some to spare."""
        specs = {name: spec for name, spec in self._manifest(blob).items() if name != skip}
        large = {name: it for name, it in specs.items() if it.offset is not None and name != _META}
        file = self._shelf.map(blob, self.mapped_bytes(blob)) if large else b""
        arrays = {
            name: np.ndarray(spec.shape, spec.dtype, file, spec.offset or 0)
            if name in large
            else self.array(blob, name, spec)
            for name, spec in specs.items()
        }
        return from_json(arrays.pop(_META).tobytes()), arrays

    def array(self, blob: str, name: str, spec: ArraySpec) -> Array:
        """One array, read into memory."""
        array = np.empty(spec.shape, spec.dtype)
        target, start = _as_bytes(array), 0
        for chunk in self.stream(blob, name, spec):
            target[start : start + len(chunk)] = chunk
            start += len(chunk)
        return array

    def stream(self, blob: str, name: str, spec: ArraySpec) -> Iterator[bytes]:
        """An array's bytes in C order. If they cannot be had, this says so before it returns."""
        if spec.offset is not None:
            chunks = self._shelf.read(blob, spec.offset, spec.bytes)
        else:
            fields = (f"{name}:{number}" for number in range(-(-spec.bytes // CHUNK_BYTES)))
            chunks = (chunk for batch in _batches(fields) for chunk in self._fields(blob, batch))
        return chain(list(islice(chunks, 1)), chunks)

    def _manifest(self, blob: str) -> dict[str, ArraySpec]:
        (text,) = self._fields(blob, ["manifest"])
        return {name: ArraySpec(**spec) for name, spec in from_json(text).items()}

    def _fields(self, blob: str, names: list[str]) -> list[bytes]:
        values = self._link.redis.hmget(f"{PREFIX}blob:{blob}", names)
        if any(value is None for value in values):
            raise refusal("data_not_found", {})
        return cast(list[bytes], values)

    def _write_file(self, blob: str, arrays: Mapping[str, Array]) -> dict[str, int]:
        offsets, end = {}, 0
        for name, array in arrays.items():
            offsets[name] = end
            end += -(-array.nbytes // _PAGE_BYTES) * _PAGE_BYTES
        with self.renewing([blob]):
            self._shelf.write(blob, ((offsets[name], _as_bytes(it)) for name, it in arrays.items()))
        return offsets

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
