"""What an embedding chooses for itself, and what it says about the result."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.numerics.metrics import partner_ranks
from tests.core.fusion.helpers import embeddings, planted, solve, view


def test_it_finds_the_planted_dimension_and_matches_unseen_rows():
    solution = solve(*planted(700, (30, 40), rank=5, noise=0.5), train_rows=list(range(600)))
    first, second = (rows[600:] for rows in embeddings(solution))
    report = solution.report
    assert (report.dimension, report.quality.verdict) == (5, "reliable")
    assert (partner_ranks(first, second) == 0).mean() > 0.95
    assert report.correlations == sorted(report.correlations, reverse=True)
    np.testing.assert_allclose(report.heldout_correlations, report.correlations, atol=0.01)


def test_given_settings_are_kept():
    given = {"mds_dimension": 4, "regularization": 0.3, "weighting": 0.5}
    solution = solve(*planted(), dimension=2, unit_embedding=True, **given)
    assert solution.report.settings.model_dump() == given
    assert solution.arrays["b.mds"].shape == (200, 4)
    np.testing.assert_allclose(np.linalg.norm(embeddings(solution)[0], axis=1), 1)


@pytest.mark.parametrize("shape", [(20, 50), (12, 3), (150, 20), (4, 2)])
def test_noise_is_unreliable(shape):
    for seed in range(8):
        report = solve(*np.random.default_rng(seed).normal(size=(2, *shape))).report
        assert report.quality.verdict == "unreliable"
        assert report.quality.advice


def test_plain_cca_memorises_noise_and_held_out_rows_show_it():
    noises = np.random.default_rng(0).normal(size=(10, 2, 20, 50))
    reports = [solve(*views, regularization=0, dimension=3).report for views in noises]
    assert min(min(report.correlations) for report in reports) > 0.999
    assert abs(np.mean([report.heldout_correlations for report in reports])) < 0.15
    assert {report.quality.verdict for report in reports} == {"unreliable"}


def test_repeated_noise_is_still_noise():
    views = np.random.default_rng(0).normal(size=(2, 40, 60))
    assert solve(*np.tile(views, (1, 3, 1))).report.quality.verdict == "unreliable"


def test_mispaired_rows_are_unreliable():
    first, second = planted()
    assert solve(first, second[::-1]).report.quality.verdict == "unreliable"


def test_a_view_that_adds_nothing_is_named():
    noise = np.random.default_rng(1).normal(size=(200, 5))
    report = solve(*planted(noise=0.5), noise).report
    assert report.quality.verdict == "ambiguous"
    assert "'c'" in report.quality.reasons[0]
    assert report.views["c"].gain < 0.02 < report.views["a"].gain


def test_the_two_errors_vanish_for_a_turned_copy_and_grow_with_noise():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(100, 3))
    points = np.linalg.qr(points - points.mean(axis=0))[0]
    turned = 5 * points @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    exact = solve(points, turned, dimension=3, regularization=0).report
    assert (exact.fidelity_error, exact.commensurability_error) == pytest.approx((0, 0), abs=1e-12)
    noisy = turned + 0.3 * rng.normal(size=(100, 3))
    flat = solve(points, noisy, dimension=1, regularization=0).report
    assert flat.fidelity_error > 0.1
    assert flat.commensurability_error == pytest.approx(1 - flat.correlations[0], rel=0.02)


def test_rows_outside_train_rows_do_not_shape_the_fit():
    first, second = planted()
    spoilt = first.copy()
    spoilt[150:] = 1000 * spoilt[150:][::-1]
    fits = [
        solve(view(cdist(x, x), kind="dissimilarities"), second, train_rows=list(range(150)))
        for x in (first, spoilt)
    ]
    np.testing.assert_allclose(embeddings(fits[0])[0][:150], embeddings(fits[1])[0][:150])


def test_wikipedia_articles_find_their_translations(real_data):
    graphs = np.load(real_data / "multiview/wikipedia.npz")
    views = [view(graphs[name].astype(np.float32), kind="graph") for name in ("GEAdj", "GFAdj")]
    order = np.random.default_rng(0).permutation(1382)
    english, french = embeddings(solve(*views, train_rows=order[:500].tolist()))
    tests = order[500:1300].reshape(8, 100)
    assert np.mean([partner_ranks(english[t], french[t]) == 0 for t in tests]) > 0.3
