"""Files as users have them, read into tables."""

from pathlib import Path
from typing import TYPE_CHECKING

from cospace_app.readers.options import ReadLimits, ReadOptions, ReadReport

if TYPE_CHECKING:
    from cospace_core.data.table import Table

__all__ = ["ReadLimits", "ReadOptions", "ReadReport", "read_file"]


def read_file(
    path: Path,
    filename: str | None = None,
    options: ReadOptions | None = None,
    limits: ReadLimits | None = None,
) -> tuple["Table", ReadReport]:
    """The table in the file at `path`, which its owner calls `filename`, and how it was read.

    Any fault of the file raises `InputError`. The values may be mapped from the file, which may
    then be deleted but not overwritten. A damaged file can crash the native library that parses
    it, so a server calls this in a process of its own.
    """
    # Imported late, so that the command line can list the options without loading numpy.
    from cospace_app.readers.dispatch import read
    from cospace_app.readers.source import Source

    source = Source(path, filename or "", options or ReadOptions(), limits or ReadLimits())
    return read(source), ReadReport(**source.found, notes=source.notes)
