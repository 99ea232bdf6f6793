"""A script moves between the client and the library by changing one line."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cospace
from cospace import CospaceError, View
from tests.client.samples import LABELS, MOVED, NEW, ORDER, ROWS, SHAPE, VIEWS, names, write_csv


@pytest.fixture(scope="module")
def results(client):
    source, target = View(SHAPE, ids=names("s"), labels=LABELS), View(MOVED, ids=names("t", ORDER))
    anchors = {"s0": "t0", "s70": "t70", "s199": "t199"}
    return [it.align(source, target, anchors=anchors, seed=np.int64(3)) for it in (cospace, client)]


def assert_same(local, remote):
    aside = ("model", "arrays")
    assert [it for it in local.report.items() if it[0] not in aside] == [
        it for it in remote.report.items() if it[0] not in aside
    ]
    assert sorted(local.report["arrays"]) == sorted(remote.report["arrays"])
    for name in local.report["arrays"]:
        assert np.array_equal(local.array(name), remote.array(name)), name


def test_an_alignment(results):
    local, remote = results
    assert_same(local, remote)
    assert local.matches() == remote.matches()
    assert [row["target"] for row in local.matches()] == names("t")
    assert (local.ids("target"), local.labels("source")) == (names("t", ORDER), LABELS)


def test_an_embedding(client):
    views = {"a": sparse.csr_array(SHAPE), "b": View(VIEWS["b"], metric="cityblock")}
    assert_same(cospace.embed(views, dimension=2), client.embed(views, dimension=2))


def test_the_models_answers(results):
    questions = [
        lambda model: [model.transform("source", NEW, to="target")],
        lambda model: [model.transform("source", NEW[0])],
        lambda model: model.match("source", "target", NEW, k=2),
        lambda model: model.match("source", "target", corpus=MOVED[:20], k=1),
        lambda model: model.classify("target", "source"),
    ]
    for ask in questions:
        for local, remote in zip(*(ask(result.model) for result in results), strict=True):
            assert type(local) is type(remote)
            assert local == (pytest.approx(remote, abs=1e-5) if hasattr(local, "shape") else remote)
    pairs = list(zip(names("s"), names("t"), strict=True))
    local, remote = (result.model.evaluate("source", "target", pairs=pairs) for result in results)
    assert local == remote


def test_the_files(results, tmp_path):
    written = []
    for result in results:
        files = [
            result.save_matches(tmp_path / "matches.csv"),
            result.save_array("target.embedding", tmp_path / "target.csv"),
        ]
        with zipfile.ZipFile(result.save(tmp_path / "all.zip")) as bundle:
            written.append([sorted(bundle.namelist()), *(file.read_bytes() for file in files)])
    assert written[0] == written[1]


@pytest.mark.parametrize("rows", [True, False])
def test_either_model_file_loads(results, tmp_path, rows):
    for result in results:
        model = cospace.load(result.model.save(tmp_path / "model.npz", rows=rows))
        assert model.describe()["verdict"] == "reliable"
        assert model.transform("source", SHAPE) == pytest.approx(result.embedding("source"))
        with np.load(tmp_path / "model.npz") as file:
            assert rows == (len(file.get("source.embedding", ())) == ROWS)


def test_a_frame_gives_the_columns_of_its_file(solver, tmp_path):
    aside = {"sample": names("s"), "cluster": [0, 1] * (ROWS // 2)}
    path = write_csv(tmp_path / "a.csv", SHAPE, **aside)
    by_file, by_frame = (solver.align(data, MOVED) for data in (path, pd.read_csv(path)))
    assert by_frame.record["views"][0]["columns"] == 3
    assert by_frame.ids("source") == by_file.ids("source") == names("s")
    assert by_frame.labels("source") == by_file.labels("source") == aside["cluster"]
    backwards = pd.read_csv(path).iloc[:5, ::-1]
    assert by_file.model.transform("source", backwards) == pytest.approx(
        by_file.embedding("source")[:5]
    )


def test_anndata_gives_its_names_and_the_matrix_asked_for(solver):
    anndata = pytest.importorskip("anndata")
    notes = pd.DataFrame({"kind": LABELS}, index=names("cell"))
    cells = anndata.AnnData(sparse.csr_matrix(VIEWS["b"]), obs=notes, obsm={"X_pca": SHAPE})
    result = solver.embed(
        {"x": cells, "pca": View(cells, labels="kind", read={"key": "obsm/X_pca"})}
    )
    assert [view["columns"] for view in result.record["views"]] == [5, 3]
    assert (result.ids("x"), result.labels("pca")) == (names("cell"), LABELS)
    assert cells.obs.equals(notes)


@pytest.mark.parametrize(
    ("sets", "options", "code", "message"),
    [
        ((SHAPE, MOVED), {"dimenson": 2}, "invalid_request", "dimenson"),
        ((SHAPE, View(MOVED, ids=[1, 2])), {}, "length_mismatch", "2 ids"),
        ((SHAPE, np.ones((9, 2))), {}, "no_spread", "target"),
        ((SHAPE, MOVED), {"anchors": [(0, 999)]}, "bad_anchors", "999"),
        ((SHAPE, MOVED), {"anchors": [0, 1]}, "bad_data", "must be pairs"),
        ((SHAPE,), {}, "bad_groups", "only set"),
        ((SHAPE,), {"views": [MOVED]}, "invalid_request", "either"),
        ((SHAPE, MOVED, MOVED), {"anchors": [(0, 1)]}, "invalid_request", "which two views"),
    ],
)
def test_refusals(solver, sets, options, code, message):
    with pytest.raises(CospaceError, match=message) as caught:
        solver.align(*sets, **options)
    assert caught.value.code == code


def test_an_h5ad_file_comes_back_with_the_embedding(solver, tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "cells.h5ad", "w") as file:
        file["X"], file["obs/_index"] = SHAPE, names("cell")
    result = solver.align(tmp_path / "cells.h5ad", MOVED)
    with h5py.File(result.save_h5ad(tmp_path / "cells.h5ad", tmp_path / "new.h5ad")) as file:
        assert np.array_equal(file["obsm/X_cospace"], result.embedding("source"))
        assert np.array_equal(file["X"], SHAPE)
    with pytest.raises(CospaceError, match=r"not an \.h5ad file"):
        result.save_h5ad(write_csv(tmp_path / "a.csv", SHAPE), tmp_path / "other.h5ad")
    assert not (tmp_path / "other.h5ad").exists()


def test_the_onnx_graph(results, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    for result in results:
        path = result.model.save(tmp_path / "map.onnx", view="source", to="target")
        session = runtime.InferenceSession(path)
        (mapped,) = session.run(None, {session.get_inputs()[0].name: NEW.astype(np.float32)})
        assert mapped == pytest.approx(result.model.transform("source", NEW, "target"), abs=1e-4)
