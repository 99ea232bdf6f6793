from subprocess import CalledProcessError

import numpy as np
import pytest

from benchmarks.figure import Figure
from benchmarks.peers import PeerRun
from benchmarks.tasks.kernels import beside_fastest_mode
from benchmarks.wide import draws, select
from benchmarks.wide.trial import calibration_error
from benchmarks.wide.truths import Labels, Nodes, Pairs, Pose
from cospace_core.data.table import Table
from cospace_core.model.fitted import Model, fit_view
from cospace_core.model.maps import ViewMap


def model_of(points, turn):
    views = {
        name: fit_view(ViewMap(np.zeros(3), matrix), Table(points))
        for name, matrix in (("source", turn), ("target", np.eye(3)))
    }
    return Model("alignment", views)


def test_every_truth_tells_the_planted_map_from_another():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    x = 5 * np.eye(3)[labels] + rng.normal(size=(300, 3))
    turn = np.eye(3)[[1, 2, 0]]
    y = x @ turn
    for truth in (Pairs(x, y), Labels(x, labels, y, labels), Pose(x, y), Nodes(x, y)):
        grades = [truth.grade(model_of(x, one), truth.oracle()).grade for one in (turn, np.eye(3))]
        assert grades == ["good", "wrong"], truth


def test_partners_and_anchors_follow_the_shuffle():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(100, 3))
    trial = draws.with_anchors(draws.paired(x, x, rng, rows=40, shared=15), rng, 5)
    trial = draws.with_clutter(trial, rng).shuffled(rng)
    paired = trial.partners >= 0
    assert paired.sum() == 15
    assert (trial.source[paired] == trial.target[trial.partners[paired]]).all()
    assert (trial.source[trial.anchors[:, 0]] == trial.target[trial.anchors[:, 1]]).all()


def test_errors_of_calibration_in_different_bins_do_not_cancel():
    confidence, right = np.array([1.0, 1, 0, 0]), np.array([True, False, True, False])
    assert calibration_error(confidence, right) == pytest.approx(0.5)


def test_the_quick_third_has_every_family():
    assert {case.family for case in select(quick=True)} == {case.family for case in select()}


def test_a_peer_that_fails_in_every_mode_still_has_a_row():
    def run(mode):
        if mode == "kernel":
            raise CalledProcessError(1, "peer")
        return PeerRun({"plan": np.full((2, 2), np.nan)}, 1, 1, 0)

    row = beside_fastest_mode(Figure("ours", 5, "ms"), run, ("kernel", "log"), 2)
    assert (row.value, row.peer) == (5, None)
    assert "kernel crashes, log has an L1 error of nan" in row.note
