import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from cospace_client import Client, JobError, ServiceError, View
from tests.client.samples import LABELS, MOVED, NEW, ORDER, PARTNERS, SHAPE, TURN, names, write_csv


@pytest.fixture(scope="module")
def result(client):
    source = View(SHAPE, ids=names("s"), labels=LABELS)
    return client.align(source, View(MOVED, ids=names("t", ORDER)), seed=np.int64(3))


def test_the_planted_pairs_come_back(result):
    assert result.verdict == "reliable"
    assert result.report["scale"] == pytest.approx(0.5, rel=1e-3)
    assert np.array_equal(cdist(*result.embeddings().values()).argmin(axis=1), PARTNERS)
    rows, columns, mass = result.coupling()
    assert mass[columns == PARTNERS[rows]].sum() > 0.5
    assert result.usage.cpu_seconds > 0


def test_transform_takes_every_kind_of_data(result, tmp_path):
    for data in (NEW, pd.DataFrame(NEW), sparse.csr_array(NEW), write_csv(tmp_path / "n.csv", NEW)):
        moved = result.model.transform("source", data, to="target")
        assert moved == pytest.approx(NEW @ TURN + 5, abs=0.01)
    assert result.model.transform("source", NEW[0]).shape == (3,)


def test_transform_in_pieces_keeps_the_order_and_the_row_numbers(result, monkeypatch):
    monkeypatch.setattr("cospace_client.remote._PIECE_BYTES", 1_100_000)
    rows = np.tile(SHAPE, (500, 1))
    common = result.model.transform("source", rows)
    assert np.allclose(common, np.tile(result.embedding("source"), (500, 1)), atol=1e-5)
    rows[99_000, 1] = np.nan
    with pytest.raises(ServiceError, match="row 99000, column 1"):
        result.model.transform("source", rows)


def test_match_classify_and_evaluate(result):
    model = result.model
    assert model.match("source", "target", NEW, k=1).ids == [[f"t{n}"] for n in range(0, 200, 40)]
    many = model.match("source", "target", np.tile(SHAPE, (10, 1)), corpus=MOVED[::-1], k=2)
    assert np.array_equal(many.indices[:200, 0], 199 - PARTNERS)
    carried = model.classify("target", "source")
    assert np.mean(carried.labels == np.take(LABELS, ORDER)) > 0.9
    pairs = dict(zip(names("s"), names("t"), strict=True))
    assert model.evaluate("source", "target", pairs=pairs)["precision_at"]["1"] == 1


def test_a_model_is_kept_saved_and_uploaded(client, result, tmp_path):
    file = result.model.keep("client-kept").save(tmp_path / "model.npz")
    copy = client.upload_model("client-copy", file)
    assert np.array_equal(copy.transform("source", NEW), result.model.transform("source", NEW))
    copy.delete()
    kept = [model["name"] for model in client.models()]
    assert "client-kept" in kept
    assert "client-copy" not in kept


def test_downloads_are_whole_or_absent(result, tmp_path):
    table = pd.read_csv(result.save_array("source.embedding", tmp_path / "s.csv"), index_col="id")
    assert list(table.index) == names("s")
    assert zipfile.is_zipfile(result.save(tmp_path / "all.zip"))
    with pytest.raises(ServiceError):
        result.save_array("nothing", tmp_path / "nothing.npy")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.zip", "s.csv"]


def test_a_listed_job_gives_its_result(client, result):
    listed = next(job for job in client.jobs("succeeded") if job.id == result.id)
    assert listed.wait().report == result.report


def test_progress_runs_to_the_end(client):
    seen = []
    client.align(SHAPE, MOVED, seed=4, progress=seen.append)
    assert seen[0].fraction < seen[-1].fraction == 1


def test_waiting_can_time_out_or_be_interrupted(start_service):
    def interrupt(_):
        raise KeyboardInterrupt

    client = Client(start_service("--workers", "0", api_key="k" * 16).url, "k" * 16)
    job = client.submit_alignment(SHAPE, MOVED)
    with pytest.raises(TimeoutError, match="queued"):
        job.wait(timeout=0)
    # A short timeout for replies does not count the time that the service is asked to wait.
    impatient = Client(client.url, "k" * 16, timeout=1, retry_for=0).job(job.id)
    with pytest.raises(TimeoutError, match="queued"):
        impatient.wait(timeout=1.5)
    job.cancel()
    with pytest.raises(JobError, match="canceled"):
        job.wait()
    with pytest.raises(KeyboardInterrupt):
        client.align(SHAPE, MOVED, progress=interrupt)
    assert [job.status for job in client.jobs()] == ["canceled", "canceled"]
    with pytest.raises(ServiceError) as caught:
        Client(client.url, "wrong").job(job.id)
    assert caught.value.status == 401


def test_a_handle_notices_that_its_name_has_passed_on(client, result):
    kept = result.model.keep("client-passed")
    other = client.model("client-passed")
    other.describe()
    client.align(SHAPE, MOVED, seed=4).model.keep("client-passed")
    for use in (lambda: kept.transform("source", NEW), other.delete):
        with pytest.raises(ServiceError, match="belongs to another model"):
            use()
    assert client.model("client-passed").transform("source", NEW).shape == NEW.shape
