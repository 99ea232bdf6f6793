"""Repeats, headers and proxies."""

import csv

import pytest

from tests.harness import WAIT, download, refused, upload


def test_a_repeated_key_gives_its_job_after_the_dataset_has_gone(api, shapes):
    source, target = (upload(api, side) for side in shapes)
    request = {"source": {"data": source}, "target": {"data": target}}
    key = {"Idempotency-Key": source}
    job = api.post("/v1/alignments", json=request, headers=key).json()
    api.delete(f"/v1/datasets/{source}").raise_for_status()
    assert api.post("/v1/alignments", json=request, headers=key).json()["id"] == job["id"]
    refused(api.post("/v1/alignments", json=request), 404, "dataset_not_found")


def test_an_input_comes_with_the_ids_that_its_request_gave(api, alignment):
    table = "id,x,y,z\n" + "".join(f"old{n},{n},{n * n},{n % 3}\n" for n in range(9))
    dataset = api.post("/v1/datasets?filename=a.csv", content=table).json()["id"]
    source = {"data": dataset, "ids": [f"new{n}" for n in range(9)]}
    job = api.post("/v1/alignments", json=alignment | {"source": source}).headers["location"]
    text = api.get(f"{job}/inputs/source?format=csv").text
    assert "new8" in text
    assert "old" not in text


def test_a_second_prefer_header_counts(api, alignment):
    for prefer in (("respond-async", "wait=60"), ("wait=60", "respond-async")):
        request, headers = alignment | {"seed": len(prefer[0])}, [("Prefer", it) for it in prefer]
        assert api.post("/v1/alignments", json=request, headers=headers).status_code == 200


@pytest.mark.parametrize(("told", "prefix"), [("/tools/ml/", "/tools/ml"), ("//elsewhere", "")])
def test_addresses_lead_back_through_a_proxys_prefix(api, alignment, told, prefix):
    headers = {"X-Forwarded-Prefix": told}
    reply = api.post("/v1/alignments", json=alignment, headers=WAIT | headers)
    assert reply.headers["location"] == f"{prefix}/v1/jobs/{reply.json()['id']}"
    url = reply.json()["result"]["arrays"]["source.embedding"]["url"]
    assert url.startswith(reply.headers["location"])
    assert len(download(api, url.removeprefix(prefix))) == 40
    docs = api.get("/docs", headers=headers).text
    assert f"'{prefix}/openapi.json'" in docs
    assert f'"{prefix}/static-offline-docs/' in docs
    assert api.get("/static-offline-docs/swagger-ui.css", headers=headers).is_success
    assert api.get("/web/main.js", headers=headers).is_success
    servers = api.get("/openapi.json", headers=headers).json().get("servers", [])
    assert [it["url"] for it in servers] == [prefix] * bool(prefix)


def test_a_fixed_prefix_may_be_stripped_or_not_and_the_key_is_still_needed(
    start_service, alignment
):
    api = start_service(workers=0, root_path="/ml", api_key="key").api
    for prefix in ("", "/ml"):
        reply = api.post(f"{prefix}/v1/alignments", json=alignment)
        assert reply.headers["location"].startswith("/ml/v1/jobs/")
        assert api.get(f"{prefix}/healthz", headers={"Authorization": ""}).is_success
        refused(api.get(f"{prefix}/v1/jobs", headers={"Authorization": ""}), 401, "unauthorized")


def test_a_download_may_carry_the_labels(api, shapes):
    ids = [f"p{n}" for n in range(40)]
    first = {"name": "a", "data": shapes[0].tolist(), "ids": ids, "labels": [None] * 39 + ["last"]}
    second = {
        "name": "b",
        "data": shapes[1][::-1].tolist(),
        "ids": ids[::-1],
        "labels": [*range(40)],
    }
    job = api.post("/v1/embeddings", json={"views": [first, second]}, headers=WAIT)
    for name, expected in (("consensus", ["39", "last"]), ("b.embedding", ["0", "39"])):
        url = f"{job.headers['location']}/arrays/{name}?format=csv&labels=true&stride=39"
        assert [it["label"] for it in csv.DictReader(api.get(url).text.splitlines())] == expected
