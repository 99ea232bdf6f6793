"""Sides that are not plain tables of the same columns."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.sets import align_sets
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.errors import InputError
from cospace_core.model.queries.transform import transform
from tests.core.alignment.helpers import chain, rotation, solve, verdict


def distances(name, points):
    return View(Table(cdist(points, points)), ViewOptions(name=name, kind="dissimilarities"))


def test_two_distance_matrices_align_as_their_coordinates_do():
    source = chain()
    target = 2 * (source + np.random.default_rng(1).normal(0, 0.05, source.shape))[::-1]
    views = distances("source", source), distances("target", target)
    found, plain = align_sets(views, AlignmentOptions(), {}), solve(source, target @ rotation(3))
    np.testing.assert_array_equal(found.arrays["source.match"], plain.arrays["source.match"])
    assert found.report.superposition.rmsd == pytest.approx(plain.report.superposition.rmsd, 0.02)
    assert verdict(found) == "reliable"
    again = transform(found.model, "source", views[0].table.values[:5])
    np.testing.assert_allclose(again, found.model.views["source"].embedding[:5], atol=1e-6)


def test_options_for_columns_are_refused_for_distances():
    views = distances("a", chain()), distances("b", chain())
    with pytest.raises(InputError, match="a is known by its distances"):
        align_sets(views, AlignmentOptions(shared_features=True), {})


def test_log_normalisation_removes_the_depth_of_counts():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(rng.normal(2, 1, (80, 12)))).astype(float)
    deeper = (counts * rng.integers(1, 9, (80, 1)))[::-1]
    solution = solve(counts, deeper, normalize="log")
    np.testing.assert_array_equal(solution.arrays["source.match"], np.arange(80)[::-1])
    with pytest.raises(InputError, match="negative value in row 0"):
        solve(-counts, deeper, normalize="log")
