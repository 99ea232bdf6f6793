"""Hands a file to its format's reader, and turns whatever goes wrong into an `InputError`."""

import csv
import errno
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from cospace_app.readers.detection import detect_format
from cospace_app.readers.isolation import read_isolated
from cospace_app.readers.options import Format
from cospace_app.readers.source import Source, shorten
from cospace_core.errors import InputError
from cospace_core.table import Table


class _Reader(NamedTuple):
    """A `streams` reader stops at the row limit. A `fragile` one's library can crash a process."""

    module: str
    function: str
    streams: bool = False
    fragile: bool = False


_READERS: dict[Format, _Reader] = {
    "table": _Reader("tables.text", "read_text_table", streams=True),
    "xlsx": _Reader("tables.workbook", "read_workbook", fragile=True),
    "parquet": _Reader("tables.parquet", "read_parquet", fragile=True),
    "json": _Reader("tables.json_files", "read_json"),
    "jsonl": _Reader("tables.json_files", "read_json", streams=True),
    "vec": _Reader("word_vectors", "read_vec", streams=True),
    "word2vec": _Reader("word_vectors", "read_word2vec", streams=True),
    "npy": _Reader("arrays.numpy_files", "read_npy"),
    "npz": _Reader("arrays.numpy_files", "read_npz"),
    "mat": _Reader("arrays.matlab", "read_mat", fragile=True),
    "mtx": _Reader("arrays.matlab", "read_matrix_market", fragile=True),
    "hdf5": _Reader("arrays.hdf5", "read_hdf5", fragile=True),
    "h5ad": _Reader("arrays.hdf5", "read_hdf5", fragile=True),
    "pdb": _Reader("structures", "read_structure", fragile=True),
    "mmcif": _Reader("structures", "read_structure", fragile=True),
}
_EXTRAS = {"python_calamine": "excel", "h5py": "hdf5", "gemmi": "structures"}
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOENT, errno.EACCES}
_TEXT_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, csv.Error)
# JSON is parsed with the GIL held, which past this size would be felt by other requests.
_BRIEF_JSON_BYTES = 1 << 20


def read(source: Source) -> Table:
    with _blaming(source, _TEXT_FAULTS):
        format = source.found["format"] = source.options.format or detect_format(source)
        reader = _READERS[format]
        if reader.streams and source.options.row_limit:
            return read_here(source)
        with source.decompressed() as plain:
            slow = format in ("json", "jsonl") and plain.path.stat().st_size > _BRIEF_JSON_BYTES
            return read_isolated(plain) if reader.fragile or slow else read_here(plain)


def read_here(source: Source) -> Table:
    """Read in this process, in the format already found."""
    format: Format = source.found["format"]
    reader = _READERS[format]
    # Libraries raise anything at a damaged file. Our own parsing must not hide behind that.
    ours = format in ("table", "json", "jsonl", "vec", "word2vec")
    with _blaming(source, _TEXT_FAULTS if ours else (Exception,)):
        module = import_module(f"cospace_app.readers.{reader.module}")
        function: Callable[[Source], Table] = getattr(module, reader.function)
        table = function(source)
    if table.rows == 0 or (table.columns == 0 and table.pairs is None):
        raise source.error("empty_file", "holds no rows of numbers.")
    return table


@contextmanager
def _blaming(source: Source, faults: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        command = f"pip install 'cospace[{_EXTRAS[error.name]}]'"
        raise source.error("missing_extra", f"needs another reader. Run: {command}") from error
    except MemoryError as error:
        raise source.error("too_large", "needs more memory than a file may take.") from error
    except faults as error:
        if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
            raise
        cause = shorten(str(error).replace(str(source.path), source.name), 160)
        raise source.error(
            "unreadable_file",
            f"cannot be read as {source.found.get('format', 'a compressed file')} ({cause}). "
            "It may be damaged or cut short; if it is another kind of file, set `format`.",
        ) from error
