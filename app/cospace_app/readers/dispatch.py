"""Hands a file to its format's reader, and turns whatever goes wrong into an `InputError`."""

import csv
import errno
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from cospace_app.readers.detection import detect_format
from cospace_app.readers.finishing import finish, transposed
from cospace_app.readers.options import ROLE_OPTIONS, Format, ReadLimits, ReadOptions, ReadReport
from cospace_app.readers.source import Reading, Source, listing, shorten
from cospace_core.data.table import Table
from cospace_core.errors import InputError


class _Reader(NamedTuple):
    """`takes` lists its options besides the row limit. If it `streams`, it stops at that limit."""

    module: str
    function: str
    takes: str = ""
    streams: bool = False


_ROLES = " ".join(["key", *ROLE_OPTIONS])
_NAMED = f"{_ROLES} transpose"
_COLUMNS = f"{_ROLES} ignore_columns pairs decimal"
_GRID = f"{_COLUMNS} header skip_rows"
_JSON = f"{_COLUMNS} header encoding"
_READERS: dict[Format, _Reader] = {
    "table": _Reader("tables.text", "read_text_table", f"{_GRID} separator encoding", streams=True),
    "xlsx": _Reader("tables.workbook", "read_workbook", f"{_GRID} sheet"),
    "parquet": _Reader("tables.arrow_files", "read_parquet", _COLUMNS),
    "arrow": _Reader("tables.arrow_files", "read_arrow", _COLUMNS),
    "json": _Reader("tables.json_files", "read_json", _JSON),
    "jsonl": _Reader("tables.json_files", "read_json", _JSON, streams=True),
    "vec": _Reader("tables.word_vectors", "read_vec", "header encoding", streams=True),
    "phylip": _Reader("tables.phylip", "read_phylip", "encoding"),
    "word2vec": _Reader("arrays.vector_stores", "read_word2vec", streams=True),
    "fvecs": _Reader("arrays.vector_stores", "read_fvecs"),
    "faiss": _Reader("arrays.vector_stores", "read_faiss"),
    "safetensors": _Reader("arrays.vector_stores", "read_safetensors", _NAMED),
    "npy": _Reader("arrays.numpy_files", "read_npy"),
    "npz": _Reader("arrays.numpy_files", "read_npz", _NAMED),
    "mat": _Reader("arrays.matlab", "read_mat", _NAMED),
    "mtx": _Reader("arrays.matlab", "read_matrix_market"),
    "hdf5": _Reader("arrays.hdf5", "read_hdf5", _NAMED),
    "h5ad": _Reader("arrays.hdf5", "read_hdf5", _NAMED),
    "pdb": _Reader("structures", "read_structure", "model chain"),
    "mmcif": _Reader("structures", "read_structure", "model chain"),
    "ply": _Reader("meshes", "read_ply"),
    "obj": _Reader("meshes", "read_obj"),
    "off": _Reader("meshes", "read_off"),
}
_IN_MEMORY = {
    "arrow": _Reader("tables.arrow_files", "read_frame", _COLUMNS),
    "npy": _Reader("arrays.matrices", "read_array"),
}
# For a process that forks to read files, and wants them imported once. Some need an extra.
READER_MODULES = sorted({f"{__package__}.{reader.module}" for reader in _READERS.values()})

_EXTRAS = {
    "python_calamine": "excel", "h5py": "hdf5", "gemmi": "structures", "trimesh": "meshes",
    "faiss": "faiss", "safetensors": "safetensors", "ml_dtypes": "safetensors",
}  # fmt: skip
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOENT, errno.EACCES}
_TEXT_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, csv.Error)
_OUR_PARSING = ("table", "json", "jsonl", "vec", "word2vec")


def options_of(format: Format) -> list[str]:
    """The options that mean something for a format."""
    return list(
        dict.fromkeys(["format", *_READERS[format].takes.split(), "row_limit", "transpose"])
    )


def read_path(source: Source) -> tuple[Table, ReadReport]:
    with _blaming(source, _TEXT_FAULTS):
        format = source.options.format or detect_format(source)
        source, reader = replace(source, format=format), _READERS[format]
        streamed = reader.streams and source.options.row_limit
        with nullcontext(source) if streamed else source.decompressed() as plain:
            return _run(plain, reader)


def read_memory(
    format: Format, data: Any, name: str, options: ReadOptions | None, limits: ReadLimits | None
) -> tuple[Table, ReadReport]:
    source = Source(Path(), name, options or ReadOptions(), limits or ReadLimits(), format)
    return _run(source, _IN_MEMORY[format], data)


def _run(source: Source, reader: _Reader, *data: Any) -> tuple[Table, ReadReport]:
    assert source.format
    # Libraries raise anything at a damaged file. Our own parsing must not hide behind that.
    with _blaming(source, _TEXT_FAULTS if source.format in _OUR_PARSING else (Exception,)):
        read = getattr(import_module(f"{__package__}.{reader.module}"), reader.function)
        if source.options.transpose and "transpose" not in reader.takes:
            reading: Reading = transposed(source, lambda upright: read(upright, *data))
        else:
            reading = read(source, *data)
    given = (name for name in ReadOptions.model_fields if getattr(source.options, name) is not None)
    if idle := [name for name in given if name not in options_of(source.format)]:
        reading = reading.adding(f"Settings that mean nothing for this format: {listing(idle)}.")
    table, found, notes = finish(source, reading)
    return table, ReadReport(**{"format": source.format, **found}, notes=list(notes))


@contextmanager
def _blaming(source: Source, faults: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get((error.name or "").partition(".")[0])):
            raise
        command = f"pip install 'cospace[{extra}]'"
        raise source.error("missing_extra", f"needs another reader. Run: {command}") from error
    except MemoryError as error:
        raise source.error("too_large", "needs more memory than a file may take.") from error
    except faults as error:
        if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
            raise
        if source.path == Path():
            raise source.error(
                "not_a_matrix", f"is no table: {shorten(str(error), 160)}"
            ) from error
        cause = shorten(str(error).replace(str(source.path), source.name), 160)
        raise source.error(
            "unreadable_file",
            f"cannot be read{f' as {source.format}' if source.format else ''} ({cause}). "
            "It may be damaged or cut short; if it is another kind of file, set `format`.",
        ) from error
