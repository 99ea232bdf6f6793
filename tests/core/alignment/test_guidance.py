"""Anchors and shared features."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from cospace_core.data.table import Table
from tests.core.alignment.helpers import (
    accuracy,
    chain,
    embeddings,
    moons,
    rotation,
    solve,
    two_models,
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


def kinds(rng, counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    return 8 * np.eye(len(counts), 10)[labels] + rng.normal(size=(len(labels), 10)), labels


def test_shared_features_are_left_alone_where_only_the_make_up_differs():
    rng = np.random.default_rng(0)
    (source, labels), (target, _) = kinds(rng, [100, 100, 100]), kinds(rng, [200, 30, 0])
    solution = solve(source, target, shared_features=True)
    np.testing.assert_allclose(cdist(*embeddings(solution)), cdist(source, target), atol=1e-4)
    supported = solution.arrays["source.support"] >= 0.5
    assert (supported == (labels < 2)).mean() > 0.95


def test_a_batch_effect_is_learnt_from_the_kinds_that_both_sides_have():
    rng, effect = np.random.default_rng(0), 6 * np.eye(10)[9]
    source, target = kinds(rng, [100, 100, 100])[0], kinds(rng, [200, 60, 0])[0] + effect
    found = solve(source, target, shared_features=True).report.superposition
    assert np.linalg.norm(found.translation - effect) < 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_kind_does_not_slide_onto_the_denser_kind_beside_it(seed):
    rng, line, effect = np.random.default_rng(seed), np.eye(10)[0], 5 * np.eye(10)[9]
    dense, loose, target = rng.normal(size=(3, 300, 10))
    source = np.vstack([0.8 * dense, loose[:100] * (1 + line) + 4 * line])
    target = target * (1 + line) + 4 * line + effect
    found = solve(source, target, shared_features=True).report.superposition
    assert found.translation[9] > 4
    assert abs(found.translation[0]) < 0.7


def test_clusters_that_meet_only_when_turned_are_not_trusted():
    rng = np.random.default_rng(0)
    source, target = (kinds(rng, [150, 100, 50])[0] for _ in "xy")
    turn = np.eye(10)
    for axis in range(3):
        turn[np.ix_([axis, axis + 3], [axis, axis + 3])] = [[0.8, 0.6], [-0.6, 0.8]]
    solution = solve(source, target @ turn, shared_features=True)
    assert solution.report.settings.start not in ("no change", "shift")
    assert verdict(solution) == "ambiguous"


def test_two_clouds_that_any_shift_would_mix_are_not_trusted():
    source, target = np.random.default_rng(0).normal(size=(2, 300, 10))
    assert verdict(solve(source, target + 3, shared_features=True)) != "reliable"


def test_rmsd_over_ids_is_that_of_kabsch():
    source, ids = chain(80), list(range(80))
    moved = source + np.random.default_rng(1).normal(0, 0.2, source.shape)
    moved[-8:] += 3  # A loose end, which a robust fit would leave out.
    sides = Table(source, ids), Table((moved @ rotation(3))[::-1], ids[::-1])
    found = solve(*sides, anchor_ids=True, map="rigid").report.superposition
    best = Rotation.align_vectors(*(side - side.mean(axis=0) for side in (moved, source)))[1]
    assert (found.rmsd, found.rmsd_over) == (pytest.approx(best / 80**0.5), "ids")


def test_twenty_pairs_and_no_other_rows_are_too_few():
    source, target = two_models(20)
    quality = solve(source, target, [[row, row] for row in range(20)]).report.quality
    assert quality.verdict == "unreliable"
    assert "Bring more rows" in quality.advice[0]
