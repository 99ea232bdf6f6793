"""Parquet, JSON and JSON Lines."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

VALUES = np.random.default_rng(0).normal(size=(6, 3)).round(4)
ROWS = VALUES.tolist()
IDS = [f"doc-{row}" for row in range(6)]
PAIRED = list(zip(IDS, ROWS, strict=True))
FRAME = pd.DataFrame(VALUES, columns=["x", "y", "z"])


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (json.dumps(ROWS), None),
        (json.dumps({"data": ROWS, "ids": IDS}, indent=2), IDS),
        (json.dumps({"ids": IDS, "embeddings": ROWS, "metadatas": [{"a": 1}] * 6}), IDS),
        (json.dumps({"data": [{"index": n, "embedding": r} for n, r in enumerate(ROWS)]}), None),
        (json.dumps([[name, *row] for name, row in PAIRED]), IDS),
        (json.dumps({name: {"vector": row} for name, row in PAIRED}), IDS),
        (FRAME.to_json(), None),
        (FRAME.set_axis(IDS).to_json(orient="split"), IDS),
        (FRAME.to_json(orient="records"), None),
        (FRAME.assign(id=IDS).to_json(orient="records", lines=True), IDS),
        (lines(ROWS), None),
        (lines({"id": n, "vector": r, "text": '"[' * 50, "tags": ["a"]} for n, r in PAIRED), IDS),
        (lines({"id": n, "vector": {"default": r}, "year": 5} for n, r in PAIRED), IDS),
        (lines({"id": n, "vector": str(r)} for n, r in PAIRED), IDS),
        (lines({"id": n, "vector": list(map(str, r))} for n, r in PAIRED), IDS),
        (gzip.compress(lines({"_id": n, "v": r} for n, r in PAIRED).encode("utf-8-sig")), IDS),
    ],
    ids=range(16),
)
@pytest.mark.parametrize("filename", ["a.json", "a.jsonl", None])
def test_json_forms(read, content, ids, filename):
    table, _ = read(content, filename)
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.ids == ids


def test_an_object_of_lists_is_ambiguous(read, refusal):
    content = json.dumps(dict(PAIRED))
    assert "`header`" in refusal(content, "a.json")
    assert read(content, "a.json", header=False)[0].ids == IDS
    assert read(content, "a.json", header=True)[0].values.shape == (3, 6)


def test_json_pairs(read):
    assert read('[["a", "b"], ["c", "d"]]', "a.json")[0].pairs == [("a", "b"), ("c", "d")]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"id": "z", "v": [1, 2]}', "2 values at row 6"),
        ('{"id": "z", "v": [1, "x", 3]}', "'x' at row 6"),
        ('{"id": "z", "v": [1, NaN, 3]}', "line 7, column 22, at 'NaN"),
        ('{"id": 18446744073709551616, "v": [1, 2, 3]}', "over 64 bits"),
        ('{"id": "z", "v": [1, 2', "line 7"),
    ],
)
def test_faulty_records_are_named(refusal, last, message):
    assert message in refusal(lines({"id": n, "v": r} for n, r in PAIRED) + last, "a.jsonl")


def test_large_json_is_read_like_small(read):
    values = np.random.default_rng(1).normal(size=(3000, 64))
    records = ({"id": n, "v": r, "meta": {"label": n % 3}} for n, r in enumerate(values.tolist()))
    table, _ = read(lines(records), "a.jsonl")
    np.testing.assert_array_equal(table.values, values)
    assert (table.ids, table.labels[:4]) == (list(range(3000)), [0, 1, 2, 0])


@pytest.mark.parametrize(
    "vectors", [pa.list_(pa.float32()), pa.large_list(pa.float32()), pa.list_(pa.float32(), 3)]
)
def test_parquet_vectors(read, tmp_path, vectors):
    columns = {"id": IDS, "year": [2020] * 6, "payload": [{"label": "a"}] * 6, "tags": [["a"]] * 6}
    pq.write_table(pa.table({**columns, "emb": pa.array(ROWS, vectors)}), tmp_path / "a", 4)
    table, report = read(tmp_path / "a", None, row_limit=5)
    np.testing.assert_array_equal(table.values, VALUES[:5].astype(np.float32), strict=True)
    assert (table.ids, table.labels) == (IDS[:5], ["a"] * 5)
    assert (report.key, report.ignore_columns) == ("emb", ["year", "tags"])


@pytest.mark.parametrize("index", [None, IDS, [5, 3, 1, 0, 2, 4]])
def test_parquet_from_pandas(read, index):
    frame = pd.DataFrame(VALUES, index).assign(kind=pd.Categorical(["a", "b"] * 3))
    table, _ = read(frame.rename(columns=str).to_parquet())
    np.testing.assert_array_equal(table.values, VALUES)
    assert (table.ids, table.labels) == (index, ["a", "b"] * 3)
