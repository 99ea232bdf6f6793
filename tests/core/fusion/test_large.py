"""The shortcuts that large float32 tables take, against double precision."""

import numpy as np
import pytest

from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.fusion.embed import embed
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.model.fitted import fit_view
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.eigen import rough_bordered_eigenvectors


@pytest.mark.parametrize("lacking", [0, 500])
def test_single_precision_with_an_offset_agrees_with_double(lacking):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(7000, 20)) * np.linspace(0.02, 0.3, 20)
    tables = [
        (shared @ rng.normal(size=(20, 400)) + rng.normal(100, 1, (7000, 400))).astype(np.float32)
        for _ in range(3)
    ]

    def solve(dtype):
        views = [
            View(Table(rows[cut:].astype(dtype), range(cut, 7000)), ViewOptions(name=name))
            for name, rows, cut in zip("abc", tables, (0, 0, lacking), strict=True)
        ]
        return embed(views, EmbeddingOptions(dimension=8, regularization=0))

    single, double = solve(np.float32), solve(np.float64)
    assert single.model.views["c"].embedding.dtype == np.float32
    np.testing.assert_allclose(single.report.correlations, double.report.correlations, atol=1e-5)
    for name in "ac":
        found, expected = (np.abs(it.model.views[name].embedding) for it in (single, double))
        np.testing.assert_allclose(found, expected, atol=1e-2)


def test_bordered_eigenvectors_reach_the_top_values():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(2000, 30))
    views = [
        shared @ rng.normal(size=(30, n)) + rng.normal(0, 9, (2000, n)) for n in (200, 200, 300)
    ]
    white = np.hstack([np.linalg.qr(view)[0] for view in views])
    joint = white.T @ white - np.eye(700)
    vectors = rough_bordered_eigenvectors(joint, 400, 20)
    expected = np.linalg.eigvalsh(joint)[::-1][:20]
    np.testing.assert_allclose(vectors.T @ joint @ vectors, np.diag(expected), atol=1e-3)


@pytest.mark.parametrize("smallest", [0.1, 1e-4])
def test_the_way_back_is_the_regression_in_single_precision_too(smallest):
    rng = np.random.default_rng(0)
    rows = rng.normal(50, 1, (3000, 40)).astype(np.float32)
    projection = rng.normal(size=(40, 10)) * np.geomspace(1, smallest, 10)
    view = fit_view(ViewMap(np.full(40, 50.01), projection), Table(rows))
    wide = view.embedding.astype(np.float64)
    expected = np.linalg.lstsq(wide, rows - view.map.mean)[0]
    np.testing.assert_allclose(wide @ view.inverse, wide @ expected, atol=1e-4)
