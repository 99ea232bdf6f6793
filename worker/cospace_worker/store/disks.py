"""The room on a disk. Some is always left free, so that jobs can end and data can be deleted."""

import shutil
from pathlib import Path

from cospace_worker.settings import Settings
from cospace_worker.store.errors import refusal

_MOST_MARGIN = 1 << 30


def room_in(folder: Path, settings: Settings) -> tuple[int, int]:
    """The free bytes of the folder's disk, and how many of them new data must leave."""
    usage = shutil.disk_usage(folder)
    return usage.free, settings.min_free_bytes or min(_MOST_MARGIN, usage.total // 10)


def check_room(folder: Path, size: int, settings: Settings) -> None:
    """For passing files, which may take a quarter of the margin: queries need them too."""
    free, margin = room_in(folder, settings)
    if size > (room := free - margin * 3 // 4):
        raise refusal("disk_full", {"needed": size, "room": max(room, 0)})
