import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cospace_app.replies import Job
from tests.harness import WAIT, download, metric, npy, refused, upload


def solve(api, request, route="alignments"):
    job = api.post(f"/v1/{route}", json=request, headers=WAIT).raise_for_status().json()
    assert job["status"] == "succeeded", job
    return job


def test_an_alignment_from_request_to_arrays(api, alignment, shapes):
    accepted = api.post("/v1/alignments", json=alignment)
    assert (accepted.status_code, accepted.headers["retry-after"]) == (202, "1")
    job = api.get(accepted.headers["location"], headers=WAIT).json()
    assert Job.model_validate(job).status == "succeeded"
    assert job["result"]["scale"] == pytest.approx(0.5, rel=0.02)
    assert job["expires_at"] > job["finished_at"] >= job["started_at"] >= job["created_at"]

    arrays = {name: download(api, it["url"]) for name, it in job["result"]["arrays"].items()}
    embedding = (shapes[0] - arrays["source.mean"]) @ arrays["source.projection"]
    np.testing.assert_allclose(arrays["source.embedding"], embedding, atol=1e-6)
    np.testing.assert_array_equal(arrays["coupling.dense"].argmax(axis=1), np.arange(40))
    np.testing.assert_array_equal(download(api, f"/v1/jobs/{job['id']}/inputs/target"), shapes[1])


def test_the_same_request_is_cached_under_a_new_id(api, alignment):
    first, hits = solve(api, alignment), metric(api, "cospace_cache_hits_total")
    reply = api.post("/v1/alignments", json=alignment | {"seed": 0})
    second = reply.json()
    assert (reply.status_code, first["cached"], second["cached"]) == (200, False, True)
    assert metric(api, "cospace_cache_hits_total") == hits + 1

    api.delete(f"/v1/jobs/{first['id']}")
    refused(api.get(f"/v1/jobs/{first['id']}"), 404, "job_not_found")
    assert download(api, second["result"]["arrays"]["source.embedding"]["url"]).shape[0] == 40
    api.delete(f"/v1/jobs/{second['id']}")
    assert not solve(api, alignment)["cached"]


@pytest.mark.parametrize("change", [{"ids": list(range(40))}, {"weights": [1, 2] * 20}])
def test_any_change_misses_the_cache(api, alignment, change):
    solve(api, alignment)
    assert not solve(api, alignment | {"source": alignment["source"] | change})["cached"]


def test_identical_requests_at_once_share_one_run(api, alignment):
    runs = metric(api, "cospace_runs_total")
    with ThreadPoolExecutor(12) as clients:
        jobs = list(clients.map(lambda _: solve(api, alignment), range(12)))
    assert len({job["id"] for job in jobs}) == 12
    assert metric(api, "cospace_runs_total") == runs + 1


def test_an_idempotency_key_gives_the_same_job_to_the_same_request_only(api, alignment):
    def post(request):
        return api.post("/v1/alignments", json=request, headers=WAIT | {"Idempotency-Key": "once"})

    assert post(alignment).json()["id"] == post(alignment).json()["id"]
    refused(post(alignment | {"seed": 1}), 422, "idempotency_mismatch")


def test_pages_list_every_job_once_and_newest_first(api, alignment):
    made = [solve(api, alignment)["id"] for _ in range(5)]
    listed, query = [], {"limit": 2, "status": "succeeded"}
    while query.get("cursor", True):
        page = api.get("/v1/jobs", params=query).json()
        listed += [job["id"] for job in page["items"]]
        query["cursor"] = page["next"]
    assert listed[:5] == made[::-1]
    assert len(listed) == len(set(listed))


def test_downloads_carry_ids(api, shapes):
    ids = [f"p{row}" for row in range(40)]
    views = [
        {"name": "a", "data": upload(api, shapes[0]), "ids": ids, "labels": [0, 1] * 20},
        {"name": "b", "data": shapes[1][::-1].tolist(), "ids": ids[::-1]},
    ]
    url = f"/v1/jobs/{solve(api, {'views': views}, 'embeddings')['id']}"
    assert api.get(f"{url}/arrays/b.embedding?format=json&limit=2").json()["ids"] == ["p39", "p38"]
    assert api.get(f"{url}/arrays/consensus?format=csv").text.split("\n")[1].startswith('"p0",')
    assert "ids" not in api.get(f"{url}/arrays/a.mean?format=json").json()
    assert api.get(f"{url}/views/a?stride=21").json() == {"ids": ["p0", "p21"], "labels": [0, 1]}
    assert "a.embedding" in refused(api.get(f"{url}/arrays/a"), 404, "array_not_found")

    with zipfile.ZipFile(io.BytesIO(api.get(f"{url}/bundle").content)) as bundle:
        assert json.loads(bundle.read("job.json")) == api.get(url).json()
        assert json.loads(bundle.read("a.rows.json"))["ids"] == ids
        assert bundle.read("a.embedding.npy") == api.get(f"{url}/arrays/a.embedding").content


def test_an_inline_edge_list_may_name_its_nodes(api):
    path = [[f"n{i}", f"n{i + 1}"] for i in range(11)]
    line = {"data": [[i] for i in range(12)], "ids": [f"n{i}" for i in range(12)]}
    views = [{"name": "graph", "kind": "graph", "data": path}, {"name": "line"} | line]
    assert solve(api, {"views": views}, "embeddings")["result"]["correlations"][0] > 0.99


def test_a_form_aligns_files_and_datasets(api, shapes):
    table = "\n".join(f"r{row}|{x}|{y}|{z}" for row, (x, y, z) in enumerate(shapes[0]))
    fields = {"target": upload(api, shapes[1]), "source.separator": "|", "map": "similarity"}
    fields |= {"options": '{"dimension": 2}', "target.labels": json.dumps([1] * 40)}
    files = {"source": ("a.txt", table)}
    job = api.post("/v1/alignments", data=fields, files=files, headers=WAIT).json()
    assert (job["result"]["dimension"], job["result"]["settings"]["map"]) == (2, "similarity")
    assert [view["filename"] for view in job["views"]] == ["a.txt", "a.npy"]
    assert api.get(f"/v1/jobs/{job['id']}/views/target").json()["labels"] == [1] * 40
    assert api.post("/v1/alignments", data=fields, files=files).json()["cached"]


@pytest.mark.parametrize(
    ("fields", "names"), [(["en", "fr"], ["en", "fr"]), (["views"] * 2, ["my_data", "my_data_2"])]
)
def test_a_form_names_views_after_its_fields_or_its_files(api, shapes, fields, names):
    files = [(field, ("my data.npy", npy(it))) for field, it in zip(fields, shapes, strict=True)]
    job = api.post("/v1/embeddings", data={"row_limit": "30"}, files=files, headers=WAIT).json()
    assert job["status"] == "succeeded"
    assert [(view["name"], view["rows"]) for view in job["views"]] == [(it, 30) for it in names]


def test_a_fault_that_only_the_solver_sees_fails_the_job_with_its_cause(api, alignment):
    equal_rows = {"data": upload(api, np.ones((40_000, 64), np.float32))}
    job = api.post("/v1/alignments", json=alignment | {"source": equal_rows}, headers=WAIT).json()
    assert (job["status"], job["error"]["code"], job["attempts"]) == ("failed", "no_spread", 1)
