import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.numerics.index import closest
from cospace_core.numerics.neighbors import nearest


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


def test_the_cluster_index_finds_nearly_every_nearest_row():
    rows = np.random.default_rng(0).standard_normal((42_000, 16), np.float32)
    queries, corpus = np.split(rows, [2000])
    exact = nearest(queries, corpus, 1).indices[:, 0]
    assert (closest(queries, corpus, 5)[:, 0] == exact).mean() > 0.99
