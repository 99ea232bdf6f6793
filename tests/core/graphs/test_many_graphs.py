"""Three or more graphs in one job."""

from itertools import permutations

import numpy as np
import pytest

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.sets import align_sets
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.errors import InputError
from cospace_core.model.queries.match import match as match_route
from tests.core.graphs.helpers import random_graph, shuffled

GRAPH = random_graph(60)
COPIES, PLACES = zip(*(shuffled(GRAPH, 0.05, seed) for seed in (1, 2, 3)), strict=True)
RING = np.roll(np.eye(24), 1, axis=0) + np.roll(np.eye(24), -1, axis=0)


def align(graphs, anchors=None, features=(None,) * 5, **options):
    views = [
        View(Table(graph), ViewOptions(name=name, kind="graph"), own)
        for name, graph, own in zip("abcde", graphs, features, strict=False)
    ]
    ties = {pair: Table(np.array(rows, float)) for pair, rows in (anchors or {}).items()}
    return align_sets(views, AlignmentOptions(**options), ties)


def routed(solution, view, other):
    found = match_route(solution.model, view, other, 1)
    return np.where(found.support >= 0.5, found.indices[:, 0], -1)


def test_every_two_graphs_are_matched_and_a_stranger_is_named():
    solution = align([*COPIES, random_graph(60, seed=9)])
    quality = solution.report.quality
    assert quality.views == dict.fromkeys("abc", "reliable") | {"d": "unreliable"}
    assert (quality.evidence["cycles"], quality.evidence["cycle_error"]) == (1, 0)
    assert "d does not belong" in quality.reasons[-1]
    assert (solution.arrays["d.match"] == -1).all()
    np.testing.assert_array_equal(solution.arrays["a.match"][PLACES[0]], PLACES[1])
    np.testing.assert_array_equal(solution.arrays["c.match"][PLACES[2]], PLACES[0])
    np.testing.assert_array_equal(routed(solution, "b", "c")[PLACES[1]], PLACES[2])
    assert solution.arrays["c.confidence"].mean() > 0.8


def test_matches_agree_around_every_cycle_where_pairs_alone_would_not():
    solution = align([shuffled(RING, seed=seed)[0] for seed in range(3)])
    assert set(solution.report.quality.views.values()) == {"ambiguous"}
    for a, b, c in permutations("abc"):
        np.testing.assert_array_equal(
            routed(solution, b, c)[routed(solution, a, b)], routed(solution, a, c)
        )


def test_nodes_that_the_first_graph_lacks_are_matched_among_the_others():
    solution = align([GRAPH[:50, :50], *COPIES[1:]])
    assert np.mean(routed(solution, "b", "c")[PLACES[1][50:]] == PLACES[2][50:]) >= 0.9


@pytest.mark.parametrize(("turn", "verdict"), [(0, "reliable"), (5, "ambiguous")])
def test_anchors_that_break_a_cycle_leave_no_reliable_verdict(turn, verdict):
    same, turned = [[0, 0], [1, 1]], [[0, turn], [1, turn + 1]]
    anchors = {("a", "b"): same, ("a", "c"): same, ("b", "c"): turned}
    quality = align([RING] * 3, anchors).report.quality
    assert quality.verdict == verdict
    assert any("cycle is broken" in reason for reason in quality.reasons) == bool(turn)


def test_unrelated_graphs_are_matched_to_nothing():
    solution = align([random_graph(60, seed=seed) for seed in range(3)])
    assert set(solution.report.quality.views.values()) == {"unreliable"}
    assert solution.report.quality.expected_matches == 0
    assert solution.arrays["coupling.mass"].sum() == pytest.approx(1)


def test_features_are_for_all_graphs_or_none():
    features = Table(np.random.default_rng(0).normal(size=(24, 5)))
    assert align([RING] * 3, features=[features] * 3).report.quality.verdict == "reliable"
    with pytest.raises(InputError, match="'b' has no features"):
        align([RING] * 3, features=[features, None, features])
