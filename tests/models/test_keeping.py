"""Named models, their files, and the cache behind the routes."""

import weakref

import numpy as np
import pytest

from cospace_app.routes.models.cache import ModelCache
from cospace_worker.settings import Settings
from cospace_worker.store import Store


@pytest.fixture
def place(api, rows):
    def post(model):
        body = {"view": "a", "data": rows["a"][:2].tolist()}
        return api.post(f"/v1/models/{model}/transform", json=body)

    return post


def test_a_kept_model_outlives_its_job_until_it_is_deleted(api, submit, place):
    job = submit(seed=101)["id"]
    expected = place(job).json()
    kept = api.put("/v1/models/kept-1", json={"job": job}).json()
    assert (kept["views"], kept["verdict"], kept["expires_at"]) == (["a", "b"], "reliable", None)
    assert api.delete(f"/v1/jobs/{job}").status_code == 204
    assert place(job).status_code == 404
    assert place("kept-1").json() == expected
    assert kept in api.get("/v1/models").json()["models"]
    assert api.delete("/v1/models/kept-1").status_code == 204
    assert place("kept-1").json()["code"] == "model_not_found"


def test_a_name_that_is_given_again_answers_from_the_new_model(api, job, submit, place, rows):
    views = [
        {"name": "a", "data": rows["a"].tolist()},
        {"name": "c", "data": rows["b"][:, :1].tolist()},
    ]
    for source in (job["id"], submit(views=views)["id"]):
        api.put("/v1/models/renamed", json={"job": source})
        assert place("renamed").json() == place(source).json()
    api.delete("/v1/models/renamed")


def test_a_downloaded_model_uploads_again(api, job, place):
    file = api.get(f"/v1/models/{job['id']}/file").content
    assert api.put("/v1/models/uploaded/file", content=file).json()["kind"] == "embedding"
    assert place("uploaded").json() == place(job["id"]).json()
    refusal = api.put("/v1/models/uploaded/file", content=file[:-50])
    assert (refusal.status_code, refusal.json()["code"]) == (422, "bad_model_file")
    found = api.post("/v1/models/uploaded/match", json={"view": "a", "to": "b", "k": 1})
    assert found.json()["ids"][0] == ["o0"]
    api.delete("/v1/models/uploaded")


def test_the_cache_frees_a_model_that_another_process_deleted(api, service, submit):
    job = submit(seed=102)["id"]
    store = Store(Settings(redis_url=service.redis_url))
    cache = ModelCache(store, 1 << 20)
    loaded = weakref.ref(cache.get(job))
    cache.sweep()
    assert cache.get(job) is loaded()
    api.delete(f"/v1/jobs/{job}")
    cache.sweep()
    assert loaded() is None


def test_a_tag_tells_when_a_name_has_gone_to_another_model(api, job, submit, rows):
    def keep(source, headers):
        return api.put("/v1/models/tagged", json={"job": source}, headers=headers)

    tag = keep(job["id"], {"If-None-Match": "*"}).headers["ETag"]
    same, other = {"If-Match": f'"x", {tag}'}, submit(seed=103)["id"]
    body = {"view": "a", "to": "b", "data": rows["a"][:1].tolist()}
    assert api.post("/v1/models/tagged/match", json=body, headers=same).headers["ETag"] == tag
    for path in ("/v1/models/tagged", "/v1/models/tagged/file"):
        assert api.get(path, headers={"If-None-Match": tag}).status_code == 304
    assert keep(other, {"If-None-Match": "*"}).status_code == 412
    assert keep(other, same).headers["ETag"] != tag
    stale = [
        keep(job["id"], same),
        api.get("/v1/models/tagged/file", headers=same),
        api.delete("/v1/models/tagged", headers=same),
        *(
            api.post(f"/v1/models/tagged/{question}", json=body, headers=same)
            for question in ("transform", "match", "evaluate")
        ),
    ]
    assert {(reply.status_code, reply.json()["code"]) for reply in stale} == {
        (412, "precondition_failed")
    }
    assert api.delete("/v1/models/tagged").status_code == 204


def test_a_file_without_rows_keeps_the_maps_and_the_verdict(api, job, place):
    file = api.get(f"/v1/models/{job['id']}/file?rows=false").content
    assert b"o119" not in file
    assert api.put("/v1/models/bare/file", content=file).json()["verdict"] == "reliable"
    assert place("bare").json() == place(job["id"]).json()
    refusal = api.post("/v1/models/bare/match", json={"view": "a", "to": "b"})
    assert refusal.json()["code"] == "no_fitted_rows"
    api.delete("/v1/models/bare")


def test_an_onnx_graph_answers_as_the_service_does(api, job, ask, rows):
    runtime = pytest.importorskip("onnxruntime")
    path, data = f"/v1/models/{job['id']}/file", rows["a"].astype(np.float32)
    for to in ({}, {"to": "b"}):
        graph = api.get(path, params={"format": "onnx", "view": "a", **to}).content
        (found,) = runtime.InferenceSession(graph).run(None, {"data": data})
        expected = ask("transform", view="a", data=data.tolist(), **to).json()["data"]
        np.testing.assert_allclose(found, expected, atol=1e-5)
    for query in ("format=pickle", "format=onnx", "view=a", "format=onnx&view=z"):
        assert api.get(f"{path}?{query}").status_code == 422
