import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cospace_client import Client
from tests.client.samples import MOVED, NEW, ROWS, SHAPE, TURN, names, write_csv, write_samples

COMMAND = [sys.executable, "-m", "cospace_app"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_samples(tmp_path))
    monkeypatch.delenv("COSPACE_URL", raising=False)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path


def cospace(arguments, url="", code=0):
    environment = os.environ | {"COSPACE_URL": url}
    run = subprocess.run(
        COMMAND + arguments.split(), env=environment, capture_output=True, text=True
    )
    assert run.returncode == code, run.stderr
    assert "Traceback" not in run.stderr
    return run


def test_align_and_transform_need_no_running_service(folder):
    assert "Verdict: reliable" in cospace("align source.csv target.csv").stdout
    matches = pd.read_csv("cospace-result/matches.csv")
    assert list(matches["source"]) == names("s")
    assert list(matches["target"]) == names("t")
    assert matches["confidence"].mean() > 0.5
    assert list(pd.read_csv("cospace-result/source.embedding.csv")["id"]) == names("s")
    assert "coupling.mass" in np.load("cospace-result/arrays.npz")
    assert not any((folder / "scratch").iterdir())

    cospace("transform cospace-result/model.npz new.csv --view source --to target -o moved.csv")
    moved = pd.read_csv("moved.csv", index_col="id")
    assert list(moved.index) == names("new", range(5))
    assert moved.to_numpy() == pytest.approx(NEW @ TURN + 5, abs=0.01)


def test_being_stopped_writes_nothing(folder):
    for name in "xy":
        np.save(name, np.random.default_rng(ord(name)).normal(size=(5000, 64)))
    arguments = [*COMMAND, "align", "x.npy", "y.npy", "--effort", "thorough"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        process.stderr.readline()
        process.terminate()
        assert process.wait() == 130
    assert not (folder / "cospace-result").exists()


def test_flags_reach_the_service(service, folder):
    (folder / "train.txt").write_text("\n".join(names("item", range(150))), "utf-8-sig")
    flags = "--metric b=cityblock --row-limit b=180 --dimension 2 --train-rows train.txt"
    run = cospace(f"embed first=a.csv b.csv {flags} --output-format npy --json", service.url)
    job = json.loads(run.stdout)
    assert [(view["name"], view["rows"]) for view in job["views"]] == [("first", ROWS), ("b", 180)]
    assert job["result"]["training_objects"] == 150
    assert job["result"]["views"]["first"]["negative_share"] == 0
    assert job["result"]["views"]["b"]["negative_share"] > 0
    assert np.load(job["files"][1]).shape == (180, 2)


def test_the_verdict_sets_the_exit_code(service):
    rng = np.random.default_rng(0)
    for name in "xy":
        np.save(name, rng.normal(size=(20, 50)))
    assert "unreliable" in cospace("embed x.npy y.npy", service.url, code=4).stdout
    run = cospace("embed x.npy y.npy --accept unreliable", service.url)
    assert "cospace-result-2" in run.stdout


def test_users_text_stays_text(service, folder):
    write_csv(folder / "\x1b[2J.csv", SHAPE, id=names("=s"))
    run = cospace("align \x1b[2J.csv target.csv --overlap 1,1 --no-allow-reflection", service.url)
    assert "[2J" in run.stdout
    assert "\x1b" not in run.stdout
    assert pd.read_csv("cospace-result/matches.csv")["source"][0] == "'=s0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("align source.csv target.csv --dimension two", "--dimension"),
        ("align source.csv target.csv --header sauce=no", "no view 'sauce'"),
        ("align source.csv broken.csv", "broken.csv"),
        ("align source.csv target.csv -o .", "--force"),
        ("embed a.csv", "two files"),
        ("transform nothing new.csv --view source", "nothing"),
    ],
)
def test_bad_input_exits_with_2_and_loses_nothing(service, folder, arguments, message):
    (folder / "broken.csv").write_text("x,y\n1,2\n3,four\n5,6\n")
    (folder / "result.json").write_text("mine")
    assert message in cospace(arguments, service.url, code=2).stderr
    assert (folder / "result.json").read_text() == "mine"


def test_jobs_are_listed_and_canceled(start_service):
    url = start_service("--workers", "0").url
    job = Client(url).submit_alignment(SHAPE, MOVED)
    assert f"{job.id} " in cospace("jobs --status queued", url).stdout
    cospace(f"cancel {job.id}", url)
    assert job.refresh().status == "canceled"


def test_transform_pairs_columns_by_name(service, folder):
    with Client(service.url) as client:
        model = client.embed({"a": "a.csv", "b": "b.csv"}).model
        model.save("model.npz")
        expected = model.transform("b", "b.csv")
    pd.read_csv("b.csv").iloc[:, ::-1].to_csv("reversed.csv", index=False)
    for name in ("model.npz", model.name):
        cospace(f"transform {name} reversed.csv --view b -o new.npy --force", service.url)
        assert np.load("new.npy") == pytest.approx(expected)


def test_a_store_of_shards_is_mapped_and_resumed(service):
    store = service.settings["transform_roots"] / "cli-shards"
    store.mkdir(parents=True)
    for number in range(2):
        np.save(store / f"{number}.npy", NEW)
    with Client(service.url) as client:
        model = client.align(SHAPE, MOVED).model
        command = f"transform-store {model.name} {store} {store}-new --view source --to target"
        assert "10 rows in 2 shards" in cospace(command, service.url).stdout
        assert np.load(f"{store}-new/1.npy") == pytest.approx(NEW @ TURN + 5, abs=0.01)
        paths = {"input": store, "output": f"{store}-new", "if_exists": "skip"}
        assert client.transform_store(model, view="source", to="target", **paths)["skipped"] == 2


def test_an_example_replaces_no_file_of_the_users(folder):
    (folder / "shell.csv").write_text("mine")
    assert "--force" in cospace("example shell", code=2).stderr
    assert (folder / "shell.csv").read_text() == "mine"
    assert not (folder / "shell-turned.csv").exists()
