"""Named columns are paired by name, from every form of input to every use."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from cospace_client import Client, CospaceError, ServiceError, View
from tests.core.fusion.helpers import planted

NAMES = ["age", "body mass", "height", "pulse", "width"]
OTHER_ORDER = ["pulse", "age", "width", "body mass", "height"]
A, B = planted(120, (5, 7))
FIRST, SECOND = pd.DataFrame(A, columns=NAMES), pd.DataFrame(B).add_prefix("V")
IDS = [f"town {chr(97 + row % 26)}{row}" for row in range(40)]
SHUFFLE = np.random.default_rng(0).permutation(40)


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def model(client):
    return client.embed({"a": FIRST, "b": View(SECOND, labels=(A[:, 0] > 0).astype(int))}).model


def write_h5ad(frame, path):
    with h5py.File(path, "w") as file:
        file["X"] = frame.to_numpy()
        file["obs/_index"] = [f"cell{row}" for row in frame.index]
        file["var/_index"] = list(frame.columns)


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "json": lambda frame, path: frame.to_json(path, orient="records", double_precision=15),
    "h5ad": write_h5ad,
}


@pytest.mark.parametrize("ending", WRITERS)
def test_a_file_in_another_order_gives_the_same_rows(model, tmp_path, ending):
    WRITERS[ending](FIRST[OTHER_ORDER], path := tmp_path / f"new.{ending}")
    np.testing.assert_allclose(model.transform("a", path), model.transform("a", A), atol=1e-9)


@pytest.mark.parametrize("copies", [1, 10], ids=["inline", "uploaded"])
def test_every_question_pairs_a_frames_columns(model, copies):
    frame = pd.concat([FIRST[OTHER_ORDER]] * copies, ignore_index=True)
    rows, partners = np.tile(A, (copies, 1)), np.tile(B, (copies, 1))
    for ask in (
        lambda data: model.transform("a", data),
        lambda data: model.match("a", "b", data).indices,
        lambda data: model.match("b", "a", corpus=data).scores,
        lambda data: model.classify("a", "b", data).probabilities,
        lambda data: model.evaluate("a", "b", data, corpus=partners)["foscttm"],
    ):
        np.testing.assert_allclose(ask(frame), ask(rows), atol=1e-9)


def test_a_models_file_keeps_the_names(client, model, tmp_path):
    copy = client.upload_model("named-copy", model.save(tmp_path / "model.npz"))
    shouted = FIRST[OTHER_ORDER].rename(columns=lambda name: name.upper().replace(" ", "_"))
    np.testing.assert_allclose(copy.transform("a", shouted), model.transform("a", A))
    copy.delete()


@pytest.mark.parametrize(
    ("view", "rows", "names"),
    [("a", A, range(5)), ("a", A, list("vwxyz")), ("b", B, [f"V{n}" for n in range(1, 8)])],
)
def test_counters_and_unrelated_names_go_by_position(model, view, rows, names):
    found = model.transform(view, pd.DataFrame(rows, columns=names))
    np.testing.assert_allclose(found, model.transform(view, rows))


def test_shuffled_counters_are_names(model):
    np.testing.assert_allclose(model.transform("b", SECOND.iloc[:, ::-1]), model.transform("b", B))


def test_partly_shared_names_are_refused(client, model):
    other = FIRST.rename(columns={"pulse": "depth"})
    with pytest.raises(ServiceError, match="only data has 'depth'; only view 'a' has 'pulse'"):
        model.transform("a", other)


def test_sides_that_share_only_some_names_use_those_and_say_so(client):
    other = FIRST.rename(columns={"pulse": "depth"})
    result = client.align(FIRST, other, shared_features=True)
    assert result.array("source.projection").shape[0] == len(NAMES) - 1
    assert "pulse" in " ".join(result.report["notes"])
    np.testing.assert_allclose(result.model.transform("source", FIRST), result.embedding("target"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"columns": [*NAMES, "age"], "data": [[1] * 6]}, "repeats 'age'"),
        ({"columns": NAMES[:4], "data": [[1] * 5]}, "a list of 5 names"),
        ({"columns": NAMES}, "Rows with column names"),
    ],
)
def test_bad_names_are_refused(api, model, data, cause):
    reply = api.post(f"/v1/models/{model.name}/transform", json={"view": "a", "data": data})
    assert reply.status_code == 422
    assert cause in reply.text


@pytest.mark.parametrize("map", ["linear", "rigid"])
def test_shared_features_pair_by_name_and_keep_each_sides_order(client, map):
    source, target = FIRST[OTHER_ORDER], FIRST[::-1].reset_index(drop=True) + 0.01
    plain = client.align(FIRST, target, shared_features=True, map=map)
    result = client.align(source, target, shared_features=True, map=map)
    expected, order = plain.embedding("source"), [NAMES.index(name) for name in OTHER_ORDER]
    np.testing.assert_allclose(result.embedding("source"), expected, atol=1e-9)
    for data in (FIRST, source, source.to_numpy()):
        np.testing.assert_allclose(result.model.transform("source", data), expected, atol=1e-9)
    for name in ("source.mean", "source.projection"):
        np.testing.assert_allclose(result.array(name), plain.array(name)[order], atol=1e-9)
    back, plain_back = (it.model.transform("target", A, to="source") for it in (result, plain))
    np.testing.assert_allclose(back, plain_back[:, order], atol=1e-9)
    if map == "rigid":
        rotation = np.array(result.report["superposition"]["rotation"])
        np.testing.assert_allclose(rotation, np.eye(5)[:, order], atol=1e-3)


@pytest.mark.parametrize("ids", [IDS, range(40)], ids=["named", "numbered"])
@pytest.mark.parametrize("kind", ["dissimilarities", "graph"])
def test_a_square_matrix_has_its_columns_put_in_row_order(client, tmp_path, kind, ids):
    distances = cdist(A[:40], A[:40])
    values = (distances > 0) & (distances < np.median(distances)) if kind == "graph" else distances
    square = pd.DataFrame(1.0 * values, ids, ids)
    square.iloc[:, SHUFFLE].to_csv(path := tmp_path / "square.csv")
    plain, *others = (
        client.embed({"a": View(data, kind=kind), "b": B[:40]}).embedding("a")
        for data in (values, path, square.iloc[:, SHUFFLE])
    )
    np.testing.assert_allclose(others, [plain, plain], atol=1e-6)


def test_dissimilarities_to_training_rows_pair_by_id(client):
    square = pd.DataFrame(cdist(A[:40], A[:40]), IDS, IDS)
    views = {"a": View(square, kind="dissimilarities"), "b": B[:40]}
    result = client.embed(views, train_rows=SHUFFLE[:30])
    for new in (square.iloc[:, ::-1], square.iloc[:, np.sort(SHUFFLE[:30])]):
        np.testing.assert_allclose(result.model.transform("a", new), result.embedding("a"), 0, 1e-9)


def test_a_few_new_rows_bring_their_categories_and_their_names(client):
    frame = FIRST.assign(site=["north", "south", "east"] * 40, sex=np.where(A[:, 0] > 0, "m", "f"))
    result = client.embed({"a": frame, "b": SECOND})
    transform, fitted = result.model.transform, result.embedding("a")
    for rows in (frame[:1], frame[:3], frame[frame["sex"] == "m"]):
        assert transform("a", rows) == pytest.approx(fitted[rows.index], abs=1e-5)
    assert transform("a", frame.iloc[7][::-1]) == pytest.approx(fitted[7], abs=1e-5)


def test_a_query_never_loses_a_row_without_values(model):
    frame = FIRST[:40].set_axis(IDS).copy()
    frame.iloc[5] = np.nan
    with pytest.raises(CospaceError, match="no values"):
        model.transform("a", frame)
