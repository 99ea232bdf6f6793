import csv
import io
import json
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cospace_app.exports.archive import bundle
from cospace_app.exports.formats import MEDIA_TYPES
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_app.readers import read_file

FORMULAS = ["=1+1", "+49", "-x", "@sum", "\t=1", " =1", "'=1"]
AWKWARD = [
    *FORMULAS,
    'a"b',
    '"',
    "a,b",
    "a\nb",
    "#c",
    "nan",
    "007",
    "é",
    "'tis",
    "Total",
    "a",
    " a",
]


def written(array, format, ids=None):
    return b"".join(export(Rows.of(array, ids), format))


@pytest.mark.parametrize("format", MEDIA_TYPES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 2, 40])
@pytest.mark.parametrize(
    "ids",
    [None, list(range(9)), [7, -3, 10**15], ["001", "002"], ["0.5", "1.5"], AWKWARD],
    ids=["none", "counting", "integers", "padded", "decimals", "awkward"],
)
def test_exports_read_back_unchanged(tmp_path, format, dtype, width, ids):
    shape = len(ids or range(9)), width
    random = np.random.default_rng(0)
    values = (random.normal(size=shape) * 10.0 ** random.integers(-8, 8, shape)).astype(dtype)
    if format == "vec" and ids is AWKWARD:
        ids = [name.translate(str.maketrans(" \t\n", "___")) for name in ids]
    (tmp_path / "a").write_bytes(written(values, format, ids))
    table, _ = read_file(tmp_path / "a", f"a.{format}")
    np.testing.assert_array_equal(table.values.astype(dtype), values)
    expected = {"npy": None, "vec": ids or list(range(9))}.get(format, ids)
    assert table.ids == expected


def test_other_programs_read_them():
    values, ids = np.arange(6.0).reshape(3, 2), ["a", "b c", "d"]
    np.testing.assert_array_equal(np.load(io.BytesIO(written(values, "npy"))), values)
    assert json.loads(written(values, "json", ids)) == {"ids": ids, "data": values.tolist()}
    frame = pd.read_csv(io.BytesIO(written(values, "csv", ids)), index_col="id")
    assert (frame.index.tolist(), frame.to_numpy().tolist()) == (ids, values.tolist())
    frame = pd.read_parquet(io.BytesIO(written(values, "parquet", ids)))
    assert (frame["id"].tolist(), np.stack(frame["vector"]).tolist()) == (ids, values.tolist())
    assert written(values, "vec", ids) == b"3 2\na 0.0 1.0\nb_c 2.0 3.0\nd 4.0 5.0\n"


def test_formulas_stay_text():
    text = written(np.ones((len(FORMULAS), 1)), "csv", FORMULAS).decode()
    cells = [row[0] for row in csv.reader(io.StringIO(text))][1:]
    assert cells == ["'" + name for name in FORMULAS]


@pytest.mark.parametrize(
    "array",
    [np.arange(3), np.array(0.5), np.zeros((0, 3)), np.array([True, False]), np.eye(3).T[:2]],
)
def test_any_result_array_can_be_exported(array):
    assert json.loads(written(array, "json"))["data"] == array.tolist()
    np.testing.assert_array_equal(np.load(io.BytesIO(written(array, "npy"))), array, strict=True)
    assert written(array, "csv").count(b"\n") == 1 + len(np.atleast_1d(array))


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_chunks_may_be_cut_anywhere(format):
    values = np.random.default_rng(0).normal(size=(9000, 40))
    data, ids = values.tobytes(), list(range(9000))
    chunks = (data[start : start + 100_003] for start in range(0, len(data), 100_003))
    streamed = export(Rows(values.shape, values.dtype, chunks, ids), format)
    assert b"".join(streamed) == written(values, format, ids)


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_memory_does_not_grow_with_the_rows(format):
    def peak(chunks):
        block = np.ones((1 << 12, 256), np.float32)
        rows = Rows((chunks * len(block), 256), block.dtype, (block for _ in range(chunks)))
        tracemalloc.start()
        try:
            for _ in bundle([("a", export(rows, format))]):
                pass
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12) < 1.1 * peak(6)


def test_a_bundle_is_a_flat_zip():
    files = [("a.txt", [b"one", b"two"]), ("../b.npy", export(Rows.of(np.eye(2)), "npy"))]
    with zipfile.ZipFile(io.BytesIO(b"".join(bundle(files)))) as archive:
        assert archive.namelist() == ["a.txt", ".._b.npy"]
        assert archive.read("a.txt") == b"onetwo"
        assert archive.testzip() is None


@pytest.mark.parametrize("format", ["json", "jsonl", "csv", "parquet"])
def test_labels_and_ids_past_64_bits_are_written_whole(tmp_path, format):
    ids, labels = [2**64, -(2**70), 3], ["=a", None, "b"]
    content = b"".join(export(replace(Rows.of(np.eye(3) / 2, ids), labels=labels), format))
    found = {
        "json": lambda: json.loads(content)["ids"],
        "jsonl": lambda: [json.loads(line)["id"] for line in content.splitlines()],
        "csv": lambda: pd.read_csv(io.BytesIO(content), dtype=str)["id"],
        "parquet": lambda: pd.read_parquet(io.BytesIO(content))["id"],
    }[format]()
    assert list(map(int, found)) == ids
    (tmp_path / "a").write_bytes(
        b"".join(export(replace(Rows.of(np.eye(3) / 2), labels=labels), format))
    )
    assert read_file(tmp_path / "a", f"a.{format}")[0].labels == labels
