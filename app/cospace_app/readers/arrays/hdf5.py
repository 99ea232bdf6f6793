"""HDF5 files: AnnData's `.h5ad`, 10x Genomics' `.h5`, MATLAB 7.3, and plain datasets."""

from functools import partial
from math import prod
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csc_array, csr_array

from cospace_app.readers.arrays.named import Stored, read_named
from cospace_app.readers.source import Reading, Source, quoted

_ANNDATA_PARTS = ("X", "raw/X", "raw.X", "layers/", "obsm/", "obsp/", "obs/")


def read_hdf5(source: Source) -> Reading:
    with open_hdf5(source) as file:
        arrays = list_arrays(source, file)
        if counts := [name for name in arrays if f"{name}/barcodes" in arrays]:
            key = source.options.key or counts[0]
            genes = f"{key}/gene_names" if f"{key}/gene_names" in arrays else f"{key}/features/name"
            default = key if len(counts) == 1 else None
            return read_named(source, arrays, default, f"{key}/barcodes", genes)
        if not any(name.startswith("obs/") for name in arrays):
            format = "mat" if source.start(6) == b"MATLAB" else "hdf5"
            return read_named(source, arrays).adding(format=format)
        key = source.options.key or "X"
        frame = {"raw/X": "raw/var", "raw.X": "raw.var"}.get(key, "var")
        genes = index_of(file, frame) if key in arrays and not key.startswith("obs") else ""
        arrays = {n: it for n, it in arrays.items() if n.startswith(_ANNDATA_PARTS) or n == genes}
        default = "X" if "X" in arrays else None
        reading = read_named(source, arrays, default, index_of(file, "obs"), genes)
        return reading.adding(format="h5ad")


def open_hdf5(source: Source) -> Any:
    # A file must not make HDF5 load a filter library.
    while h5py.h5pl.size():
        h5py.h5pl.remove(0)
    return h5py.File(source.path, "r", locking=False)


def index_of(file: Any, frame: str) -> str:
    """The array that names the rows of one of AnnData's frames."""
    node = file.get(frame)
    if isinstance(node, h5py.Dataset):
        return f"{frame}/{node.dtype.names[0]}"
    return f"{frame}/{_text(getattr(node, 'attrs', {}).get('_index', '_index'))}"


def list_arrays(source: Source, file: Any) -> dict[str, Stored]:
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    for name, link in links.items():
        if isinstance(link, h5py.ExternalLink):
            raise _points_outside(source, name)
    arrays: dict[str, Stored] = {}
    for name in links:
        parts = name.split("/")
        inside_array = any("/".join(parts[:end]) in arrays for end in range(1, len(parts)))
        beside_counts = f"/{name}".endswith(("/barcodes", "/gene_names", "/features/name"))
        if (beside_counts or not inside_array) and name[0] != "#" and "__categories" not in parts:
            arrays |= _members(source, name, file.get(name))
    return arrays


def _members(source: Source, name: str, node: Any) -> dict[str, Stored]:
    """The fields of a table, as AnnData wrote before 0.7, or the matrices in MATLAB's cells."""
    if isinstance(node, h5py.Dataset) and node.shape and node.dtype.names:
        return {
            f"{name}/{field}": Stored(
                node.shape + node.dtype[field].shape,
                node.dtype[field].base,
                partial(_field, source, node, field),
            )
            for field in node.dtype.names
        }
    if _matlab_class(node) == "cell" and node.shape:
        cells = [node.file[reference] for reference in _read(source, node).ravel()]
        if all(_matlab_class(cell) in ("char", "canonical empty") for cell in cells):
            return {name: Stored.of(["".join(_characters(source, cell)) for cell in cells])}
        found = {f"{name}{{{at}}}": _stored(source, cell) for at, cell in enumerate(cells, 1)}
    else:
        found = {name: _stored(source, node)}
    return {key: stored for key, stored in found.items() if stored}


def _points_outside(source: Source, name: str) -> Exception:
    return source.error(
        "external_reference",
        f"takes {quoted(name)} from another file, which is not followed. Save a whole copy.",
    )


def _stored(source: Source, node: Any) -> Stored | None:
    if _matlab_class(node) == "char":
        return Stored.of(_characters(source, node))
    if isinstance(node, h5py.Dataset) and node.shape:
        # MATLAB writes columns first, so its matrices appear transposed.
        shape = node.shape[::-1] if _matlab_class(node) else node.shape
        dtype = np.dtype(object) if "categories" in node.attrs else node.dtype
        return Stored(shape, dtype, partial(_dense, source, node))
    if not isinstance(node, h5py.Group):
        return None
    if "indptr" in node:
        layout = _text(node.attrs.get("encoding-type", node.attrs.get("h5sparse_format", "")))
        stated = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
        if stated is None and "barcodes" in node:
            # 10x stores genes x cells by columns, which is cells x genes by rows.
            stated = _read(source, node["shape"])[::-1]
        if stated is not None:
            shape = tuple(map(int, stated))
            return Stored(shape, None, partial(_sparse, source, node, shape, layout[:3] != "csc"))
    if node.name.startswith("/obsm/") and "column-order" in node.attrs:
        parts = [node[_text(name)] for name in node.attrs["column-order"]]
        if parts and all(isinstance(it, h5py.Dataset) and it.dtype.kind in "biuf" for it in parts):
            return Stored(
                (len(parts[0]), len(parts)),
                np.dtype(np.float64),
                lambda rows: np.column_stack([_read(source, part, rows) for part in parts]),
            )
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
    if _matlab_class(dataset):
        return _read(source, dataset).T
    return _read(source, dataset, rows if dataset.ndim <= 2 else None)


def _field(source: Source, table: Any, field: str, rows: int | None) -> Any:
    codes = _read(source, table, rows)[field]
    names = table.file.get(f"uns/{field}_categories")
    return codes if names is None else np.array([*_read(source, names), None], object)[codes]


def _matlab_class(node: Any) -> str:
    return _text(node.attrs.get("MATLAB_class", "")) if isinstance(node, h5py.Dataset) else ""


def _characters(source: Source, dataset: Any) -> list[str]:
    """MATLAB's text is a matrix of UTF-16 units, with a row for each string."""
    rows = [] if "MATLAB_empty" in dataset.attrs else _read(source, dataset).T.astype("<u2")
    return [row.tobytes().decode("utf-16-le").rstrip() for row in rows]


def _categories(source: Source, codes: Any, categories: Any, rows: int | None) -> Any:
    names = categories["values"] if isinstance(categories, h5py.Group) else categories
    # The code for a missing value is -1, which picks the added None.
    return np.array([*_read(source, names).tolist(), None], object)[_read(source, codes, rows)]


def _nullable(source: Source, group: Any, rows: int | None) -> Any:
    values = _read(source, group["values"], rows).astype(object)
    values[_read(source, group["mask"], rows).astype(bool)] = None
    return values


def _sparse(
    source: Source, group: Any, shape: tuple[int, ...], by_rows: bool, rows: int | None
) -> Any:
    if by_rows and rows:
        shape = min(rows, shape[0]), shape[1]
    starts = _read(source, group["indptr"], shape[0 if by_rows else 1] + 1)
    data, indices = (_read(source, group[part], int(starts[-1])) for part in ("data", "indices"))
    return (csr_array if by_rows else csc_array)(
        (data, indices, starts), shape=(shape[0], shape[1])
    )


def _matlab_sparse(source: Source, group: Any, shape: tuple[int, int], rows: int | None) -> Any:
    data, indices, starts = (_read(source, group[part]) for part in ("data", "ir", "jc"))
    return csc_array((data, indices.astype(np.int64), starts.astype(np.int64)), shape=shape)


def _text(attribute: Any) -> str:
    return attribute.decode() if isinstance(attribute, bytes) else str(attribute)
