"""Support, and the matches that jobs and queries share."""

import numpy as np
import pytest

from cospace_core.model.matching import best_matches
from cospace_core.model.queries.classify import classify
from cospace_core.model.queries.match import match
from cospace_core.model.queries.options import ClassifyOptions
from cospace_core.numerics.arrays import unit_rows
from tests.core.queries.helpers import plain_model

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("axes", [2, 30])
@pytest.mark.parametrize(("rows", "copies", "zeros"), [(60, 1, 0), (3000, 1, 0), (100, 12, 500)])
def test_only_a_cluster_that_the_other_side_lacks_has_no_support(axes, rows, copies, zeros):
    known = np.repeat(RNG.normal(size=(rows, axes)), copies, axis=0)
    known = np.vstack([known + 1e-3 * RNG.normal(size=known.shape), np.zeros((zeros, axes))])
    new = RNG.normal(size=(400, axes))
    new[200:, 0] += 14
    model = plain_model(known, new, labels=known[:, 0].round().astype(int).tolist())
    found = match(model, "target", "source", 1).support
    assert (found[:200] > 0.5).mean() > 0.93
    assert found[200:].max() < 0.5
    asked = ClassifyOptions(view="target", train_on=["source"], k=1)
    np.testing.assert_allclose(classify(model, asked, new[190:210]).support, found[190:210])


@pytest.mark.parametrize("hubness", [False, True])
@pytest.mark.parametrize("sizes", [(500, 300), (4, 700)])
def test_a_job_finds_the_matches_that_a_query_would(hubness, sizes):
    x, y = (unit_rows(RNG.normal(size=(rows, 20)) + 0.5) for rows in sizes)
    model = plain_model(x, y, hubness=hubness)
    ways = ("source", "target"), ("target", "source")
    for found, views in zip(best_matches(x, y, hubness), ways, strict=True):
        asked = match(model, *views, 1)
        np.testing.assert_array_equal(found.match, asked.indices[:, 0])
