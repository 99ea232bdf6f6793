"""An `.h5ad` file given back, with an embedding in its `obsm`."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import h5py
import numpy as np

from cospace_app.readers import ReadLimits, ReadOptions
from cospace_app.readers.arrays.hdf5 import index_of, list_arrays, open_hdf5
from cospace_app.readers.names import to_ids
from cospace_app.readers.source import Source, quoted
from cospace_core.data.table import Id
from cospace_core.numerics.arrays import Array

_KEY = "X_cospace"


def write_obsm(
    original: Path,
    destination: Path,
    embedding: Array,
    ids: Sequence[Id] | None = None,
    read: Mapping[str, Any] | None = None,
) -> None:
    """Copy `original` with `X_cospace` set. Rows go to the cells that `ids` name; others are NaN.

    `read` is the report on the file that gave the ids. `destination` appears whole or not
    at all, and may be `original` itself.
    """
    source = Source(original, original.name, ReadOptions(), ReadLimits())
    with source.decompressed() as plain, TemporaryDirectory(dir=destination.parent) as folder:
        placed = _placed(source, _cell_names(plain, read or {}), embedding, ids)
        draft = Path(shutil.copyfile(plain.path, Path(folder, "draft")))
        with h5py.File(draft, "r+") as file:
            if "obsm" not in file:
                file.create_group("obsm").attrs.update(_encoding("dict", "0.1.0"))
            file["obsm"].pop(_KEY, None)
            file["obsm"].create_dataset(_KEY, data=placed).attrs.update(_encoding("array", "0.2.0"))
        draft.replace(destination)


def _cell_names(source: Source, read: Mapping[str, Any]) -> list[str]:
    """As the job knew them: by the index, by another column, or by their numbers."""
    if h5py.is_hdf5(source.path):
        with open_hdf5(source) as file:
            arrays, column = list_arrays(source, file), read.get("id_column", "")
            names = arrays.get(column if column in arrays else index_of(file, "obs"))
            if names and isinstance(file["obs"], h5py.Group):
                if read.get("format") == "h5ad" and not column:
                    return list(map(str, range(names.shape[0])))
                return list(map(str, to_ids(names.load(None).tolist())))
    complaint = "is not an .h5ad file of AnnData 0.7 or later. Save it again with AnnData."
    raise source.error("unsupported_format", complaint)


def _placed(source: Source, cells: list[str], embedding: Array, ids: Sequence[Id] | None) -> Array:
    names = cells if ids is None else list(map(str, ids))
    if len(names) != len(embedding):
        complaint = f"has {len(names):,} cells to place, but the embedding {len(embedding):,} rows."
        raise source.error("length_mismatch", complaint)
    if names == cells:
        return embedding
    row_of = {name: row for row, name in enumerate(names)}
    if len(row_of) < len(names) or len(set(cells)) < len(cells):
        raise source.error("duplicate_ids", "repeats cell names. Run `obs_names_make_unique()`.")
    rows = np.array([row_of.get(cell, -1) for cell in cells])
    if (rows < 0).all():
        raise source.error("unknown_ids", f"has none of the cells, such as {quoted(names[0])}.")
    return np.where(rows[:, None] < 0, np.nan, embedding[rows])


def _encoding(kind: str, version: str) -> dict[str, str]:
    return {"encoding-type": kind, "encoding-version": version}
