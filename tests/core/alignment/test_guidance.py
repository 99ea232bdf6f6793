"""Anchors and shared features."""

import numpy as np

from cospace_core.data.table import Table
from tests.core.alignment.helpers import (
    accuracy,
    embeddings,
    moons,
    rotation,
    solve,
    verdict,
)


def featureless(rows, columns):
    """Two samples that no shape can align, and the turn between them."""
    rng, turn = np.random.default_rng(0), rotation(columns)
    source = rng.normal(size=(rows, columns))
    return source, rng.normal(size=(rows, columns)) @ turn, source @ turn


def test_a_few_wrong_anchors_are_rejected():
    source, target, truth = featureless(300, 6)
    target[:40] = truth[:40]
    anchors = [[row, row] for row in range(40)] + [[row, row + 100] for row in range(40, 45)]
    solution = solve(source, target, anchors)
    assert accuracy(solution, source, truth) > 0.9
    assert (verdict(solution), solution.report.anchors.rejected) == ("reliable", 5)


def test_many_anchors_are_partly_held_out():
    source, _, truth = featureless(600, 20)
    summary = solve(source, truth, [[row, row] for row in range(400)]).report.anchors
    assert (summary.used, summary.heldout, summary.precision_at_1) == (320, 80, 1)
    assert summary.neighbor_recall_at_10 > 0.95


def test_anchors_that_mean_nothing_are_found_out():
    source, target, _ = featureless(600, 20)
    assert verdict(solve(source, target, [[row, row] for row in range(400)])) == "unreliable"


def test_anchors_by_id_may_repeat_and_name_unknown_words():
    source, _, truth = featureless(50, 4)
    first, second = (
        Table(source, [f"s{i}" for i in range(50)]),
        Table(truth, [f"t{i}" for i in range(50)]),
    )
    pairs = [("s0", "t0"), ("s0", "t1"), ("s1", "t1"), ("s2", "t2"), ("unknown", "t3")]
    solution = solve(first, second, Table(np.empty((5, 0)), pairs=pairs))
    assert (solution.report.anchors.used, solution.report.anchors.skipped) == (4, 1)
    assert accuracy(solution, source, truth) == 1


def test_equal_ids_become_anchors():
    source, target, truth = featureless(200, 5)
    target[:30] = truth[:30]
    ids = [*range(30), *range(1000, 1170)]
    solution = solve(Table(source, list(range(200))), Table(target, ids), anchor_ids=True)
    assert solution.report.anchors.used == 30
    assert accuracy(solution, source, truth) > 0.9


def test_shared_features_prefer_the_map_nearest_the_identity():
    rng = np.random.default_rng(0)
    turn = np.array([[np.cos(0.5), -np.sin(0.5)], [np.sin(0.5), np.cos(0.5)]])
    solution = solve(moons(rng), rng.permutation(moons(rng)) @ turn.T + 3, shared_features=True)
    np.testing.assert_allclose(solution.report.superposition.rotation, turn, atol=0.06)


def test_shared_features_keep_classes_together_across_a_shift():
    rng, labels = np.random.default_rng(0), np.arange(300) % 10
    centres = rng.normal(size=(10, 100))
    source, target = (centres[labels] + rng.normal(0, 1.5, (300, 100)) for _ in "xy")
    first, second = embeddings(
        solve(source, target * rng.uniform(0.5, 2, 100) + 4, shared_features=True)
    )
    assert (labels[(second @ first.T).argmax(axis=1)] == labels).mean() > 0.9
