"""A small file that would become a large one is refused before the memory is spent."""

import gzip
import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io

from cospace_app.readers import ReadLimits

LIMITS = ReadLimits(max_bytes=1 << 20, max_rows=100_000, max_columns=1000)
ZEROS = np.zeros((4000, 500))


def npy_header(file, shape):
    fields = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, fields)


def hdf5(file, **dataset):
    with h5py.File(file, "w") as store:
        store.create_dataset("X", dtype="f8", **dataset)


def padded_workbook(file):
    openpyxl.Workbook().save(file)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (1 << 24))


def parquet_vectors(file):
    pq.write_table(pa.table({"v": pa.FixedSizeListArray.from_arrays(ZEROS.ravel(), 500)}), file)


def parquet_repeated_text(file, nested=False):
    names = pa.DictionaryArray.from_arrays(np.zeros(50_000, np.int32), ["x" * 100_000])
    names = pa.StructArray.from_arrays([names], ["name"]) if nested else names
    pq.write_table(pa.table({"id": names, "x": np.zeros(50_000)}), file, store_schema=False)


BOMBS = {
    "parquet text in a struct": lambda file: parquet_repeated_text(file, nested=True),
    "gzip": lambda file: file.write(gzip.compress(b"0.0,0.0\n" * (1 << 21))),
    "npz": lambda file: np.savez_compressed(file, X=ZEROS),
    "mat": lambda file: scipy.io.savemat(file, {"X": ZEROS}, do_compression=True),
    "xlsx": padded_workbook,
    "parquet": parquet_vectors,
    "parquet text": parquet_repeated_text,
    "hdf5 shape": lambda file: hdf5(file, shape=(90_000, 1000), chunks=True),
    "hdf5 chunk": lambda file: hdf5(file, shape=(2, 2), maxshape=(None, None), chunks=(9999, 9999)),
    "npy header": lambda file: npy_header(file, (10**9, 10**9)),
    "sparse shape": lambda file: np.savez(
        file, format="coo", shape=[10**12, 2], data=[1.0], row=[0], col=[0]
    ),
    "matrix market": lambda file: file.write(
        b"%%MatrixMarket matrix coordinate real general\n9 9 99999999999\n1 1 1\n"
    ),
    "vec header": lambda file: file.write(b"999999999 3\nthe 1 2 3\n"),
    "word2vec header": lambda file: file.write(b"9 999999999\nthe \0\0\0\0"),
    "rows": lambda file: file.write(b"7\n" * 100_001),
    "columns": lambda file: file.write(b"7," * 1001 + b"7\n"),
    "nesting": lambda file: file.write(b"[" * 33 + b"]" * 33),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_bombs_are_refused_cheaply(read, refusal, bomb):
    file = io.BytesIO()
    BOMBS[bomb](file)
    read("1,2\n3,4\n")
    arrow_peak = pa.default_memory_pool().max_memory()
    tracemalloc.start()
    try:
        message = refusal(file.getvalue(), None, LIMITS)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert message.startswith("too_large")
    assert "the limit is" in message
    # scipy inflates a first block of each variable just to list it.
    assert peak < (64 if bomb == "mat" else 12) << 20
    assert pa.default_memory_pool().max_memory() <= max(arrow_peak, 64 << 20)


@pytest.mark.parametrize("bomb", ["gzip", "npz", "parquet", "hdf5 shape", "rows"])
def test_a_row_limit_takes_the_top_of_a_file_too_large_to_read(read, bomb):
    file = io.BytesIO()
    BOMBS[bomb](file)
    assert read(file.getvalue(), None, ReadLimits(8 << 20, 1000), row_limit=10)[0].rows == 10


def test_a_line_without_end_is_refused(refusal):
    assert "characters on line 1" in refusal(b"1" * (9 << 20), limits=LIMITS)


def test_only_filled_cells_make_a_sheet_too_large(read, refusal, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = 1, 2
    book.active["CL1000000"].number_format = "0.00"
    book.save(tmp_path / "formatted.xlsx")
    book.active["CL1000000"] = 3
    book.save(tmp_path / "filled.xlsx")
    assert read(tmp_path / "formatted.xlsx")[0].rows == 2
    assert "reaches column CL and row 1,000,000" in refusal(tmp_path / "filled.xlsx")
