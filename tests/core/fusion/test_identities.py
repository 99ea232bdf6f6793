"""MDS and GCCA against independent oracles and against their own special cases."""

import numpy as np
import pytest
import scipy.linalg
from scipy.sparse import csr_array, random_array
from scipy.spatial.distance import cdist

from cospace_core.coordinates.mds import classical_mds
from cospace_core.model.queries.transform import transform
from cospace_core.numerics.eigen import top_eigenpairs
from cospace_core.numerics.parallel import use_cores
from tests.core.fusion.helpers import assert_equal_up_to_sign, embeddings, planted, solve, view


def cca_by_qr(first, second):
    bases = [np.linalg.qr(rows - rows.mean(axis=0))[0] for rows in (first, second)]
    return np.linalg.svd(bases[0].T @ bases[1], compute_uv=False)


def test_cca_equals_r_cancor(real_data):
    oracle = np.load(real_data / "multiview/r_oracles.npz")
    solution = solve(oracle["lcs_X"], oracle["lcs_Y"], regularization=0, dimension=2)
    np.testing.assert_allclose(solution.report.correlations, oracle["lcs_cor"], atol=1e-12)
    # R scales variates to a sum of squares of 1, and we to a variance of 1.
    projection = solution.model.views["b"].map.projection / np.sqrt(49)
    assert_equal_up_to_sign(projection, oracle["lcs_ycoef"][:, :2])


def test_cca_of_mfeat_equals_r_cancor(real_data):
    mfeat = np.load(real_data / "multiview/mfeat.npz")
    expected = np.load(real_data / "multiview/r_oracles.npz")["mfeat_fou_kar_cor"]
    report = solve(mfeat["fou"], mfeat["kar"], regularization=0, dimension=64).report
    np.testing.assert_allclose(report.correlations, expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize("name", ["eurodist", "UScitiesD"])
def test_mds_equals_r_cmdscale(real_data, name):
    oracle = np.load(real_data / "multiview/r_oracles.npz")
    given = view(oracle[f"{name}_D"], kind="dissimilarities")
    solution, spectrum = solve(given, given, mds_dimension=2), oracle[f"{name}_eig"]
    assert_equal_up_to_sign(solution.arrays["a.mds"], oracle[f"{name}_points"])
    report = solution.report.views["a"]
    np.testing.assert_allclose(report.spectrum, spectrum[:2])
    assert report.negative_share == pytest.approx(-spectrum.clip(max=0).sum() / abs(spectrum).sum())
    assert solution.report.quality.verdict == "reliable"


def test_plain_cca_is_exact_whatever_the_units_of_columns():
    first, second = planted(columns=(4, 5), noise=1)
    found = solve(first * [1e5, 1, 1e-3, 10], second, regularization=0, dimension=4).report
    np.testing.assert_allclose(found.correlations, cca_by_qr(first, second), atol=1e-8)


@pytest.mark.parametrize("shrinkage", [0, 0.5])
def test_gcca_solves_the_generalized_eigenproblem(shrinkage):
    views = planted(columns=(4, 5, 6), noise=1)
    own = [np.cov(rows.T) for rows in views]
    shrunk = [(1 - shrinkage) * c + shrinkage * c.diagonal().mean() * np.eye(len(c)) for c in own]
    between = np.cov(np.hstack(views).T) - scipy.linalg.block_diag(*own)
    expected = scipy.linalg.eigh(between, scipy.linalg.block_diag(*shrunk))[1][:, -1]
    solution = solve(*views, regularization=shrinkage, dimension=1, mds_dimension=6)
    found = np.vstack([fitted.map.projection for fitted in solution.model.views.values()])[:, 0]
    assert abs(found @ expected) == pytest.approx(np.linalg.norm(found) * np.linalg.norm(expected))
    axes = np.hstack(embeddings(solution))
    assert axes.var(axis=0, ddof=1).sum() == pytest.approx(3)
    mean_correlation = np.corrcoef(axes.T)[np.triu_indices(3, 1)].mean()
    assert solution.report.correlations == pytest.approx([mean_correlation])


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "seuclidean", "mahalanobis"])
def test_features_equal_their_dissimilarities(metric):
    first, second = planted(60, noise=0.5)
    given = {"dimension": 2, "mds_dimension": 6, "regularization": 0}
    by_features = solve(view(first, metric=metric), second, **given)
    by_matrix = solve(view(cdist(first, first, metric), kind="dissimilarities"), second, **given)
    assert_equal_up_to_sign(embeddings(by_features)[0], embeddings(by_matrix)[0])


def test_cosine_is_euclidean_on_rows_of_length_one():
    first, second = planted()
    unit = first / np.linalg.norm(first, axis=1, keepdims=True)
    found = embeddings(solve(view(first, metric="cosine"), second))[0]
    np.testing.assert_allclose(found, embeddings(solve(unit, second))[0], atol=1e-8)


@pytest.mark.parametrize("shape", [(80, 30), (40, 200), (650, 900), (900, 650)])
def test_sparse_features_equal_dense_ones(shape):
    rows = csr_array(random_array(shape, density=0.1, rng=0))
    other = rows @ np.random.default_rng(0).normal(size=(shape[1], 4))
    given = {"dimension": 2, "mds_dimension": 5, "regularization": 0}
    found = [solve(view(x, metric="cosine"), other, **given) for x in (rows, rows.toarray())]
    assert_equal_up_to_sign(found[0].arrays["a.mds"], found[1].arrays["a.mds"], 1e-6)
    back = [transform(solution.model, "b", other[:5], to="a") for solution in found]
    np.testing.assert_allclose(*back, atol=1e-6)


@pytest.mark.parametrize("rank", [3, 700])
def test_lanczos_equals_a_full_decomposition(rank):
    factor = np.random.default_rng(0).normal(size=(700, rank))
    matrix = (factor * np.linspace(-0.3, 1, rank)) @ factor.T
    found, values = top_eigenpairs(matrix, 20), np.linalg.eigvalsh(matrix)[::-1]
    np.testing.assert_allclose(found.values, values[:20], atol=1e-10 * values[0])
    np.testing.assert_allclose(found.vectors.T @ found.vectors, np.eye(20), atol=1e-10)
    np.testing.assert_allclose(
        matrix @ found.vectors, found.vectors * found.values, atol=1e-8 * values[0]
    )
    assert found.negative_sum == pytest.approx(-values.clip(max=0).sum(), rel=0.1)


def test_mds_places_new_objects_at_their_true_distances():
    points = np.random.default_rng(0).normal(size=(700, 3))
    axes = classical_mds(cdist(points[:650], points[:650]), 10)
    placed = (cdist(points, points[:650]) ** 2 - axes.mean) @ axes.basis
    assert len(axes.eigenvalues) == 3
    np.testing.assert_allclose(cdist(placed, placed), cdist(points, points), atol=1e-8)


def test_single_precision_on_a_large_table_agrees_with_double():
    views = planted(8000, (360, 20), noise=3)
    given = {"dimension": 3, "regularization": 0}
    single = solve(*(rows.astype(np.float32) + 100 for rows in views), **given)
    assert embeddings(single)[0].dtype == np.float32
    np.testing.assert_allclose(single.report.correlations, cca_by_qr(*views)[:3], atol=1e-4)
    again = transform(single.model, "a", views[0].astype(np.float32) + 100)
    np.testing.assert_allclose(again, embeddings(single)[0], atol=1e-4)
    spectrum, shown = single.report.views["a"].spectrum, single.arrays["a.mds"]
    np.testing.assert_allclose((shown**2).sum(axis=0), spectrum[:262], rtol=1e-3)
    assert "a.mds holds only the leading axes" in single.report.notes[0]


def test_a_large_table_with_missing_rows_agrees_with_double():
    first, second = planted(9000, (360, 20), noise=3)
    other = view(second[500:], range(500, 9000))
    given = {"dimension": 3, "mds_dimension": 360, "regularization": 0.1, "weighting": 1}
    single, double = (
        solve(view(first.astype(dtype), range(9000), metric="cosine"), other, **given)
        for dtype in (np.float32, np.float64)
    )
    np.testing.assert_allclose(embeddings(single)[0], embeddings(double)[0], atol=1e-3)
    found, expected = single.report.heldout_correlations, double.report.heldout_correlations
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_answer_is_the_same_on_any_number_of_cores():
    views = planted(columns=(6, 8, 5))
    with use_cores(lambda: 3):
        spread = solve(*views)
    assert spread.report == solve(*views).report
