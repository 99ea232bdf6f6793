"""Graph views, against shortest paths from scipy."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from cospace_core.coordinates import paths
from cospace_core.errors import InputError
from cospace_core.fusion.embed import warm_up
from cospace_core.model.queries.transform import transform
from tests.core.fusion.helpers import assert_equal_up_to_sign, embeddings, solve, view

POINTS = np.random.default_rng(0).random((50, 2))
LENGTHS = cdist(POINTS, POINTS) * (cdist(POINTS, POINTS) < 0.3)
LINKS = (LENGTHS > 0).astype(float)
EDGES = np.argwhere(np.triu(LINKS))
NAMES = [f"n{node}" for node in range(50)]
NAMED_EDGES = [(NAMES[first], NAMES[second]) for first, second in EDGES]
NO_WEIGHTS = np.empty((len(EDGES), 0))


def graph(values, **fields):
    return view(values, kind="graph", **fields)


def assert_has_distances(given, distances):
    found, expected = (
        solve(first, POINTS, mds_dimension=3).arrays["a.mds"]
        for first in (given, view(distances, kind="dissimilarities"))
    )
    assert_equal_up_to_sign(found, expected)


@pytest.mark.parametrize(
    "given",
    [
        graph(LINKS),
        graph(np.triu(LINKS) * 7 + np.eye(50)),
        graph(csr_array(LINKS)),
        graph(EDGES.astype(float)),
        graph(np.vstack([EDGES, EDGES[:, ::-1]]).astype(float)),
        graph(NO_WEIGHTS, pairs=NAMED_EDGES, ids=NAMES),
        graph(LENGTHS, edge_weights="ignore"),
    ],
)
def test_every_form_of_a_graph_gives_its_hop_counts(given):
    assert_has_distances(given, shortest_path(LINKS))


def test_weights_are_lengths_or_affinities():
    weights = LENGTHS[tuple(EDGES.T)]
    assert_has_distances(graph(LENGTHS, edge_weights="lengths"), shortest_path(LENGTHS))
    affinities = graph(np.column_stack([EDGES, 1 / weights]), edge_weights="affinities")
    assert_has_distances(affinities, shortest_path(LENGTHS))


def test_the_hop_cap_follows_the_paper_for_new_nodes_too():
    hops = shortest_path(LINKS)
    assert hops.max() > 4
    assert_has_distances(graph(LINKS, hop_cap=4), np.where(hops > 4, 6, hops))
    solution = solve(graph(LINKS, hop_cap=4), POINTS, train_rows=list(range(40)))
    for given in (hops, hops[:, :40]):
        found = transform(solution.model, "a", given)
        np.testing.assert_allclose(found, embeddings(solution)[0], atol=1e-9)


def test_unreachable_pairs_lie_one_hop_beyond_the_farthest():
    cut = LINKS.copy()
    cut[:20, 20:] = cut[20:, :20] = 0
    hops = shortest_path(cut)
    assert_has_distances(graph(cut), np.where(np.isinf(hops), hops[hops < 99].max() + 1, hops))


def test_a_star_keeps_only_its_positive_eigenvalues():
    star = graph(np.array([[0.0, 1], [0, 2], [0, 3]]))
    solution = solve(star, star, dimension=4, mds_dimension=4)
    report = solution.report.views["a"]
    assert embeddings(solution)[0].shape == (4, 2)
    assert report.spectrum == pytest.approx([2, 2])
    assert report.negative_share == pytest.approx(0.25 / 4.25)


def test_named_nodes_join_other_views_by_id():
    solution = solve(graph(NO_WEIGHTS, pairs=NAMED_EDGES), view(POINTS, NAMES))
    assert sorted(solution.model.views["a"].ids) == sorted(NAMES)
    assert solution.report.heldout_correlations[0] > 0.9


def test_warming_up_loads_the_one_search_that_jobs_use():
    warm_up()
    solve(graph(csr_array(LINKS.astype(np.float32))), graph(EDGES.astype(float)))
    assert len(paths._count_hops.signatures) == 1


def test_nodes_counted_from_one_are_ids():
    edges = graph(EDGES + 1.0)
    assert solve(edges, edges).model.views["a"].ids == list(range(1, 51))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (graph(LENGTHS), "Set edge_weights"),
        (graph(-LENGTHS, edge_weights="lengths"), "must not be negative"),
        (graph(np.zeros((50, 50))), "no edges"),
        (graph(LINKS, hop_cap=1e-300), "Raise hop_cap"),
        (graph(POINTS), "edge list of two node names"),
        (graph(POINTS, graph_format="adjacency"), "square"),
        (graph(EDGES + 1.0), "node 50 .* numbered 0 to 49"),
        (graph(EDGES - 1.0), "has no ids"),
        (graph(NO_WEIGHTS, pairs=NAMED_EDGES), "view 'b' has no ids"),
        (graph(NO_WEIGHTS, pairs=NAMED_EDGES, ids=NAMES[1:]), "'n0' in edge 0"),
        (view(NO_WEIGHTS, pairs=NAMED_EDGES), 'kind to "graph"'),
    ],
)
def test_refusals_name_their_cause(given, words):
    with pytest.raises(InputError, match=words):
        solve(given, POINTS)
