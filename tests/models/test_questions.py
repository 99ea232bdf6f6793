"""transform, match, classify and evaluate over HTTP."""

import io
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest
from scipy.sparse import eye_array, save_npz

from tests.harness import npy

NPY = "application/x-npy"


def load(reply):
    assert reply.status_code == 200, reply.text
    return np.load(io.BytesIO(reply.content))


@pytest.fixture
def embedding(api, job):
    return load(api.get(job["result"]["arrays"]["a.embedding"]["url"]))


@pytest.fixture
def send(api, job):
    def post(content, query="view=a"):
        path = f"/v1/models/{job['id']}/transform?{query}"
        return api.post(path, content=content, headers={"Content-Type": NPY})

    return post


def upload(api, content, filename):
    return api.post(f"/v1/datasets?filename={filename}", content=content).json()["id"]


def test_transforming_the_fitted_rows_gives_the_embedding(api, job, ask, rows, embedding):
    found = ask("transform", view="a", data=rows["a"].tolist()).json()["data"]
    np.testing.assert_allclose(found, embedding, atol=1e-10)
    body = {"view": "a", "data": upload(api, npy(rows["a"]), "a.npy")}
    reply = api.post(f"/v1/models/{job['id']}/transform", json=body, headers={"Accept": NPY})
    np.testing.assert_allclose(load(reply), embedding, atol=1e-10)


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, np.float32, lambda rows: rows.astype(">f8")]
)
@pytest.mark.parametrize("copies", [1, 5000])
def test_npy_goes_in_and_comes_out(send, rows, embedding, form, copies):
    found = load(send(npy(form(np.tile(rows["a"], (copies, 1))))))
    assert np.abs(found.reshape(copies, *embedding.shape) - embedding).max() < 1e-5


def test_a_body_may_be_cut_anywhere_and_need_not_state_its_length(send, rows, embedding):
    body = npy(np.tile(rows["a"], (10, 1)))
    found = load(send(body[start : start + 37] for start in range(0, len(body), 37)))
    np.testing.assert_allclose(found, np.tile(embedding, (10, 1)), atol=1e-10)


def test_a_sender_that_reads_only_after_sending_still_gets_the_refusal(api, job):
    many = np.zeros((2_000_000, 5))
    many[500_000, 3] = np.nan
    url = api.base_url.join(f"/v1/models/{job['id']}/transform?view=a")
    with pytest.raises(HTTPError) as refusal:
        urlopen(Request(str(url), npy(many), {"Content-Type": NPY}))
    with refusal.value as reply:
        assert b"row 500000, column 3" in reply.read()


def test_one_vector_maps_into_the_other_view(send, rows):
    np.testing.assert_allclose(
        load(send(npy(rows["a"][0]), "view=a&to=b")), rows["b"][:1], atol=0.6
    )


@pytest.mark.parametrize(
    ("content", "query", "words"),
    [
        (b"1,2,3", "view=a", "not an .npy file"),
        (npy(np.zeros((4, 5)))[:-8], "view=a", "promises shape (4, 5)"),
        (npy(np.zeros((4, 5))) + b"more", "view=a", "164 bytes follow"),
        (npy(np.array([{}])), "view=a", "real numbers"),
        (npy(np.zeros((4, 6))), "view=a", "6 columns, but view 'a' takes 5"),
        (npy(np.zeros((4, 5))), "view=z", "views are 'a', 'b'"),
        (npy(np.zeros((4, 5))), "", "view: Field required"),
        (npy(np.array([[0, 0, 0, 0, 0], [0, np.nan, 0, 0, 0]])), "view=a", "row 1, column 1"),
    ],
    ids=range(8),
)
def test_a_bad_body_is_refused_by_its_cause(send, content, query, words):
    reply = send(content, query)
    assert reply.status_code == 422
    assert words in reply.json()["detail"]


def test_match_answers_by_id_and_stays_n_by_k(api, ask, rows):
    found = ask("match", view="a", to="b", k=1).json()
    assert np.shape(found["scores"]) == (120, 1)
    assert found["ids"] == [[f"o{row}"] for (row,) in found["indices"]]
    assert (np.ravel(found["indices"]) == range(120)).mean() > 0.8
    lines = [",".join(map(str, [f"new{i}", *row])) for i, row in enumerate(rows["b"][:3])]
    corpus = upload(api, "\n".join(lines).encode(), "corpus.csv")
    found = ask("match", view="a", to="b", data=rows["a"][1:2].tolist(), corpus=corpus).json()
    assert (found["ids"][0][0], len(found["ids"][0])) == ("new1", 3)


def test_classify_and_evaluate_agree(api, ask, rows):
    found = ask("classify", view="b", train_on=["a"]).json()
    accuracy = (found["labels"] == np.where(rows["a"][:, 0] > 0, "up", "down")).mean()
    assert (found["classes"], np.shape(found["probabilities"])) == (["down", "up"], (120, 2))
    scores = ask("evaluate", view="b", to="a").json()
    assert scores["accuracy"] == accuracy > 0.9
    assert (scores["pairs"], scores["precision_at"]["10"]) == (120, 1)
    pairs = upload(api, b"o1 o1\no2 o2\no3 absent\n", "pairs.txt")
    assert ask("evaluate", view="b", to="a", pairs=pairs).json()["skipped"] == 1


def test_a_graph_view_takes_dissimilarities_and_has_no_coordinates(api, submit):
    path = [[f"n{node}", f"n{node + 1}"] for node in range(29)]
    places = {"name": "b", "data": [[n] for n in range(30)], "ids": [f"n{n}" for n in range(30)]}
    job = submit(views=[{"name": "a", "kind": "graph", "data": path}, places])
    route = f"/v1/models/{job['id']}/transform"
    body = {"view": "a", "to": "b", "data": [np.abs(np.arange(30) - 7.5).tolist()]}
    assert api.post(route, json=body).json()["data"] == [[pytest.approx(7.5)]]
    refusal = api.post(route, json={"view": "b", "to": "a", "data": [[1]]})
    assert refusal.json()["code"] == "no_coordinates"


def test_an_answer_past_a_limit_is_refused_at_once(api, ask):
    many = upload(api, npy(np.ones((70_000, 5), np.float32)), "many.npy")
    reply = ask("match", view="a", to="a", data=many, corpus=many, k=1)
    assert (reply.status_code, "MAX_QUERY_PAIRS" in reply.text) == (413, True)
    reply = ask("match", view="a", to="b", data=many, k=120)
    assert (reply.status_code, "MAX_REPLY_VALUES" in reply.text) == (413, True)


def test_limits_count_what_rows_and_ids_grow_to(start_service):
    api = start_service(max_reply_values=20_000).api
    rows = np.random.default_rng(0).normal(size=(60, 40)).tolist()
    ids = [f"{row:0400}x" for row in range(60)]
    views = [{"name": name, "data": rows, "ids": ids} for name in "ab"]
    body = {"views": views, "dimension": 30}
    job = api.post("/v1/embeddings", json=body, headers={"Prefer": "wait=60"}).json()["id"]
    save_npz(file := io.BytesIO(), eye_array(2000, 40, format="csr"))
    sparse = upload(api, file.getvalue(), "sparse.npz")
    for more, words in (({"k": 60}, "ids or labels"), ({"corpus": sparse, "k": 1}, "would grow")):
        reply = api.post(f"/v1/models/{job}/match", json={"view": "a", "to": "b", **more})
        assert (reply.status_code, words in reply.text) == (413, True)
