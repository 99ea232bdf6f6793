"""The append-only files of the service's own Redis: who wrote them, and keeping them sound."""

import ctypes
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

import structlog

from cospace_worker.redis_program import Server

log = structlog.get_logger()

_BLOCK_BYTES = 1 << 20
# Enough for hours of sweeps, or thousands of deletes, on a disk that another program has filled.
_RESERVE_BYTES = 4 << 20
_FALLOC_FL_KEEP_SIZE = 1
_fallocate = ctypes.CDLL(None).fallocate if sys.platform == "linux" else None


def last_writer(folder: Path) -> Server | None:
    """The server that wrote the snapshot at the head of the log, and signed it with its version."""
    files = _log_files(folder)
    if not files or not files[0].exists():
        return None
    with files[0].open("rb") as file:
        signed = re.search(rb"(redis|valkey)-ver.(\d+)\.(\d+)", file.read(64), re.DOTALL)
    if signed:
        return Server(signed[1].decode().title(), (int(signed[2]), int(signed[3])))
    # 6.2 knows only the single file, and would start beside a folder of them as if it were new.
    return Server("Redis", (7, 0)) if files[0].parent != folder else None


def cut_trailing_zeros(folder: Path) -> None:
    """A power cut can leave zeros for the last writes. Redis can drop only a command cut short."""
    for path in _log_files(folder)[-1:]:
        with suppress(FileNotFoundError), path.open("r+b") as file:
            size = end = file.seek(0, os.SEEK_END)
            while end:
                start = file.seek(max(0, end - _BLOCK_BYTES))
                end = start + len(file.read(end - start).rstrip(b"\0"))
                if end > start:
                    break
            # A command ends in a newline, but a snapshot's checksum may end in up to 8 zeros.
            if size - end > (0 if path.name.endswith(".incr.aof") else 8):
                log.warning("dropping zeros that a power cut left", file=path.name, size=size - end)
                file.truncate(end)


def why_not_started(folder: Path) -> str:
    said = ""
    with suppress(OSError):
        lines = (folder / "redis.log").read_text(errors="replace").splitlines()
        said = " ".join(line.partition(" # ")[2] for line in lines[-2:]).strip()
    advice = f"Its whole log is {folder / 'redis.log'}."
    if re.search("append only|AOF|RDB", said):
        index = next(folder.glob("appendonlydir/*.manifest"), folder / "appendonly.aof")
        advice = (
            f"To keep all that comes before the damage, copy {folder}, and run: "
            f"redis-check-aof --fix {index}"
        )
    return f"Redis did not start. It said: {said} {advice}"


def tend_every_second(folder: Path) -> None:
    """Flush the log, and keep room set aside at its end, where no other program can take it."""
    while True:
        with suppress(OSError):
            for path in _log_files(folder)[-1:]:
                with path.open("r+b") as file:
                    if _fallocate is not None:
                        room = map(ctypes.c_int64, (file.seek(0, os.SEEK_END), _RESERVE_BYTES))
                        _fallocate(file.fileno(), _FALLOC_FL_KEEP_SIZE, *room)
                    os.fsync(file.fileno())
        time.sleep(1)


def _log_files(folder: Path) -> list[Path]:
    """The snapshot, then the logs of changes in order. Before Redis 7, one file held both."""
    manifest = folder / "appendonlydir" / "appendonly.aof.manifest"
    if not manifest.exists():
        return list(folder.glob("appendonly.aof"))
    names = re.findall(r"^file (\S+) seq \d+ type [bi]", manifest.read_text(), re.MULTILINE)
    return [manifest.with_name(name) for name in names]
