"""Times each reader beside the bare library call, on a small and a large file.

    python -m benchmarks.readers [NAME ...]

Times are the best of several runs, in CPU time, with libraries on one thread.
"""

import gzip
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import gemmi
import h5py
import ml_dtypes
import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.io
import scipy.sparse as sp
import trimesh
from python_calamine import CalamineWorkbook

from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_app.readers import read_file
from cospace_core.numerics.arrays import Array

SMALL = (200, 3)
LINE = "{:<15}{:>15}{:>10}{:>10}{:>7}  {}"


@dataclass(frozen=True)
class Case:
    filename: str
    write: Callable[[Path, Array], object]
    library: str
    bare: Callable[[Path], object]
    large: tuple[int, int] = (20_000, 300)


def exported(format: ExportFormat, path: Path, values: Array, name: str | None = "w{}") -> None:
    ids = None if name is None else [name.format(row) for row in range(len(values))]
    path.write_bytes(b"".join(export(Rows.of(values, ids), format)))


def rewritten(change: Callable[[bytes], bytes], path: Path, values: Array) -> None:
    exported("csv", path, values, None)
    path.write_bytes(change(path.read_bytes()))


def arrow_csv(path: Path, skip: int = 0, separator: str = ",", decimal: str = ".") -> object:
    """Arrow's parser, and the step from its columns to a matrix."""
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 24, skip_rows=skip),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(decimal_point=decimal),
    )
    named = table.schema.types[0] == pa.string()
    ids = table.column(0).to_pylist() if named else None
    numbers = table.remove_column(0) if named else table
    return ids, numbers.combine_chunks().to_batches()[0].to_tensor().to_numpy()


def arrow_parquet(path: Path) -> object:
    table = pq.read_table(path, use_threads=False)
    return table["id"].to_pylist(), table["vector"].combine_chunks().flatten().to_numpy()


def orjson_lines(path: Path) -> object:
    return np.array([orjson.loads(line)["vector"] for line in path.read_bytes().splitlines()])


def write_word2vec(path: Path, values: Array) -> None:
    rows = (b"w%d %b\n" % (row, vector.tobytes()) for row, vector in enumerate(values))
    path.write_bytes(b"%d %d\n" % values.shape + b"".join(rows))


def numpy_word2vec(path: Path) -> object:
    """No library of ours reads this format; this is the usual few lines."""
    data = path.read_bytes()
    start = data.index(b"\n") + 1
    rows, width = map(int, data[:start].split())
    words, values = [], np.empty((rows, width), np.float32)
    for row in range(rows):
        space = data.index(b" ", start)
        words.append(data[start:space].decode())
        values[row] = np.frombuffer(data, "<f4", width, space + 1)
        start = space + 2 + 4 * width
    return words, values


def write_h5ad(path: Path, values: Array) -> None:
    with h5py.File(path, "w") as file:
        file["X"], file["obs/_index"] = values, [f"c{row}" for row in range(len(values))]


def h5py_h5ad(path: Path) -> object:
    with h5py.File(path) as file:
        return file["X"][:], file["obs/_index"].asstr()[:].tolist()


def write_pdb(path: Path, values: Array) -> None:
    line = "ATOM      1  CA  ALA {}{:4d}    {:8.3f}{:8.3f}{:8.3f}  1.00  0.00           C\n"
    atoms = (line.format(chr(65 + n // 9999), n % 9999, *xyz) for n, xyz in enumerate(values))
    path.write_text("".join(atoms))


def gemmi_pdb(path: Path) -> object:
    model = gemmi.read_structure(str(path))[0]
    return np.array([residue["CA"][0].pos.tolist() for chain in model for residue in chain])


def numpy_npz(path: Path) -> object:
    with np.load(path) as arrays:
        return arrays["X"]


def calamine_xlsx(path: Path) -> object:
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    return np.array(sheet.to_python()[1:])


def write_bfloat16(path: Path, values: Array) -> None:
    safetensors.numpy.save_file({"X": values.astype(ml_dtypes.bfloat16)}, path)


def write_fvecs(path: Path, values: Array) -> None:
    np.insert(values.view(np.int32), 0, values.shape[1], axis=1).tofile(path)


def numpy_fvecs(path: Path) -> object:
    words = np.fromfile(path, np.int32)
    return words.reshape(-1, words[0] + 1)[:, 1:].copy().view(np.float32)


def write_arrow(path: Path, values: Array) -> None:
    table = pa.table({"v": pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])})
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, 1000)


def arrow_ipc(path: Path) -> object:
    return pa.ipc.open_file(path).read_all()["v"].combine_chunks().flatten().to_numpy()


def write_faiss(path: Path, values: Array) -> None:
    index = faiss.IndexFlatIP(values.shape[1])
    index.add(values)
    faiss.write_index(index, str(path))


def write_mesh(path: Path, values: Array) -> None:
    faces = np.arange(len(values) - 2)[:, None] + np.arange(3)
    trimesh.Trimesh(values, faces, process=False).export(path)


def trimesh_vertices(path: Path) -> object:
    return trimesh.load_mesh(path, process=False).vertices


CASES = [
    Case("ids.csv", partial(exported, "csv"), "pyarrow", arrow_csv),
    Case("tall.csv", partial(exported, "csv"), "pyarrow", arrow_csv, (500_000, 3)),
    Case("wide.csv", partial(exported, "csv"), "pyarrow", arrow_csv, (300, 20_000)),
    Case("quoted.csv", partial(exported, "csv", name="Doe, {}"), "pyarrow", arrow_csv),
    Case(
        "commas.csv",
        partial(rewritten, lambda text: text.translate(bytes.maketrans(b",.", b";,"))),
        "pyarrow",
        partial(arrow_csv, separator=";", decimal=","),
    ),
    Case(
        "a.csv.gz",
        partial(rewritten, partial(gzip.compress, compresslevel=1)),
        "pyarrow",
        arrow_csv,
    ),
    Case("a.txt", np.savetxt, "numpy", np.loadtxt, (10_000, 200)),
    Case("a.vec", partial(exported, "vec"), "pyarrow", partial(arrow_csv, skip=1, separator=" ")),
    Case("a.bin", write_word2vec, "numpy", numpy_word2vec, (100_000, 300)),
    Case("a.npy", np.save, "numpy", np.load, (100_000, 384)),
    Case(
        "a.npz", lambda path, values: np.savez(path, X=values), "numpy", numpy_npz, (100_000, 384)
    ),
    Case(
        "sparse.npz",
        lambda path, values: sp.save_npz(path, sp.csr_array(values * (values > 1))),
        "scipy",
        sp.load_npz,
    ),
    Case("a.parquet", partial(exported, "parquet"), "pyarrow", arrow_parquet, (100_000, 384)),
    Case("a.jsonl", partial(exported, "jsonl"), "orjson", orjson_lines, (10_000, 300)),
    Case(
        "a.xlsx",
        lambda path, values: pd.DataFrame(values).add_prefix("x").to_excel(path, index=False),
        "calamine",
        calamine_xlsx,
        (10_000, 40),
    ),
    Case(
        "a.mat",
        lambda path, values: scipy.io.savemat(path, {"X": values}, do_compression=True),
        "scipy",
        partial(scipy.io.loadmat, spmatrix=False),
    ),
    Case("a.h5ad", write_h5ad, "h5py", h5py_h5ad, (100_000, 384)),
    Case("a.pdb", write_pdb, "gemmi", gemmi_pdb, (100_000, 3)),
    Case(
        "a.safetensors",
        write_bfloat16,
        "safetensors",
        lambda path: safetensors.numpy.load_file(path)["X"].astype(np.float32),
        (100_000, 384),
    ),
    Case("a.fvecs", write_fvecs, "numpy", numpy_fvecs, (100_000, 384)),
    Case("a.arrow", write_arrow, "pyarrow", arrow_ipc, (100_000, 384)),
    Case(
        "a.faiss",
        write_faiss,
        "faiss",
        lambda path: faiss.read_index(str(path)).reconstruct_n(),
        (100_000, 384),
    ),
    *(
        Case(f"a.{ending}", write_mesh, "trimesh", trimesh_vertices, (200_000, 3))
        for ending in ("ply", "obj", "off")
    ),
]


def best_times(works: list[Callable[[], Any]], runs: int) -> Array:
    """The works take turns, so that a busy spell of the machine slows them alike."""
    times = np.empty((runs, len(works)))
    for run, which in np.ndindex(times.shape):
        start = time.process_time()
        works[which]()
        times[run, which] = time.process_time() - start
    best: Array = times.min(axis=0)
    return best


def measure(case: Case, shape: tuple[int, int], folder: Path) -> str:
    path = folder / case.filename
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    case.write(path, values)
    ours = partial(read_file, path, case.filename)
    assert ours()[0].values.shape == shape
    mine, bare = best_times([ours, partial(case.bare, path)], 30 if shape == SMALL else 7) * 1e3
    path.unlink()
    size = f"{shape[0]:,} x {shape[1]:,}"
    figures = f"{mine:.1f}", f"{bare:.1f}", f"{mine / bare:.2f}"
    return LINE.format(case.filename, size, *figures, case.library)


def main(names: list[str]) -> None:
    print(LINE.format("file", "shape", "ours, ms", "bare, ms", "ratio", "library"))
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            if not names or case.filename in names:
                for shape in (SMALL, case.large):
                    print(measure(case, shape, Path(folder)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
