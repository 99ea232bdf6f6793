"""More than two sets, batches and graphs reach the solver by every way in."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from cospace import CospaceError, View
from tests.cli.test_commands import cospace as command
from tests.client.samples import MOVED, ORDER, PARTNERS, ROWS, SHAPE, names, write_csv
from tests.harness import WAIT, download, npy

ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
ELLIPSE = np.column_stack([2 * np.cos(ANGLES), np.sin(ANGLES)])
SHUFFLE = np.random.default_rng(1).permutation(40)
RING = [(f"n{node}", f"n{(node + 1) % 40}") for node in range(40)]


def batches():
    """Three shifted copies of one shape, with their rows interleaved."""
    frame = pd.DataFrame(np.repeat(SHAPE, 3, axis=0) + np.tile([[0], [0.1], [-0.1]], (ROWS, 1)))
    return frame.add_prefix("pc").assign(batch=["day 1", "day 2", "肝"] * ROWS)


def test_a_side_of_distances(solver):
    result = solver.align(SHAPE, {"data": cdist(MOVED, MOVED), "kind": "dissimilarities"})
    assert np.array_equal(result.array("source.match"), PARTNERS)


def test_anchors_tie_any_two_of_three_sets(solver):
    # Only the anchors can tell an ellipse's four poses apart.
    views = {"a": ELLIPSE, "b": -ELLIPSE[SHUFFLE], "c": ELLIPSE[SHUFFLE, ::-1]}
    anchors = {
        ("b", "a"): [(row, SHUFFLE[row]) for row in range(4)],
        ("b", "c"): {row: row for row in range(4)},
    }
    result = solver.align(views, anchors=anchors)
    assert result.views == list(result.report["quality"]["views"]) == list(views)
    assert [row["target"] for row in result.matches("c")] == list(SHUFFLE)


def test_one_table_is_split_and_comes_back_in_its_order(solver):
    result = solver.align(View(batches(), groups="batch"))
    assert result.views == ["day_1", "day_2", "view3"]
    assert "'day 2' is day_2, '肝' is view3" in result.report["notes"][0]
    assert result.ids() == list(range(3 * ROWS))
    together = result.embedding().reshape(ROWS, 3, -1)
    assert np.ptp(together, axis=1).max() < 0.05 * together.std()


@pytest.mark.parametrize("id_column", [None, "none", "tag"])
def test_a_split_h5ad_file_comes_back_whatever_names_its_cells(solver, tmp_path, id_column):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "cells.h5ad", "w") as file:
        # Barcodes repeat from one batch to the next.
        file["X"], file["obs/_index"] = SHAPE, names("AAC", np.arange(ROWS) // 2)
        file["obs/batch"], file["obs/tag"] = np.arange(ROWS) % 2, ORDER
    result = solver.align(View(path, groups="batch", read={"id_column": id_column}))
    with h5py.File(result.save_h5ad(path, tmp_path / "new.h5ad")) as file:
        assert np.array_equal(file["obsm/X_cospace"], result.embedding())


def test_node_features_tell_a_rings_nodes_apart(solver):
    features = pd.DataFrame(SHAPE[::5], index=names("n", range(40)))
    renamed = {f"n{old}": f"m{new}" for old, new in enumerate(SHUFFLE)}
    other = [(renamed[a], renamed[b]) for a, b in RING[::-1]]
    result = solver.align(
        View(RING, kind="graph", features=features),
        View(pd.DataFrame(other), kind="graph", features=features.rename(index=renamed)),
    )
    assert {row["source"]: row["target"] for row in result.matches()} == renamed


def named_graphs():
    """One graph's edges three times, each with names and an order of its own."""
    rng = np.random.default_rng(0)
    edges = rng.integers(40, size=(160, 2))
    return {
        view: [(f"{view}{a}", f"{view}{b}") for a, b in rng.permutation(edges)[:155]]
        for view in "abc"
    }


def test_three_graphs_are_matched_on_their_edges(solver):
    result = solver.align({name: View(it, kind="graph") for name, it in named_graphs().items()})
    assert result.report["quality"]["views"] == dict.fromkeys("abc", "reliable")
    found = {row["source"]: row["target"] for row in result.matches("c")}
    assert found == {f"c{node}": f"a{node}" for node in range(40)}


def test_three_graphs_go_through_a_form_and_the_command_line(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, edges in named_graphs().items():
        pd.DataFrame(edges, columns=["source", "target"]).to_csv(f"{name}.csv", index=False)
    command("align a.csv b.csv c.csv --kind graph -o three")
    found = pd.read_csv("three/c.matches.csv")
    assert list(found["target"]) == list(found["source"].str.replace("c", "a"))
    files = [("views", (f"{name}.csv", (tmp_path / f"{name}.csv").read_bytes())) for name in "abc"]
    kinds = {f"{name}.kind": "graph" for name in "abc"}
    job = api.post("/v1/alignments", data=kinds, files=files, headers=WAIT).json()
    assert job["result"]["quality"]["views"] == dict.fromkeys("abc", "reliable")


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1] * ROWS, "has 1"), (range(ROWS), "has 200"), ([None] * ROWS, "row 0")],
)
def test_groups_that_cannot_be_views_are_refused(solver, groups, message):
    with pytest.raises(CospaceError, match=message):
        solver.align(View(SHAPE, groups=groups))


def test_a_form_takes_views_and_their_anchors(api):
    arrays = {"a": SHAPE, "b": MOVED, "c": SHAPE[ORDER]}
    files = [("views", (f"{name}.npy", npy(rows))) for name, rows in arrays.items()]
    files.append(("c.b.anchors", ("known.csv", b"0,0\n1,1\n2,2\n")))
    job = api.post("/v1/alignments", files=files, headers=WAIT).raise_for_status().json()
    assert [view["name"] for view in job["views"]] == list(arrays)
    assert np.array_equal(download(api, job["result"]["arrays"]["c.match"]["url"]), ORDER)


def test_the_command_line_takes_more_files_or_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in {"a": range(ROWS), "b": ORDER, "c": ORDER[::-1]}.items():
        write_csv(tmp_path / f"{name}.csv", SHAPE[rows], id=names(name, rows))
    (tmp_path / "known.csv").write_text("c0,b0\nc9,b9\n")
    command("align a.csv b.csv c.csv --anchors c,b=known.csv -o three")
    assert list(pd.read_csv("three/c.matches.csv")["target"]) == names("a", ORDER[::-1])
    batches().to_csv("cells.csv", index=False)
    job = json.loads(command("align cells.csv --group-column batch --json").stdout)
    assert list(pd.read_csv(job["files"][0])["id"]) == list(range(3 * ROWS))
