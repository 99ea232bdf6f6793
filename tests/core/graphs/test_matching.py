"""Planted answers, and cases that have none."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from cospace_core.alignment.graphs import search
from cospace_core.model.queries.classify import classify
from cospace_core.model.queries.match import match as match_route
from cospace_core.model.queries.options import ClassifyOptions
from tests.core.graphs.helpers import match, outcome, random_graph, shuffled, side

GRAPH = random_graph()
COPY, TRUTH = shuffled(GRAPH, lost=0.1)
RING = np.roll(np.eye(24), 1, axis=0) + np.roll(np.eye(24), -1, axis=0)


def test_a_damaged_copy_is_matched_with_confidence():
    solution = match(GRAPH, COPY)
    assert outcome(solution, TRUTH) == (1, "reliable")
    assert solution.report.quality.expected_matches > 70
    np.testing.assert_array_equal(solution.arrays["target.match"], np.argsort(TRUTH))


@pytest.mark.parametrize("told_by", ["direction", "weight"])
def test_a_complete_graph_is_matched_by_directions_or_weights_alone(told_by):
    upper = np.triu(np.random.default_rng(0).random((40, 40)), 1)
    graph = (
        (upper > 0.5) + ((upper > 0) & (upper <= 0.5)).T
        if told_by == "direction"
        else upper + upper.T
    )
    copy, truth = shuffled(graph.astype(float), lost=0.05)
    assert outcome(match(graph.astype(float), copy), truth) == (1, "reliable")


@pytest.mark.parametrize("flipped", [False, True])
def test_a_part_is_found_in_the_whole(flipped):
    solution = match(*[GRAPH[:65, :65], COPY][:: -1 if flipped else 1])
    part, whole = ("target", "source") if flipped else ("source", "target")
    assert np.mean(solution.arrays[f"{part}.match"] == TRUTH[:65]) > 0.95
    assert (solution.arrays[f"{whole}.match"][TRUTH[65:]] == -1).mean() > 0.8
    np.testing.assert_array_equal(
        solution.arrays[f"{whole}.support"] < 0.5, solution.arrays[f"{whole}.match"] < 0
    )
    plan = solution.arrays["coupling.dense"]
    for axis in 0, 1:
        np.testing.assert_allclose(plan.sum(axis=axis), 1 / plan.shape[1 - axis])


def test_overlap_limits_how_many_nodes_are_matched():
    solution = match(GRAPH, COPY, overlap=0.5)
    assert (solution.arrays["source.match"] >= 0).sum() == 40
    assert solution.arrays["coupling.mass"].sum() == pytest.approx(1)


def test_a_large_graph_is_matched_sparsely(monkeypatch):
    monkeypatch.setattr(search, "DENSE_NODES", 100)
    graph = random_graph(1200)
    copy, truth = shuffled(graph, lost=0.1)
    right, verdict = outcome(match(csr_array(graph), csr_array(copy)), truth)
    assert (right > 0.98, verdict) == (True, "reliable")


def test_a_crowded_graph_is_only_annealed(monkeypatch):
    monkeypatch.setattr("cospace_core.alignment.graphs.edges._MOST_PATHS", 1000)
    graph = random_graph(100, 40)
    copy, truth = shuffled(graph, lost=0.05)
    assert outcome(match(graph, copy), truth) == (1, "reliable")
    assert match(graph, random_graph(100, 40, seed=1)).report.quality.verdict == "unreliable"


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_unrelated_graphs_are_unreliable(seed):
    solution = match(GRAPH, random_graph(seed=seed))
    assert solution.report.quality.verdict == "unreliable"
    assert solution.arrays["source.confidence"].mean() < 0.1


def test_a_rewiring_that_keeps_the_degrees_is_unreliable():
    rng = np.random.default_rng(0)
    ends = np.repeat(np.arange(150), (100 / np.arange(1, 151) ** 0.7).astype(int) + 1)
    first, second = (rng.permutation(ends)[: len(ends) // 2 * 2].reshape(-1, 2) for _ in range(2))
    assert match(1.0 * first, 1.0 * second).report.quality.verdict == "unreliable"


def test_a_common_core_does_not_vouch_for_the_nodes_that_grew_apart():
    rng = np.random.default_rng(0)
    core, later = rng.integers(120, size=(600, 2)), np.repeat(np.arange(120, 600), 2)
    sides = [np.vstack([core, np.column_stack([later, rng.integers(later)])]) for _ in range(2)]
    solution = match(1.0 * sides[0], 1.0 * sides[1])
    assert np.mean(solution.arrays["source.match"][:120] == np.arange(120)) > 0.95
    assert solution.report.quality.verdict == "ambiguous"


def test_twins_get_half_the_confidence():
    graph = GRAPH.copy()
    graph[1], graph[:, 1] = graph[0], graph[:, 0]
    graph[:2, :2] = 0
    confidence = match(graph, shuffled(graph)[0]).arrays["source.confidence"]
    np.testing.assert_allclose(confidence[:4], [0.5, 0.5, 1, 1])


@pytest.mark.parametrize("graph", [RING, np.kron(np.eye(2), GRAPH), 1 - np.eye(6)])
def test_a_symmetric_graph_is_ambiguous(graph):
    solution = match(graph, shuffled(graph)[0])
    assert solution.report.quality.verdict == "ambiguous"
    assert solution.arrays["source.confidence"].max() <= 0.5
    assert solution.report.quality.rivals


def test_noise_on_both_sides_does_not_hide_a_symmetry():
    double = np.kron(np.eye(2), GRAPH)
    first, second = (shuffled(double, lost=0.03, seed=seed)[0] for seed in (1, 2))
    assert match(first, second).report.quality.verdict == "ambiguous"


def test_anchors_or_features_settle_a_symmetry():
    copy, truth = shuffled(RING)
    assert outcome(match(RING, copy, [[0, truth[0]], [1, truth[1]]]), truth) == (1, "reliable")
    features = np.random.default_rng(0).normal(size=(24, 5))
    noisy = (features + 0.1 * np.roll(features, 1, axis=1))[np.argsort(truth)]
    assert outcome(match(side(RING, features), side(copy, noisy)), truth) == (1, "reliable")


def test_wrong_anchors_are_rejected_and_leave_no_reliable_verdict():
    report = match(GRAPH, COPY, [[row, TRUTH[row + 1]] for row in range(4)]).report
    assert (report.anchors.rejected, report.quality.verdict) == (4, "ambiguous")


def test_anchors_cannot_vouch_for_unrelated_graphs():
    anchors = np.column_stack([np.arange(80), TRUTH])
    assert outcome(match(GRAPH, COPY, anchors), TRUTH) == (1, "reliable")
    assert match(GRAPH, random_graph(seed=1), anchors).report.quality.verdict == "unreliable"


def test_labels_follow_the_matches():
    labels = (np.arange(80) % 4).tolist()
    model = match(GRAPH, side(COPY, labels=labels)).model
    found = classify(model, ClassifyOptions(view="source", train_on=["target"]))
    assert found.labels == (TRUTH % 4).tolist()


def test_the_model_agrees_with_the_matches():
    solution = match(GRAPH[:70, :70], COPY)
    for view, other in ("source", "target"), ("target", "source"):
        found = match_route(solution.model, view, other, 1)
        routed = np.where(found.support >= 0.5, found.indices[:, 0], -1)
        np.testing.assert_array_equal(routed, solution.arrays[f"{view}.match"])
