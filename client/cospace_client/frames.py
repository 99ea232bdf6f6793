"""Data frames and AnnData, as the files that they stand for.

The readers then decide which columns are features, so a frame and its file give the same table.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cospace_client.errors import CospaceError

_MATRICES = ("layers", "obsm", "obsp")


def is_frame(data: Any) -> bool:
    """Of pandas, polars or pyarrow."""
    return hasattr(data, "columns") and (hasattr(data, "to_numpy") or hasattr(data, "to_batches"))


def is_series(data: Any) -> bool:
    return hasattr(data, "to_frame") and hasattr(data, "iloc")


def named_row(data: Any) -> Any:
    """One row of a pandas frame as a frame, so that its names count. Other data stays as it is."""
    named = is_series(data) and data.index.inferred_type == "string"
    return data.to_frame().T.infer_objects() if named else data


def is_anndata(data: Any) -> bool:
    return hasattr(data, "obsm") and hasattr(data, "write_h5ad")


def to_arrow(frame: Any, name: str) -> Any:
    """The frame as a `pyarrow.Table`. An index that only counts the rows is left out."""
    import pyarrow as pa

    if not hasattr(frame, "index"):
        return frame.to_arrow() if hasattr(frame, "to_arrow") else frame
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise CospaceError("bad_data", f"{name} has several columns called {repeated!r}.")
    # pyarrow spends 0.1 ms on each column of a frame, so plain floats are handed over as arrays.
    types = frame.dtypes.to_numpy()
    plain = np.array([it in (np.float32, np.float64) for it in types], bool)
    rest = frame.iloc[:, ~plain].set_axis(np.array(names, object)[~plain], axis=1)
    try:
        table = pa.Table.from_pandas(rest, preserve_index=not counts_rows(frame), nthreads=1)
    except (pa.ArrowException, ValueError, TypeError) as error:
        cause = "; ".join(map(str, reversed(error.args)))[:300]
        detail = f"{name} needs columns of one type each ({cause})."
        raise CospaceError("bad_data", detail) from None
    columns = dict.fromkeys(names) | dict(zip(table.column_names, table.columns, strict=True))
    for dtype in set(types[plain]):
        own = np.flatnonzero([it == dtype for it in types])
        block = np.ascontiguousarray(frame.iloc[:, own].to_numpy().T)
        columns |= {names[at]: pa.array(it) for at, it in zip(own, block, strict=True)}
    return pa.table(columns, metadata=table.schema.metadata)


def bare_rows(data: Any, names: Sequence[str] | None) -> Any:
    """The numbers of a frame that has just these columns, which spares it the readers.

    Other data comes back as it is.
    """
    if names and is_frame(data) and hasattr(data, "to_numpy") and list(data.columns) == list(names):
        rows = data.to_numpy()
        return rows if rows.dtype.kind in "biuf" else data
    return data


def counts_rows(frame: Any) -> bool:
    """Whether the frame's index, if it has one, is an unnamed 0, 1, 2, ..."""
    index = getattr(frame, "index", None)
    return index is None or (index.name is None and np.array_equal(index, np.arange(len(index))))


def has_numbered_index(frame: Any) -> bool:
    return not counts_rows(frame) and frame.index.dtype.kind in "iu"


@contextmanager
def h5ad_file(data: Any, key: str | None, name: str) -> Iterator[Path]:
    """AnnData as a temporary file, with only the matrix that `key` names.

    Its own writer would copy every matrix, and fails on some column types of a newer pandas.
    """
    import h5py

    parts = {f"{it}/{short}": (it, short) for it in _MATRICES for short in getattr(data, it)}
    key = next((it for it in (key, f"obsm/{key}") if it in parts), key or "X")
    owner = data.raw if key == "raw/X" else data
    if key in parts:
        matrix = getattr(data, parts[key][0])[parts[key][1]]
    elif key not in ("X", "raw/X") or (matrix := getattr(owner, "X", None)) is None:
        known = ", ".join([*["X"] * (data.X is not None), *parts])
        raise CospaceError("bad_read_option", f"{name} has no matrix {key!r}. It has {known}.")
    with tempfile.TemporaryDirectory(prefix="cospace-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, f"{name}.h5ad")
        with h5py.File(path, "w") as file:
            _write_matrix(file, key, matrix.to_memory() if hasattr(matrix, "to_memory") else matrix)
            file["obs/_index"] = _texts(data.obs_names)
            file["raw/var/_index" if key == "raw/X" else "var/_index"] = _texts(owner.var_names)
            for title, column in data.obs.items():
                if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
                    file[f"obs/{title}"] = column.to_numpy()
                else:
                    file[f"obs/{title}/codes"], names = column.factorize()
                    whole = np.array(list(names))
                    file[f"obs/{title}/categories"] = (
                        whole if whole.dtype.kind == "i" else _texts(names)
                    )
        yield path


def _write_matrix(file: Any, key: str, matrix: Any) -> None:
    if not hasattr(matrix, "tocsr"):
        file[key] = np.asarray(matrix)
        return
    rows = matrix.tocsr()
    for part in ("data", "indices", "indptr"):
        file[f"{key}/{part}"] = getattr(rows, part)
    file[key].attrs.update({"shape": rows.shape, "encoding-type": "csr_matrix"})


def _texts(names: Any) -> Any:
    import h5py

    return np.array([str(name) for name in names], h5py.string_dtype())
