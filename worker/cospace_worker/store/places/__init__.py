"""Where files are kept: a folder or an S3 bucket, behind one interface."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Protocol

from cospace_worker.settings import S3, Settings
from cospace_worker.store.places.folder import Folder


class Place(Protocol):
    """A key is a relative path. One that is missing raises `FileNotFoundError`."""

    def keys(self) -> Iterator[str]:
        """Of all files, at any depth. A link to a folder is not followed, and ends in a slash."""

    def exists(self, key: str) -> bool: ...

    def open(self, key: str) -> IO[bytes]:
        """A file on this machine, which can be mapped."""

    def read(self, key: str, start: int, size: int) -> Iterator[bytes]: ...

    def create(
        self, key: str, draft: str, may_replace: Callable[[], bool] = lambda: True
    ) -> AbstractContextManager[IO[bytes]]:
        """A file that appears whole under `key` when the block ends, or not at all.

        Until then it may be seen under `draft`. `may_replace` is asked at the last moment, and if
        it says no, a file that is there raises `FileExistsError`.
        """

    def remove(self, key: str) -> None:
        """Remove the file if it is there, and any unfinished upload of it."""


def place_at(url: str, settings: Settings) -> Place:
    """`url` is an absolute path, or `s3://BUCKET/PREFIX`."""
    if not url.startswith(S3):
        return Folder(Path(url))
    from cospace_worker.store.places.bucket import Bucket  # boto3 takes a while to import.

    return Bucket(url, settings)
