"""Bad requests are refused at once, by name, and leave nothing behind."""

import json

import pytest

from tests.harness import metric, npy, refused

ROWS = [[0, 1], [2, 0], [3, 5]]


@pytest.mark.parametrize(
    ("source", "options", "code", "named"),
    [
        ({"data": [[0, 1], [2, float("nan")]]}, {}, "not_finite", "row 1, column 1"),
        ({"data": [[0, 1], [None, 2]]}, {}, "invalid_request", "source.data: row 1, column 0"),
        ({"data": [[0, 1], [True, 2]]}, {}, "invalid_request", "row 1, column 0"),
        ({"data": [[0, 1], [10**400, 2]]}, {}, "invalid_request", "row 1, column 0"),
        ({"data": [[0, 1], [2]]}, {}, "invalid_request", "row 1 has 1 values"),
        ({"data": [0, 1]}, {}, "invalid_request", "row 0 is not a list"),
        ({"data": []}, {}, "invalid_request", "list of rows"),
        ({"data": [[], []]}, {}, "no_spread", "source"),
        ({"data": [[1, 1]]}, {}, "no_spread", "source"),
        ({"weights": [1, 2]}, {}, "length_mismatch", "3 rows but 2 weights"),
        ({"ids": ["a", 1.5, "c"]}, {}, "invalid_request", "source.ids[1]:"),
        ({}, {"dimensions": 2}, "invalid_request", "dimensions: There is no such field"),
        ({}, {"beta": float("inf")}, "invalid_request", "beta"),
        ({}, {"overlap": 2}, "invalid_request", "overlap:"),
        ({}, {"anchors": [[0, 9]]}, "bad_anchors", "anchors[0]"),
        ({}, {"anchors": [[0]]}, "invalid_request", "anchors: row 0"),
    ],
)
def test_a_bad_alignment(api, source, options, code, named):
    stored = metric(api, "cospace_stored_bytes")
    request = {"source": {"data": ROWS} | source, "target": {"data": ROWS}} | options
    assert named in refused(api.post("/v1/alignments", content=json.dumps(request)), 422, code)
    assert metric(api, "cospace_stored_bytes") == stored


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"", 400, "bad_json"),
        (b'{"source": ', 400, "bad_json"),
        (b'{"seed": "\xff"}', 400, "bad_json"),
        (b"[]", 422, "invalid_request"),
        (b"[" * 40 + b"]" * 40, 422, "too_deep"),
        (b"[" * 100_000, 422, "too_deep"),
        (b'["' + b'[\\"' * 40 + b'"]', 422, "invalid_request"),
    ],
    ids=range(7),
)
def test_a_bad_body(api, body, status, code):
    refused(api.post("/v1/alignments", content=body), status, code)


def test_an_error_does_not_echo_a_large_input(api):
    rows = [[0.123456789] * 100] * 2000
    request = {"source": {"data": [*rows, ["x"]], "ids": [None] * 2001}, "target": {"data": rows}}
    detail = refused(api.post("/v1/alignments", json=request), 422, "invalid_request")
    assert "row 2000, column 0" in detail
    assert len(detail) < 500


def test_an_unknown_dataset_is_named_with_its_view(api):
    request = {"source": {"data": ROWS}, "target": {"data": "ds_0"}}
    detail = refused(api.post("/v1/alignments", json=request), 404, "dataset_not_found")
    assert detail.startswith("target: ")


def test_views_must_have_different_names(api):
    reply = api.post("/v1/embeddings", json={"views": [{"name": "a", "data": ROWS}] * 2})
    assert "named 'a'" in refused(reply, 422, "invalid_request")


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "target: Field required"),
        ({"target": "b.csv"}, "-F target=@FILE"),
        ({"tagret.header": "true"}, "'tagret'"),
        ({"options": "2"}, "JSON object"),
        ({"source.header": "perhaps"}, "header"),
    ],
)
def test_a_bad_form(api, fields, named):
    reply = api.post("/v1/alignments", data=fields, files={"source": ("a.npy", npy(ROWS))})
    assert named in refused(reply, 422, "invalid_request")


def test_a_bad_file_in_a_form_is_named_with_its_view(api):
    files = {"source": ("a.npy", npy(ROWS)), "target": ("b.npy", npy([[0, 1], [float("inf"), 2]]))}
    assert refused(api.post("/v1/alignments", files=files), 422, "not_finite").startswith(
        "target: "
    )


def test_unknown_routes_and_methods_are_problems_too(api):
    refused(api.get("/v2/jobs"), 404, "not_found")
    refused(api.get("/v1/alignments"), 405, "method_not_allowed")
