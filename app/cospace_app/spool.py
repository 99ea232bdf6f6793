"""A private folder for bodies in transit. It goes with its process, or at the next start."""

import os
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from cospace_worker.own_redis import try_lock


class Spool:
    def __init__(self, data_dir: Path) -> None:
        parent = data_dir.absolute() / "uploads"
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # API processes on one Redis may share a data folder, so each locks its own part of it.
        with FileLock(parent.with_suffix(".lock")):
            for folder in parent.iterdir():
                _remove_if_abandoned(folder)
            self.folder = Path(tempfile.mkdtemp(dir=parent))
            self._lock = os.open(self.folder, os.O_RDONLY)
            try_lock(self._lock)

    def new_path(self) -> Path:
        return self.folder / secrets.token_hex(12)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(FileNotFoundError):
        descriptor = os.open(folder, os.O_RDONLY)
        if try_lock(descriptor):
            shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)
