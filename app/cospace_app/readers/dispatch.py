"""Hands a file to its format's reader, and turns whatever goes wrong into an `InputError`."""

import csv
import errno
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import NamedTuple

from cospace_app.readers.detection import detect_format
from cospace_app.readers.options import Format, ReadOptions
from cospace_app.readers.source import Source, listing, shorten
from cospace_core.data.table import Table
from cospace_core.errors import InputError


class _Reader(NamedTuple):
    """`takes` lists its options besides the row limit. If it `streams`, it stops at that limit."""

    module: str
    function: str
    takes: str = ""
    streams: bool = False


_NAMED = "key id_column label_column weight_column group_column"
_COLUMNS = f"{_NAMED} ignore_columns pairs decimal"
_GRID = f"{_COLUMNS} header skip_rows"
_JSON = f"{_COLUMNS} header encoding"
_READERS: dict[Format, _Reader] = {
    "table": _Reader("tables.text", "read_text_table", f"{_GRID} separator encoding", streams=True),
    "xlsx": _Reader("tables.workbook", "read_workbook", f"{_GRID} sheet"),
    "parquet": _Reader("tables.parquet", "read_parquet", _COLUMNS),
    "json": _Reader("tables.json_files", "read_json", _JSON),
    "jsonl": _Reader("tables.json_files", "read_json", _JSON, streams=True),
    "vec": _Reader("word_vectors", "read_vec", "header encoding", streams=True),
    "word2vec": _Reader("word_vectors", "read_word2vec", streams=True),
    "npy": _Reader("arrays.numpy_files", "read_npy"),
    "npz": _Reader("arrays.numpy_files", "read_npz", _NAMED),
    "mat": _Reader("arrays.matlab", "read_mat", _NAMED),
    "mtx": _Reader("arrays.matlab", "read_matrix_market"),
    "hdf5": _Reader("arrays.hdf5", "read_hdf5", _NAMED),
    "h5ad": _Reader("arrays.hdf5", "read_hdf5", _NAMED),
    "pdb": _Reader("structures", "read_structure", "model chain"),
    "mmcif": _Reader("structures", "read_structure", "model chain"),
}
# For a process that forks to read files, and wants them imported once. Some need an extra.
READER_MODULES = sorted({f"{__package__}.{reader.module}" for reader in _READERS.values()})

_EXTRAS = {"python_calamine": "excel", "h5py": "hdf5", "gemmi": "structures"}
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOENT, errno.EACCES}
_TEXT_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, csv.Error)
_OUR_PARSING = ("table", "json", "jsonl", "vec", "word2vec")


def read(source: Source) -> Table:
    with _blaming(source, _TEXT_FAULTS):
        format = source.found["format"] = source.options.format or detect_format(source)
        reader = _READERS[format]
        _note_idle_options(source, reader)
        streamed = reader.streams and source.options.row_limit
        # Libraries raise anything at a damaged file. Our own parsing must not hide behind that.
        faults = _TEXT_FAULTS if format in _OUR_PARSING else (Exception,)
        with (
            nullcontext(source) if streamed else source.decompressed() as plain,
            _blaming(plain, faults),
        ):
            module = import_module(f"{__package__}.{reader.module}")
            table: Table = getattr(module, reader.function)(plain)
    if table.rows == 0 or (table.columns == 0 and table.pairs is None):
        raise source.error("empty_file", "holds no rows of numbers.")
    return table


def _note_idle_options(source: Source, reader: _Reader) -> None:
    heeded = ["format", "row_limit", *reader.takes.split()]
    given = (name for name in ReadOptions.model_fields if getattr(source.options, name) is not None)
    if idle := [name for name in given if name not in heeded]:
        source.notes.append(f"Settings that mean nothing for this format: {listing(idle)}.")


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
