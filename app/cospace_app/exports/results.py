"""What a result's files hold, wherever its arrays are kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_core.data.join import join_views
from cospace_core.data.table import Id
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array

# The arrays of a view that have an entry for each of its rows.
_PER_ROW = ("embedding", "match", "confidence", "support", "mds", "objects", "rows")


def array_ids(
    name: str, views: Mapping[str, Mapping[str, Any]], rows: Callable[[str], int]
) -> Sequence[Id] | None:
    """The ids of an array's rows. `views` holds each view's `ids`; `rows` counts an array's."""
    view, _, part = name.partition(".")
    ids = views[view]["ids"] if view in views and part in _PER_ROW else None
    if name == "consensus":
        sizes = [rows(f"{view}.embedding") for view in views]
        ids = join_views([view["ids"] for view in views.values()], sizes).ids
    return ids if ids and len(ids) == rows(name) else None


def result_files(
    job: bytes,
    views: Mapping[str, Mapping[str, Any]],
    names: Iterable[str],
    load: Callable[[str, ExportFormat], Rows],
    embedding_format: ExportFormat = "npy",
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The members of a bundle: the job's JSON, each view's ids and labels, and every array."""
    yield "job.json", [job]
    for name, view in views.items():
        if view["ids"] or view["labels"]:
            yield f"{name}.rows.json", [to_json({"ids": view["ids"], "labels": view["labels"]})]
    for name in names:
        format = embedding_format if name.endswith(".embedding") else "npy"
        yield f"{name}.{format}", export(load(name, format), format)


def write_h5ad(original: Path, copy: Path, embedding: Array, ids: Any, read: Any) -> None:
    """`write_obsm`, which needs an extra."""
    try:
        from cospace_app.exports.anndata import write_obsm
    except ModuleNotFoundError:
        detail = "Writing .h5ad needs h5py. Run: pip install 'cospace[hdf5]'"
        raise InputError("missing_extra", detail) from None
    write_obsm(original, copy, embedding, ids, read)
