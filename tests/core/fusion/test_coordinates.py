"""One view's coordinates, and the PCA and CCA beneath them."""

import doctest

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist

from cospace_core.coordinates import scaling
from cospace_core.coordinates.checks import check_view
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.fusion import embed
from cospace_core.model.maps import ViewMap
from cospace_core.numerics import cca, imputation, pca
from tests.core.fusion.helpers import assert_equal_up_to_sign, planted

POINTS = np.random.default_rng(0).normal(size=(80, 3)) * [30, 20, 10]


def coordinates(values, **fields):
    return scaling.lone_coordinates(
        check_view(View(Table(values), ViewOptions(name="a", **fields)))
    )


@pytest.mark.parametrize("module", [embed, scaling, pca, cca, imputation])
def test_the_examples_in_docstrings_run(module):
    outcome = doctest.testmod(module)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


def test_rounded_distances_give_back_the_shape_and_no_more_axes():
    found = coordinates(cdist(POINTS, POINTS).round(1), kind="dissimilarities").array()
    assert found.shape == (80, 3)
    np.testing.assert_allclose(pdist(found), pdist(POINTS), atol=0.15)


@pytest.mark.parametrize(
    ("values", "fields"),
    [
        (cdist(POINTS, POINTS), {"kind": "dissimilarities"}),
        (POINTS, {"metric": "cityblock"}),
        (POINTS, {"metric": "seuclidean"}),
        (POINTS, {"metric": "cosine"}),
    ],
)
def test_a_later_map_composes_with_the_views_own(values, fields):
    found, rng = coordinates(values, **fields), np.random.default_rng(1)
    width = found.array().shape[1]
    later = ViewMap(rng.normal(size=width), rng.normal(size=(width, 2)))
    np.testing.assert_allclose(found.then(later).apply(values), later.apply(found.array()))


@pytest.mark.parametrize("shape", [(60, 8), (20, 50), (700, 650)])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_weight_counts_as_that_many_copies(shape, form):
    rows = planted(shape[0], shape[1:])[0].clip(0)
    copies = np.random.default_rng(1).integers(0, 4, len(rows))
    found = pca.pca(form(rows), 2, weights=copies)
    repeated = np.repeat(rows, copies, axis=0)
    variances, axes = np.linalg.eigh(np.cov(repeated.T, ddof=0))
    np.testing.assert_allclose(found.eigenvalues / len(rows), variances[:-3:-1])
    assert_equal_up_to_sign(found.basis, axes[:, :-3:-1], 1e-6)


def test_canonical_variates_are_white_and_correlate_in_pairs():
    x, y = planted()
    joint = np.cov(np.hstack([x, y]).T)
    axes = cca.cca(joint[:6, :6], joint[6:, 6:], joint[:6, 6:])
    cross = np.diag(axes.correlations)
    expected = np.block([[np.eye(6), cross], [cross, np.eye(6)]])
    np.testing.assert_allclose(np.cov(np.hstack([x @ axes.x, y @ axes.y]).T), expected, atol=1e-8)
