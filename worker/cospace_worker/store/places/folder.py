"""Files in a folder, on this machine or shared between several."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

READ_BYTES = 1 << 20


@dataclass(frozen=True)
class Folder:
    root: Path

    def keys(self) -> Iterator[str]:
        for folder, inner, names in os.walk(self.root, onerror=_unless_missing):
            links = [f"{name}/" for name in inner if Path(folder, name).is_symlink()]
            above = "".join(f"{part}/" for part in Path(folder).relative_to(self.root).parts)
            yield from (above + name for name in names + links)

    def exists(self, key: str) -> bool:
        return os.path.lexists(self.root / key)

    def open(self, key: str) -> IO[bytes]:
        return (self.root / key).open("rb")

    def read(self, key: str, start: int, size: int) -> Iterator[bytes]:
        with self.open(key) as file:
            file.seek(start)
            for done in range(0, size, READ_BYTES):
                yield file.read(min(READ_BYTES, size - done))

    @contextmanager
    def create(
        self, key: str, draft: str, may_replace: Callable[[], bool] = lambda: True
    ) -> Iterator[IO[bytes]]:
        path, unfinished = self.root / key, self.root / draft
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("wb") as file:
                yield file
                file.flush()
                # Redis must not record a file that a power cut could still take.
                os.fsync(file.fileno())
            if not may_replace() and self.exists(key):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), key)
            unfinished.replace(path)
            _sync_names(path.parent)
        finally:
            unfinished.unlink(missing_ok=True)

    def remove(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)


def _sync_names(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    # Some network file systems cannot sync a folder, and do not need to.
    with suppress(OSError):
        os.fsync(descriptor)
    os.close(descriptor)


def _unless_missing(error: OSError) -> None:
    """A folder that cannot be read must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
