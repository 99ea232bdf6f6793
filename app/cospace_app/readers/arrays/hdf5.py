"""HDF5 files: AnnData's `.h5ad`, MATLAB 7.3, and plain datasets."""

from functools import partial
from math import prod
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csc_array, csr_array

from cospace_app.readers.arrays.named import Stored, read_named
from cospace_app.readers.source import Source, quoted
from cospace_core.data.table import Table

_ANNDATA_PARTS = ("X", "raw/X", "layers/", "obsm/", "obsp/", "obs/")


def read_hdf5(source: Source) -> Table:
    # A file must not make HDF5 load a filter library.
    while h5py.h5pl.size():
        h5py.h5pl.remove(0)
    with h5py.File(source.path, "r", locking=False) as file:
        arrays = _arrays(source, file)
        if not isinstance(file.get("obs"), h5py.Group):
            source.found["format"] = "mat" if source.start(6) == b"MATLAB" else "hdf5"
            return read_named(source, arrays)
        key = source.options.key or "X"
        genes = _index(file, "raw/var" if key == "raw/X" else "var")
        header = None if key.startswith("obs") else genes
        arrays = {n: it for n, it in arrays.items() if n.startswith(_ANNDATA_PARTS) or n == header}
        source.found["format"] = "h5ad"
        return read_named(
            source, arrays, "X" if "X" in arrays else None, _index(file, "obs"), header
        )


def _index(file: Any, frame: str) -> str:
    """The array that names the rows of one of AnnData's frames."""
    attributes = file[frame].attrs if frame in file else {}
    return f"{frame}/{_text(attributes.get('_index', '_index'))}"


def _arrays(source: Source, file: Any) -> dict[str, Stored]:
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    for name, link in links.items():
        if isinstance(link, h5py.ExternalLink):
            raise _points_outside(source, name)
    arrays: dict[str, Stored] = {}
    for name in links:
        inside_array = name.rpartition("/")[0] in arrays
        if not inside_array and not name.startswith("#") and "/__categories/" not in name:
            stored = _stored(source, file.get(name))
            arrays |= {name: stored} if stored else {}
    return arrays


def _points_outside(source: Source, name: str) -> Exception:
    return source.error(
        "external_reference",
        f"takes {quoted(name)} from another file, which is not followed. Save a whole copy.",
    )


def _stored(source: Source, node: Any) -> Stored | None:
    if isinstance(node, h5py.Dataset) and node.shape:
        # MATLAB writes columns first, so its matrices appear transposed.
        shape = node.shape[::-1] if "MATLAB_class" in node.attrs else node.shape
        return Stored(shape, node.dtype, partial(_dense, source, node))
    if not isinstance(node, h5py.Group):
        return None
    if "indptr" in node and "shape" in node.attrs:
        shape = tuple(map(int, node.attrs["shape"]))
        return Stored(shape, None, partial(_anndata_sparse, source, node, shape))
    if "MATLAB_sparse" in node.attrs and "data" in node:
        shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
        return Stored(shape, None, partial(_matlab_sparse, source, node, shape))
    if "codes" in node and "categories" in node:
        load = partial(_categories, source, node["codes"], node["categories"])
        return Stored(node["codes"].shape, np.dtype(object), load)
    if "values" in node and "mask" in node:
        return Stored(node["values"].shape, np.dtype(object), partial(_nullable, source, node))
    return None


def _read(source: Source, dataset: Any, rows: int | None = None) -> Any:
    """Every read passes here, so that none can reach another file or exceed the limit."""
    if dataset.is_virtual or dataset.external:
        raise _points_outside(source, dataset.name)
    count = len(dataset) if rows is None else min(rows, len(dataset))
    entries = max(count * prod(dataset.shape[1:]), prod(dataset.chunks or ()))
    source.check_bytes(entries * dataset.dtype.itemsize)
    return dataset[:count]


def _dense(source: Source, dataset: Any, rows: int | None) -> Any:
    if "categories" in dataset.attrs:
        return _categories(source, dataset, dataset.file[dataset.attrs["categories"]], rows)
    if "MATLAB_class" not in dataset.attrs:
        return _read(source, dataset, rows if dataset.ndim <= 2 else None)
    array = _read(source, dataset).T
    if _text(dataset.attrs["MATLAB_class"]) != "cell":
        return array
    cells = (_dense(source, dataset.file[reference], None) for reference in array.ravel())
    return np.array([cell.astype("<u2").tobytes().decode("utf-16-le") for cell in cells])


def _categories(source: Source, codes: Any, categories: Any, rows: int | None) -> Any:
    names = categories["values"] if isinstance(categories, h5py.Group) else categories
    # The code for a missing value is -1, which picks the added None.
    return np.array([*_read(source, names).tolist(), None], object)[_read(source, codes, rows)]


def _nullable(source: Source, group: Any, rows: int | None) -> Any:
    values = _read(source, group["values"], rows).astype(object)
    values[_read(source, group["mask"], rows).astype(bool)] = None
    return values


def _anndata_sparse(source: Source, group: Any, shape: tuple[int, int], rows: int | None) -> Any:
    by_rows = _text(group.attrs.get("encoding-type", "")) != "csc_matrix"
    if by_rows and rows:
        shape = min(rows, shape[0]), shape[1]
    starts = _read(source, group["indptr"], shape[0 if by_rows else 1] + 1)
    data, indices = (_read(source, group[part], int(starts[-1])) for part in ("data", "indices"))
    return (csr_array if by_rows else csc_array)((data, indices, starts), shape=shape)


def _matlab_sparse(source: Source, group: Any, shape: tuple[int, int], rows: int | None) -> Any:
    data, indices, starts = (_read(source, group[part]) for part in ("data", "ir", "jc"))
    return csc_array((data, indices.astype(np.int64), starts.astype(np.int64)), shape=shape)


def _text(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)
