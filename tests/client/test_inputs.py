import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cospace_client import CospaceError, ServiceError, View
from tests.client.samples import LABELS, MOVED, ORDER, ROWS, SHAPE, VIEWS, names, write_csv


def stored(api, dataset):
    return np.array(api.get(f"/v1/datasets/{dataset.id}/values?format=json").json()["data"])


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.coo_array,
        sparse.csc_matrix,
        lambda rows: np.repeat(rows, 2, axis=0)[::2],
        lambda rows: rows.astype(">f8"),
        lambda rows: pd.DataFrame(rows).astype("Float64"),
        lambda rows: pd.Series(list(rows)),
        lambda rows: pd.DataFrame(rows, columns=["price", "index", "rate"]),
        lambda rows: pd.DataFrame({"vector": list(rows)}),
    ],
)
def test_every_kind_of_matrix_arrives_unchanged(client, api, disguise):
    assert np.array_equal(stored(api, client.upload(disguise(SHAPE))), SHAPE)


def test_an_array_of_many_chunks_arrives_unchanged(client, api):
    rows = np.random.default_rng(0).integers(255, size=(700, 601)).astype(np.float32).T
    assert np.array_equal(stored(api, client.upload(rows)), rows)


def test_a_frame_gives_its_index_and_named_columns(client):
    frame = pd.DataFrame(SHAPE, index=names("s")).assign(kind=[1.0, None] * (ROWS // 2))
    result = client.align(View(frame, labels="kind"), pd.DataFrame(MOVED))
    assert result.record["views"][0]["columns"] == 3
    assert result.ids("source") == names("s")
    assert result.labels("source")[:2] == [1, None]
    assert result.ids("target") is None


def test_a_frames_bookkeeping_columns_are_never_features(client):
    extras = {"Unnamed: 0": range(ROWS), "ID": range(7, 7 + ROWS), "label": [0, 1] * (ROWS // 2)}
    frame = pd.DataFrame(SHAPE).assign(**extras)
    result = client.align(frame, pd.DataFrame(MOVED).reset_index())
    assert [view["columns"] for view in result.record["views"]] == [3, 3]
    assert (result.ids("source")[0], result.labels("source")[1]) == (7, 1)
    assert result.ids("target") is None
    assert np.allclose(result.model.transform("source", frame), result.embedding("source"))


def test_a_file_gives_its_named_columns(client, tmp_path):
    path = write_csv(tmp_path / "a.csv", SHAPE, kind=LABELS, serial=range(500, 500 + ROWS))
    result = client.align(View(str(path), ids="serial", labels="kind"), MOVED)
    assert result.ids("source") == list(range(500, 500 + ROWS))
    assert result.labels("source") == LABELS


def test_frames_join_by_their_index(client):
    first = pd.DataFrame(SHAPE, index=names("item"))
    second = pd.DataFrame(VIEWS["b"], index=names("item")).iloc[ORDER]
    assert client.embed([first, second]).report["correlations"][0] > 0.99


def test_a_shuffled_frame_beside_a_plain_one_is_not_guessed_at(client):
    with pytest.raises(CospaceError, match="by position or by index"):
        client.embed([pd.DataFrame(SHAPE), pd.DataFrame(VIEWS["b"]).iloc[ORDER]])


def test_an_edge_list_of_names_is_a_graph(client):
    edges = pd.DataFrame({"from": names("n", range(ROWS - 1)), "to": names("n", range(1, ROWS))})
    result = client.embed({"path": View(edges, kind="graph"), "shape": View(SHAPE, ids=names("n"))})
    assert sorted(result.ids("path")) == sorted(names("n"))
    assert result.report["correlations"][0] > 0.9


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"zip": ["01", 2], "x": [1, 2]}), "source needs columns of one type.*zip"),
        ([[1, 2], [3]], "differ in length"),
        (SHAPE * 1j, "complex"),
        (None, "must be a path"),
        (View(SHAPE, ids="name"), "only a data frame or a file"),
        (View(pd.DataFrame(SHAPE), ids="name"), "no column 'name'"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "source.*row 1, column 0"),
    ],
)
def test_bad_data_is_named(client, data, message):
    with pytest.raises(CospaceError, match=message):
        client.align(data, MOVED)


def test_a_misspelt_option_carries_the_services_message(client):
    with pytest.raises(ServiceError, match="dimenson") as caught:
        client.align(SHAPE, MOVED, dimenson=2)
    assert caught.value.status == 422


def test_importing_loads_none_of_the_servers_libraries():
    code = "import sys, cospace_client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pydantic", "pandas", "fastapi", "redis", "numba"} & set(loaded)
