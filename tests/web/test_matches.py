import csv
import io
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from cospace_app.exports import matches as writers
from cospace_core.matches import Matches
from cospace_core.model.fitted import FittedView, Model
from cospace_core.model.maps import ViewMap
from tests.client.samples import LABELS, MOVED, ORDER, ROWS, SHAPE, names
from tests.harness import WAIT, download, refused


def view(points, ids=None, labels=None):
    return FittedView(ViewMap(np.zeros(2), np.eye(2)), np.array(points, float), None, ids, labels)


# As the first release stored it, `a` has no support.
MODEL = Model(
    "alignment",
    {
        "a": view([[0, 0], [1, 1], [9, 9]], ["=1+1", 'x,"y"\r', 7], ["Left", None, "right"]),
        "b": view([[1, 1], [3, 4]]),
        "c": view([[1, 3]], [2**70]),
    },
)
ARRAYS = {
    "a.match": np.array([1, 0, -1]),
    "a.confidence": np.float32([0.7, 0.9, 0]),
    "c.match": np.array([1]),
    "c.confidence": np.array([0.5]),
    "c.support": np.array([0.75]),
}


def exported(format, name=None, rows=None, details=False):
    return b"".join(writers.export_matches(Matches.of(MODEL, ARRAYS, name), format, rows, details))


def test_each_format_holds_the_same_table_across_blocks(monkeypatch):
    monkeypatch.setattr(writers, "_BLOCK_ROWS", 2)
    assert list(csv.reader(io.StringIO(exported("csv").decode(), newline=""))) == [
        ["source", "target", "confidence", "distance"],
        ["'=1+1", "1", "0.7", "5.0"],
        ['x,"y"\r', "0", "0.9", "0.0"],
        ["7", "", "0.0", ""],
    ]
    records = json.loads(exported("json", details=True))
    assert [record["source_label"] for record in records] == ["Left", None, "right"]
    as_text = [record | {"source": str(record["source"])} for record in records]
    assert pq.read_table(io.BytesIO(exported("parquet", details=True))).to_pylist() == as_text


def test_a_later_view_is_matched_to_the_first():
    (record,) = json.loads(exported("json", "c", details=True))
    assert (record["source"], record["target"]) == (2**70, 'x,"y"\r')
    assert (record["distance"], record["support"], record["target_row"]) == (2, 0.75, 1)
    assert pq.read_table(io.BytesIO(exported("parquet", "c")))["source"][0].as_py() == str(2**70)


def test_no_rows_still_make_a_file():
    none = np.arange(0)
    assert exported("json", rows=none) == b"[]"
    assert exported("csv", rows=none).split() == [b"source,target,confidence,distance"]
    assert pq.read_table(io.BytesIO(exported("parquet", rows=none))).shape == (0, 4)


@pytest.mark.parametrize(
    ("search", "order", "rows"),
    [
        ("LEFT", "row", [0]),
        ("0", "row", [1]),
        ("none", "row", []),
        ("", "-confidence", [1, 0, 2]),
        ("", "distance", [1, 0, 2]),
        ("", "-distance", [0, 1, 2]),
    ],
)
def test_rows_are_searched_and_sorted(search, order, rows):
    assert Matches.of(MODEL, ARRAYS).select(search, order).tolist() == rows


def test_the_route_names_the_planted_partners(api):
    request = {
        "source": {"data": SHAPE.tolist(), "ids": names("s"), "labels": LABELS},
        "target": {"data": MOVED.tolist(), "ids": names("t", ORDER)},
    }
    job = api.post("/v1/alignments", json=request, headers=WAIT).json()["id"]
    url = f"/v1/jobs/{job}/matches"
    rows = list(csv.DictReader(io.StringIO(api.get(url, params={"format": "csv"}).text)))
    assert [(row["source"], row["target"]) for row in rows] == [
        (f"s{row}", f"t{row}") for row in range(ROWS)
    ]
    confidence = download(api, f"/v1/jobs/{job}/arrays/source.confidence")
    np.testing.assert_allclose([float(row["confidence"]) for row in rows], confidence, rtol=1e-6)

    found = api.get(url, params={"format": "json", "view": "target", "search": "S1", "limit": 2})
    assert found.headers["x-total-count"] == "111"
    assert [len(found.json()), found.json()[0]["source"]] == [2, "t1"]
    assert "source, target" in refused(api.get(url, params={"view": "x"}), 422, "unknown_view")
    refused(api.get(url, params={"format": "npy"}), 422, "invalid_request")
