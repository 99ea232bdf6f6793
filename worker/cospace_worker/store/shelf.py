"""The shelf: the folder or bucket that holds the large arrays, one file for each blob.

Redis records its address and a random id, and the files are in a subfolder of that name. So a
process that is told only of Redis finds them, and services that share a bucket never mix.
"""

import mmap
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from cospace_worker.resources import memory_bytes
from cospace_worker.settings import S3, Settings, SetupError, readable_size
from cospace_worker.store.disks import room_in
from cospace_worker.store.errors import StoreError, refusal
from cospace_worker.store.link import Link
from cospace_worker.store.places import Place, place_at

# An empty file, which tells the shelf from a folder that only has its name.
_MARKER = "cospace"
_DRAFT = ".part"


class Shelf:
    def __init__(self, link: Link, settings: Settings) -> None:
        self._link = link
        self._settings = settings
        self.large_bytes = settings.large_array_bytes
        self._next_search = 0.0

    def attach(self, may_move: bool) -> None:
        """Check that this process sees the files. An API may move a shelf that is empty."""
        try:
            while not self._attach(may_move):
                pass
        except (StoreError, OSError) as error:
            raise SetupError(
                f"COSPACE_BLOB_URL cannot be used. {getattr(error, 'detail', error)}"
            ) from None

    def room(self) -> tuple[int, int] | None:
        """As `room_in`, if the shelf is a folder."""
        url = self._url(self._link.call("get_shelf"))
        with suppress(OSError):
            return room_in(Path(url), self._settings) if url and not url.startswith(S3) else None
        return None

    def write(self, blob: str, pieces: Iterable[tuple[int, memoryview]]) -> None:
        """Each piece goes at its offset."""
        with self._place() as place:
            _check_marker(place)
            with place.create(blob, blob + _DRAFT) as file:
                for offset, piece in pieces:
                    file.seek(offset)
                    file.write(piece)

    def map(self, blob: str, size: int) -> mmap.mmap:
        # Compiled code is ready only for arrays that may be written, so pages are copied on write.
        # Linux refuses such a map if it is larger than memory.
        access = mmap.ACCESS_COPY if size < memory_bytes() // 2 else mmap.ACCESS_READ
        with self._place() as place, place.open(blob) as file:
            return mmap.mmap(file.fileno(), 0, access=access)

    def read(self, blob: str, start: int, size: int) -> Iterator[bytes]:
        with self._place() as place:
            yield from place.read(blob, start, size)

    def tidy(self) -> None:
        """Remove the files of freed blobs, and now and then look for any that Redis forgot."""
        if not self._link.call("get_shelf").get("id"):
            if self._settings.blob_url:
                self._attach(may_move=True)
            return
        with self._place() as place:
            if blobs := self._link.call("due_trash") or []:
                _check_marker(place)
            for blob in blobs:
                place.remove(blob)
                place.remove(blob + _DRAFT)
                self._link.call("forget_trash", blob=blob)
            if time.monotonic() > self._next_search:
                # A listing costs money on S3, and orphans need a power cut or a stalled writer.
                self._next_search = time.monotonic() + 60 * self._settings.lease_seconds
                found = (key.removesuffix(_DRAFT) for key in place.keys() if key != _MARKER)  # noqa: SIM118
                while batch := list(islice(found, 500)):
                    self._link.call("trash_orphans", blobs=batch)

    def _url(self, record: dict[str, str]) -> str | None:
        """This process's own setting comes first: hosts may mount one folder at different paths."""
        return self._settings.blob_url or record.get("url")

    @contextmanager
    def _place(self) -> Iterator[Place]:
        record = self._link.call("get_shelf")
        place = place_at(f"{self._url(record)}/{record.get('id')}", self._settings)
        try:
            yield place
        except FileNotFoundError:
            _check_marker(place)
            raise refusal("data_not_found", {}) from None

    def _attach(self, may_move: bool) -> bool:
        """False if another process moved the shelf meanwhile."""
        record, own = self._link.call("get_shelf"), self._settings.blob_url
        id, url = record.get("id"), self._url(record)
        if id and place_at(f"{url}/{id}", self._settings).exists(_MARKER):
            moved = may_move and url != record["url"]
            return not moved or bool(self._link.call("set_shelf", was=id, id=id, url=url))
        if id and (record["bytes"] or not may_move):
            raise SetupError(
                f"This service keeps its large arrays ({readable_size(record['bytes'])}) in "
                f"{record['url']}/{id}, but this process finds no such folder in {url}. Mount or "
                "copy it there, or set COSPACE_BLOB_URL to where it is."
            )
        if not may_move or not own:
            return not id or bool(self._link.call("set_shelf", was=id))
        new = secrets.token_hex(8)
        if not own.startswith(S3):
            Path(own).mkdir(mode=0o700, parents=True, exist_ok=True)
        place = place_at(f"{own}/{new}", self._settings)
        with place.create(_MARKER, _MARKER + _DRAFT):
            pass
        if not (done := bool(self._link.call("set_shelf", was=id, id=new, url=own))):
            place.remove(_MARKER)
        return done


def _check_marker(place: Place) -> None:
    if not place.exists(_MARKER):
        raise refusal("storage_unavailable", {"cause": "the folder of large arrays is not there"})
