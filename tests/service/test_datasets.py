import gzip
import io

import numpy as np
import pytest
from scipy import sparse

from tests.harness import download, npy, refused, upload


def test_the_id_follows_content_and_options_but_not_the_name_or_the_form(api, shapes):
    content = npy(shapes[0])
    first = api.post("/v1/datasets?filename=a.npy", content=content)
    again = api.post("/v1/datasets", files={"file": ("b.npy", content)})
    top = api.post("/v1/datasets?filename=a.npy&row_limit=5", content=content).json()
    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json()["id"] == again.json()["id"] != top["id"]
    assert (first.json()["rows"], first.json()["columns"], top["rows"]) == (40, 3, 5)
    assert api.get(f"/v1/datasets/{top['id']}").json() == top


def test_values_survive_chunking_and_can_be_sampled(api):
    values = np.random.default_rng(0).normal(size=(100_003, 13)).astype(np.float32)
    url = f"/v1/datasets/{upload(api, values)}/values"
    np.testing.assert_array_equal(download(api, url), values)
    np.testing.assert_array_equal(download(api, url, stride=7), values[::7])
    np.testing.assert_array_equal(download(api, url, stride=9_001, limit=5), values[::9_001][:5])


def test_a_sparse_file_stays_sparse(api):
    matrix, file = sparse.random_array((50, 400), density=0.02, format="csr", rng=0), io.BytesIO()
    sparse.save_npz(file, matrix)
    dataset = api.post("/v1/datasets?filename=a.npz", content=file.getvalue()).json()
    assert dataset["sparse"]
    assert dataset["bytes"] < 8 * 50 * 400 / 10
    values = download(api, f"/v1/datasets/{dataset['id']}/values")
    np.testing.assert_array_equal(values, matrix.toarray())


def test_a_table_keeps_its_ids_and_says_how_it_was_read(api):
    content = gzip.compress(b"name;x;y\nann;1,5;2\nbo;3;4,25\n")
    dataset = api.post("/v1/datasets?filename=a.csv.gz", content=content).json()
    assert dataset["read"]["separator"] == ";"
    values = api.get(f"/v1/datasets/{dataset['id']}/values?format=json").json()
    assert values == {"ids": ["ann", "bo"], "data": [[1.5, 2], [3, 4.25]]}


def test_delete(api, shapes):
    url = f"/v1/datasets/{upload(api, shapes[0])}"
    assert api.delete(url).status_code == 204
    for reply in (api.get(url), api.delete(url), api.get(f"{url}/values")):
        refused(reply, 404, "dataset_not_found")


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["in a thread", "in a child"])
def test_a_fault_of_the_file_names_its_place(api, compress):
    content = compress(npy(np.array([[1, 2], [3, np.inf]])))
    assert "row 1, column 1" in refused(
        api.post("/v1/datasets", content=content), 422, "not_finite"
    )


def test_a_misspelt_option_or_form_field_is_refused(api):
    reply = api.post("/v1/datasets?seperator=,", content=b"1,2")
    assert "seperator" in refused(reply, 422, "invalid_request")
    reply = api.post("/v1/datasets", files={"data": ("a.csv", b"1,2")})
    assert "`file`" in refused(reply, 422, "invalid_request")


def test_an_offer_of_http2_does_not_lose_the_body(api, shapes):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert api.post("/v1/datasets", content=npy(shapes[0]), headers=offer).json()["rows"] == 40


@pytest.mark.parametrize("content", [b"", b"\x1f\x8b\x08 damaged", b"PK\x03\x04 damaged"])
def test_a_damaged_file_is_the_senders_fault(api, content):
    assert api.post("/v1/datasets?filename=a.csv", content=content).status_code == 422
