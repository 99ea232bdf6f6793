import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.numerics.index import closest, mutual_nearest
from cospace_core.numerics.metrics import partner_ranks
from cospace_core.numerics.neighbors import Screen, nearest


@pytest.mark.parametrize(("size", "offset"), [(1, 0), (1e-20, 0), (1e20, 0), (1, 1e7)])
def test_nearest_agrees_with_all_distances(size, offset):
    rng = np.random.default_rng(0)
    queries, corpus = rng.normal(size=(600, 12)), rng.normal(size=(2500, 12))
    found = nearest(queries * size + offset, corpus * size + offset, 3)
    distances = cdist(queries, corpus, "sqeuclidean")
    np.testing.assert_allclose(-found.scores / size**2, np.sort(distances)[:, :3], rtol=1e-3)
    np.testing.assert_array_equal(found.indices[:, 0], distances.argmin(axis=1))


def test_the_tree_is_exact():
    queries, corpus = np.split(np.random.default_rng(0).normal(size=(3200, 3)), [200])
    np.testing.assert_array_equal(
        closest(queries, corpus, 4), cdist(queries, corpus).argsort()[:, :4]
    )


def test_the_rough_search_finds_nearly_every_nearest_row_both_ways(monkeypatch):
    monkeypatch.setattr("cospace_core.numerics.index._EXACT_ROWS", 1000)
    for name, value in (("_BUDGET", 0), ("_ROWS_COMPARED", 1500), ("_AXES", 12)):
        monkeypatch.setattr(f"cospace_core.numerics.candidates.{name}", value)
    rows = np.random.default_rng(0).normal(size=(9000, 24)) * 0.8 ** np.arange(24) + 1000
    x, y = np.split(rows, [4000])
    for found, sets in zip(mutual_nearest(x, y, 5), ((x, y), (y, x)), strict=True):
        assert 0.98 < (found.indices == nearest(*sets, 5).indices).mean() < 1
    assert (closest(x, y, 1) == nearest(x, y, 1).indices).mean() > 0.99


def test_one_query_at_a_time_is_still_exact_once_rows_are_coded():
    rows = np.random.default_rng(0).standard_normal((70_020, 128), np.float32)
    rows[30, 0], rows[31] = 999, 0
    queries, screen = rows[:20], Screen(rows[20:])
    together = screen.nearest(queries, 10)
    singly = [screen.nearest(query[None], 10).indices[0] for query in queries]
    np.testing.assert_array_equal(singly, together.indices)


def _hard_sets():
    rng = np.random.default_rng(0)
    far_apart = rng.uniform(0, 1e3, (4000, 2)) + 4e6 * rng.integers(0, 2, (4000, 1))
    sentinel = rng.normal(size=(4000, 24)).astype(np.float32)
    sentinel[[5, 3000], 2] = 999999
    enormous = rng.normal(size=(4000, 8))
    enormous[[5, 3000], 2] = 1e100, 1e30
    # Broad sets are screened in 8 bits, whose steps hide the differences between near copies.
    broad = rng.normal(size=(500, 96)).repeat(8, axis=0) + rng.normal(0, 1e-3, (4000, 96))
    broad = rng.permutation(broad * rng.lognormal(0, 0.5, (500, 1)).repeat(8, axis=0))
    broad[[5, 3000], 2], broad[[6, 3001]] = 999, 0
    return {
        "broad near copies": broad,
        "far apart": far_apart,
        "far apart and wide": rng.normal(size=(4000, 30)) + far_apart[:, :1].round(-6),
        "sentinel": sentinel,
        "enormous": enormous,
        "one column": rng.normal(size=(4000, 1)),
        "ties": rng.integers(0, 3, (4000, 2)).astype(float),
    }


@pytest.mark.parametrize("name", _hard_sets())
def test_searches_and_ranks_are_exact_at_any_range_of_sizes(name):
    queries, corpus = np.split(_hard_sets()[name], [400])
    squares = cdist(queries, corpus, "sqeuclidean")
    found = nearest(queries, corpus, 4)
    np.testing.assert_array_equal(found.indices, squares.argsort(kind="stable")[:, :4])
    np.testing.assert_allclose(-found.scores, np.sort(squares)[:, :4], rtol=1e-12)
    by_index = np.take_along_axis(squares, closest(queries, corpus, 4), axis=1)
    np.testing.assert_allclose(by_index, -found.scores, rtol=1e-12)
    ways = mutual_nearest(queries, corpus, 4)
    for way, exact in zip(ways, (squares, squares.T), strict=True):
        np.testing.assert_allclose(-way.scores, np.sort(exact)[:, :4], rtol=1e-12)
    partners = np.where(np.arange(400) % 2, found.indices[:, 3], np.arange(400))
    own = squares[np.arange(400), partners, None]
    expected = (squares < own).sum(axis=1) + ((squares == own).sum(axis=1) - 1) / 2
    np.testing.assert_array_equal(partner_ranks(queries, corpus, partners), expected)
