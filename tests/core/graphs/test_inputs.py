"""The forms in which graphs are given, and what is refused."""

import numpy as np
import pytest

from cospace_core.data.table import Table
from cospace_core.errors import InputError
from tests.core.graphs.helpers import match, outcome, random_graph, shuffled, side

GRAPH = random_graph(40)
COPY, TRUTH = shuffled(GRAPH)
EDGES = np.argwhere(np.triu(GRAPH))
NAMES = [f"n{node}" for node in range(40)]
NAMED = {"values": np.empty((len(EDGES), 0)), "pairs": [(NAMES[i], NAMES[j]) for i, j in EDGES]}
FEATURES = np.random.default_rng(0).normal(size=(40, 3))


@pytest.mark.parametrize(
    "given",
    [
        side(np.triu(GRAPH) * 1e-200 + np.eye(40)),
        side(np.vstack([EDGES, EDGES[:9, ::-1]]).astype(float)),
        side(EDGES + 1.0, ids=range(1, 41)),
        side(**NAMED, ids=NAMES),
        side(GRAPH * np.arange(1, 41), edge_weights="ignore"),
    ],
)
def test_every_form_of_a_graph_gives_the_same_answer(given):
    solution = match(given, COPY)
    assert outcome(solution, TRUTH) == (1, "reliable")
    assert solution.report.cost == 0


def test_an_edge_list_is_directed_if_it_says_so():
    cycle = np.column_stack([np.arange(9), np.roll(np.arange(9), -1)]).astype(float)
    backwards = side(cycle[:, ::-1], directed=True)
    found = match(side(cycle, directed=True), backwards, [[0, 0]]).arrays["source.match"]
    np.testing.assert_array_equal(found, -np.arange(9) % 9)
    assert "Only one graph is directed" in match(cycle, backwards).report.notes[0]


def test_features_join_named_nodes_by_id():
    features = Table(FEATURES[::-1], ids=NAMES[::-1])
    solution = match(side(**NAMED, features=features), side(COPY, FEATURES[np.argsort(TRUTH)]))
    assert solution.model.views["source"].ids == NAMES[::-1]
    assert outcome(solution, TRUTH[::-1]) == (1, "reliable")


@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_odd_graphs_give_a_whole_result(seed):
    rng = np.random.default_rng(seed)
    graphs = [
        rng.integers(-1, 3, (size, size)) * (rng.random((size, size)) < rng.random())
        for size in rng.integers(2, 9, 2)
    ]
    for graph in graphs:
        graph[0, 1] = 1
    solution = match(*[graph.astype(float) for graph in graphs])
    assert solution.report.quality.verdict != "reliable"
    assert all(np.isfinite(array).all() for array in solution.arrays.values())


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        (np.eye(5), COPY, "no edges"),
        (np.where(GRAPH > 0, np.nan, 0), COPY, "has nan"),
        (side(-GRAPH, edge_weights="lengths"), COPY, "length -1"),
        (side(GRAPH, FEATURES), COPY, "'target' has no features"),
        (side(GRAPH, FEATURES[1:]), side(COPY, FEATURES), "40 rows but 39 rows of features"),
        (side(GRAPH, FEATURES[:, 1:]), side(COPY, FEATURES), "same columns"),
        (side(**NAMED, features=FEATURES), side(COPY, FEATURES), "features have no ids"),
        (side(**NAMED, features=Table(FEATURES[1:], NAMES[1:])), COPY, "'n0'.* features' ids"),
        (EDGES.T.astype(float), COPY, "transpose"),
        (np.hstack([EDGES, EDGES]).astype(float), COPY, "ignore_columns"),
        (side(GRAPH, labels=[1] * 39), COPY, "39 labels"),
    ],
)
def test_refusals_name_their_cause(source, target, words):
    with pytest.raises(InputError, match=words):
        match(source, target)
