"""Files as users have them, read into tables.

`detection` names the format and `dispatch` hands the file to its reader. Whatever the format,
`roles` decides what each column is for, and `finishing` makes the last checks. Those modules are
imported late, so that the command line can list the options without loading numpy.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from cospace_app.readers.options import Format, ReadLimits, ReadOptions, ReadReport

if TYPE_CHECKING:
    from cospace_core.data.table import Table

__all__ = [
    "ReadLimits", "ReadOptions", "ReadReport",
    "read_array", "read_file", "read_frame", "sniff_format",
]  # fmt: skip

_Read: TypeAlias = tuple["Table", ReadReport]


def read_file(
    path: Path,
    filename: str | None = None,
    options: ReadOptions | None = None,
    limits: ReadLimits | None = None,
) -> _Read:
    """The table in the file at `path`, which its owner calls `filename`, and how it was read.

    Any fault of the file raises `InputError`. The values may be mapped from the file, which may
    then be deleted but not overwritten. A damaged file can crash the native library that parses
    it, so a server calls this in a process of its own.
    """
    from cospace_app.readers.dispatch import read_path
    from cospace_app.readers.source import Source

    return read_path(Source(path, filename or "", options or ReadOptions(), limits or ReadLimits()))


def read_frame(
    frame: Any, name: str, options: ReadOptions | None = None, limits: ReadLimits | None = None
) -> _Read:
    """An Arrow table, by the same rules as a file."""
    from cospace_app.readers.dispatch import read_memory

    return read_memory("arrow", frame, name, options, limits)


def read_array(
    array: Any, name: str, options: ReadOptions | None = None, limits: ReadLimits | None = None
) -> _Read:
    """A dense or sparse matrix, by the same rules as an `.npy` file."""
    from cospace_app.readers.dispatch import read_memory

    return read_memory("npy", array, name, options, limits)


def sniff_format(
    path: Path, filename: str | None, options: ReadOptions, limits: ReadLimits
) -> Format | None:
    """The file's format, or None if it is compressed or would be refused."""
    from cospace_app.readers.detection import detect_format
    from cospace_app.readers.source import Source
    from cospace_core.errors import InputError

    source = Source(path, filename or "", options, limits)
    try:
        return None if source.decompressor() else options.format or detect_format(source)
    except InputError:
        return None
