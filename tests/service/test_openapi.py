"""The OpenAPI document's examples run, and generated requests find no fault."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cospace_app.nesting import json_depth
from tests.harness import WAIT, Service

QUICK = settings(max_examples=150, derandomize=True, database=None, deadline=None)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('[]{}"\\a', max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text('["\\'), inner, max_size=2),
    max_leaves=12,
)
CELLS = st.integers(-2, 9) | st.floats() | st.sampled_from(["a", "b", None, 10**30])
TABLES = st.integers(0, 3).flatmap(lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n)))
FIELDS = ["source", "target", "anchors", "views", "options", "seed", "header", "kind", "ids", ""]


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """With no workers, so that generated jobs cost nothing."""
    service = Service(tmp_path_factory.mktemp("idle") / "data", workers=0)
    yield service
    service.stop()


@pytest.mark.parametrize("route", ["/v1/alignments", "/v1/embeddings"])
def test_the_example_runs(api, route):
    body = api.get("/openapi.json").json()["paths"][route]["post"]["requestBody"]
    job = api.post(route, json=body["content"]["application/json"]["example"], headers=WAIT).json()
    assert job["status"] == "succeeded"


def test_schemathesis_finds_no_fault_and_no_mismatch(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,"
    checks += "response_headers_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += ["--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "12"]
    command += ["--seed", "1", "--suppress-health-check", "all", "--no-shrink"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-5000:]


@QUICK
@given(JSON)
def test_nesting_is_counted_outside_text_only(value):
    def depth(it):
        inner = list(it.values()) if isinstance(it, dict) else it
        return 1 + max(map(depth, inner), default=0) if isinstance(inner, list) else 0

    assert json_depth(json.dumps(value).encode()) == depth(value)


@QUICK
@given(data=TABLES | JSON, anchors=TABLES | JSON, kind=st.sampled_from(["features", "graph"]))
def test_generated_tables_are_accepted_or_refused(idle, data, anchors, kind):
    side = {"data": [[0, 1], [2, 0], [3, 5]], "ids": ["a", "b", "c"]}
    views = [{"name": "a", "data": data, "kind": kind}, {"name": "b"} | side]
    for route, request in (
        ("alignments", {"source": {"data": data}, "target": side}),
        ("alignments", {"source": side, "target": side, "anchors": anchors}),
        ("embeddings", {"views": views}),
    ):
        reply = idle.api.post(f"/v1/{route}", content=json.dumps(request))
        assert reply.status_code in (202, 404, 413, 422), reply.text


@QUICK
@given(
    parts=st.lists(
        st.tuples(
            st.lists(st.sampled_from(FIELDS), min_size=1, max_size=2).map(".".join),
            st.tuples(st.none(), JSON.map(json.dumps) | st.just("ds_0"))
            | st.tuples(st.sampled_from(["a.csv", "é.txt", ".."]), st.just("1,2\n3,5\n0,0\n")),
        ),
        min_size=1,
        max_size=5,
    ),
    route=st.sampled_from(["alignments", "embeddings", "datasets"]),
    cut=st.none() | st.integers(0, 300),
)
def test_generated_forms_are_accepted_or_refused(idle, parts, route, cut):
    form = idle.api.build_request("POST", f"/v1/{route}", files=parts)
    headers = {"Content-Type": form.headers["content-type"]}
    reply = idle.api.post(form.url, content=form.read()[:cut], headers=headers)
    assert reply.status_code < 500, reply.text
