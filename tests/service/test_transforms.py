"""Stores of shards through `POST /v1/transforms`."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import WAIT, npy, refused

ROWS = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
IDS = [f"doc{n}" for n in range(50)]


def fit(api):
    """A model whose view `b` is `a` with its columns turned round, doubled and shifted."""
    table = "x,y,z\n" + "\n".join(",".join(map(str, row)) for row in ROWS)
    files = {"a": ("a.csv", table), "b": ("b.npy", npy(2 * ROWS[:, ::-1] + 7))}
    options = {"dimension": 3, "regularization": 0}
    job = api.post("/v1/embeddings", files=files, data=options, headers=WAIT)
    return {"model": job.raise_for_status().json()["id"], "view": "a", "to": "b"}


def assert_mapped(rows, given=ROWS):
    np.testing.assert_allclose(np.array(rows), 2 * given[:, ::-1] + 7, atol=5e-3)


@pytest.fixture(scope="module")
def route(api):
    return fit(api)


@pytest.fixture
def folder(service, tmp_path):
    made = service.settings["transform_roots"] / tmp_path.name
    (made / "in").mkdir(parents=True)
    return made


@pytest.fixture
def send(api, route, folder):
    def sent(headers=None, **fields):
        request = route | {"input": f"{folder.name}/in", "output": str(folder / "out")} | fields
        return api.post("/v1/transforms", json=request, headers=WAIT | (headers or {}))

    return sent


def test_every_kind_of_shard_is_mapped_with_its_other_columns_kept(api, send, folder):
    vectors, given = list(ROWS), folder / "in"
    (given / "day=2").mkdir()
    tables = {
        "day=2/fixed": {"id": IDS, "v": pa.array(vectors, pa.list_(pa.float32(), 3)), "n": IDS},
        "lists": {"v": [None, *vectors[1:]], "tokens": [[1, 2]] * 50, "id": range(50)},
        "wide": {"z": ROWS[:, 2], "id": IDS, "x": ROWS[:, 0], "y": ROWS[:, 1], "w": ROWS[:, 0]},
        "empty": {"v": pa.array([], pa.large_list(pa.float64()))},
    }
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), given / f"{name}.parquet", row_group_size=20)
    pq.write_table(pa.table({"v": []}), given / "untyped.parquet")
    np.save(given / "half.npy", np.asfortranarray(ROWS, np.float16))
    np.save(given / "half.ids.npy", np.array(IDS))
    for name in ("_SUCCESS", ".draft.parquet", "notes.txt"):
        (given / name).touch()

    job, out = send().json(), folder / "out"
    counts = {"shards": 7, "rows": 200, "skipped": 0, "ignored": 1}
    assert job["result"] == {"input": str(given), "output": str(out), **counts}, job["error"]
    fixed, lists, wide, empty = (pq.ParquetFile(out / f"{it}.parquet").read() for it in tables)
    assert fixed.schema.types == [pa.string(), pa.list_(pa.float32(), 3), pa.string()]
    assert_mapped(fixed["v"].to_pylist())
    assert lists["v"][0].as_py() is None
    assert_mapped(lists["v"].to_pylist()[1:], ROWS[1:])
    assert lists.drop_columns("v") == pa.table(tables["lists"]).drop_columns("v")
    assert wide.column_names == ["id", "embedding", "w"]
    assert_mapped(wide["embedding"].to_pylist())
    assert empty.num_rows == 0
    assert_mapped(np.load(out / "half.npy"))
    assert list(np.load(out / "half.ids.npy")) == fixed["id"].to_pylist() == IDS
    assert sum(path.is_file() for path in out.rglob("*")) == 7
    refused(api.get(f"/v1/jobs/{job['id']}/bundle"), 404, "model_not_found")
    refused(api.put("/v1/models/no", json={"job": job["id"]}), 404, "model_not_found")


def test_nothing_is_overwritten_unless_that_is_asked_for(send, folder):
    for name in "ab":
        np.save(folder / "in" / name, ROWS)
    key = {"Idempotency-Key": folder.name}
    assert send(key).json()["id"] == send(key).json()["id"]
    (folder / "out/a.npy").write_text("precious")
    (folder / "out/b.npy").unlink()
    refused(send(), 409, "output_exists")
    for shards in (1, 0):
        job = send(if_exists="skip").json()
        assert (job["result"]["shards"], job["result"]["skipped"]) == (shards, 2 - shards)
        assert job["expires_at"]
    assert (folder / "out/a.npy").read_text() == "precious"
    assert send(if_exists="replace", input=f"{folder}/in/a.npy").json()["result"]["shards"] == 1
    assert_mapped(np.load(folder / "out/a.npy"))
    for output in ("in", "in/mapped", "", "out/a.npy"):
        refused(send(if_exists="replace", output=str(folder / output)), 422, "bad_output")


def test_it_reads_and_writes_only_under_the_roots(send, folder, tmp_path):
    np.save(tmp_path / "private.npy", ROWS)
    refused(send(), 422, "no_shards")
    np.save(folder / "in/a.npy", ROWS)
    (folder / "door").symlink_to(tmp_path)
    beside = f"{folder.parent}-beside"
    for place in (str(tmp_path), f"file://{tmp_path}", "../data", beside, str(folder / "door")):
        for field in ("input", "output"):
            refused(send(**{field: place}), 403, "outside_roots")
    (folder / "in/b.npy").symlink_to(tmp_path / "private.npy")
    refused(send(), 403, "outside_roots")
    refused(send(view="c"), 422, "unknown_view")
    assert not (folder / "out").exists()


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "code", "words"),
    [
        ("a.npy", npy(np.ones((2, 4))), "column_mismatch", "4 columns"),
        ("a.npy", npy(ROWS)[:-9], "unreadable_file", "cannot be read"),
        ("a.parquet", b"PAR1", "unreadable_file", "cannot be read"),
        ("a.parquet", parquet(v=[None, [1.0] * 3, [np.inf] * 3]), "not_finite", "row 2"),
        ("a.parquet", parquet(v=[[1.0] * 3, [1.0]]), "ragged", "Row 1"),
        ("a.parquet", parquet(v=list(ROWS), w=list(ROWS)), "no_vectors", "one of v, w"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_shard_fails_the_job_by_name(send, folder, name, content, code, words):
    (folder / "in" / name).write_bytes(content)
    error = send().json()["error"]
    assert error["code"] == code
    assert error["detail"].startswith(f"{name}: ")
    assert words in error["detail"]
    assert not list(folder.glob("out/*"))


def test_a_service_on_s3_maps_shards_there(s3, start_service):
    url = f"{s3.url}/whole"
    settings = {"blob_url": f"{url}/arrays", "transform_roots": f"{url}/shards"}
    api = start_service(env=s3.env, large_array_bytes=50, **settings).api
    s3.client.put_object(Bucket="cospace", Key="whole/shards/in/a.pq", Body=parquet(v=list(ROWS)))
    request = fit(api) | {"input": "in", "output": f"{url}/shards/out"}
    job = api.post("/v1/transforms", json=request, headers=WAIT).json()
    assert job["status"] == "succeeded", job["error"]
    mapped = s3.client.get_object(Bucket="cospace", Key="whole/shards/out/a.pq")["Body"].read()
    assert_mapped(pq.read_table(io.BytesIO(mapped))["v"].to_pylist())
    refused(api.post("/v1/transforms", json=request), 409, "output_exists")
    refused(api.post("/v1/transforms", json=request | {"output": "../x"}), 403, "outside_roots")
