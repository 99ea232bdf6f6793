"""Views as they really come: awkward ones work, and wrong ones are refused by their cause."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.errors import InputError
from cospace_core.model.queries.transform import transform
from tests.core.fusion.helpers import embeddings, planted, solve, view

A, B = planted(60)
D = cdist(A, A)
IDS = [f"o{row}" for row in range(60)]


def changed(values, place, value):
    values = values.copy()
    values[place] = value
    return values


def matrix(values):
    return view(values, kind="dissimilarities")


@pytest.mark.parametrize(("factor", "offset"), [(100, 0), (1e-6, 0), (1e30, 0), (1, 1e4)])
def test_units_and_offset_change_nothing(factor, offset):
    moved = (A * factor + offset).astype(np.float32)
    given = {"mds_dimension": 6}
    expected = embeddings(solve(A, B, **given))[0]
    solution = solve(moved, B, **given)
    np.testing.assert_allclose(embeddings(solution)[0], expected, atol=0.01)
    np.testing.assert_allclose(transform(solution.model, "a", moved), expected, atol=0.01)
    scaled = solve(matrix((D * factor).astype(np.float32)), B, **given)
    np.testing.assert_allclose(abs(embeddings(scaled)[0]), abs(expected), atol=0.01)


@pytest.mark.parametrize("metric", [None, "cosine", "seuclidean", "correlation", "braycurtis"])
def test_copies_a_constant_column_and_a_zero_row_work(metric):
    awkward = changed(changed(np.abs(A), np.s_[:, 0], 0.1), 5, 0)
    awkward[7] = awkward[8]
    solution = solve(view(awkward, metric=metric), awkward)
    assert np.isfinite(embeddings(solution)).all()
    assert solution.report.correlations[0] > 0.8


@pytest.mark.parametrize(
    ("first", "second", "rank"),
    [
        (A[:, :1], B, 1),
        (np.hstack([A[:, :2], A[:, :2] @ [[1, 2], [3, 4]]]), B, 2),
        ((A[:, :2] @ np.arange(8).reshape(2, 4)).astype(np.float32), B, 2),
        (*planted(5, (20, 30)), 4),
        (A[:2], B[:2], 1),
    ],
)
@pytest.mark.parametrize("regularization", [None, 0])
def test_the_dimension_is_capped_at_the_rank(first, second, rank, regularization):
    solution = solve(first, second, dimension=6, regularization=regularization)
    assert solution.report.dimension == rank
    assert np.isfinite(embeddings(solution)).all()
    assert f"capped at {rank}" in solution.report.notes[0]


def test_rounding_asymmetry_is_averaged():
    error = np.triu(np.full(D.shape, 1e-4), 1)
    found = solve(matrix(D + error - error.T), B, mds_dimension=3).report.views["a"].spectrum
    assert found == pytest.approx(solve(A, B, mds_dimension=3).report.views["a"].spectrum, 1e-10)


def test_views_join_by_id_and_unpaired_rows_are_still_embedded():
    order = np.random.default_rng(0).permutation(60)[:50]
    solution = solve(view(A, IDS), view(B[order], [IDS[row] for row in order]))
    kept = np.sort(order)
    expected = solve(A[kept], B[kept])
    first, second = embeddings(solution)
    np.testing.assert_allclose(first, transform(expected.model, "a", A), atol=1e-8)
    np.testing.assert_allclose(second, transform(expected.model, "b", B[order]), atol=1e-8)
    report = solution.report
    assert (report.views["a"].unpaired_rows, report.views["b"].missing_objects) == (10, 10)
    np.testing.assert_array_equal(solution.arrays["b.objects"], order)
    means = first.copy()
    means[order] = (first[order] + second) / 2
    np.testing.assert_allclose(solution.arrays["consensus"], means)


def test_views_that_share_no_object_meet_through_a_third():
    first, middle, last = planted(200, (6, 7, 8))
    solution = solve(
        view(first[:100], range(100)), view(middle, range(200)), view(last[100:], range(100, 200))
    )
    found, expected = transform(solution.model, "c", last[:100]), embeddings(solution)[0]
    assert solution.report.quality.verdict == "reliable"
    assert np.corrcoef(found[:, 0], expected[:, 0])[0, 1] > 0.98


@pytest.mark.parametrize("count", [40, 60])
def test_new_dissimilarities_come_in_the_order_of_train_rows(count):
    training = np.random.default_rng(0).permutation(60)[:count]
    solution = solve(matrix(D), B, train_rows=training.tolist())
    expected = embeddings(solution)[0]
    np.testing.assert_allclose(transform(solution.model, "a", D[:, training]), expected, atol=1e-9)
    alone = transform(solution.model, "a", D[7:8, training])
    np.testing.assert_allclose(alone, expected[7:8], atol=1e-9)
    assert solution.report.heldout_correlations[0] > 0.98


def test_many_rows_under_another_metric_use_landmarks(monkeypatch):
    monkeypatch.setattr("cospace_core.coordinates.scaling.LANDMARKS", 30)
    first, second = planted()
    solution = solve(view(first, metric="cityblock"), second)
    assert solution.model.views["a"].map.distances.points.shape == (30, 6)
    np.testing.assert_allclose(solution.arrays["a.mds"].mean(axis=0), 0, atol=1e-9)
    found = transform(solution.model, "a", first)
    np.testing.assert_allclose(found, embeddings(solution)[0], atol=1e-9)


def test_refitting_on_shuffled_rows_keeps_signs_and_order():
    order = np.random.default_rng(0).permutation(60)
    fits = [solve(A[rows], B[rows], dimension=3, regularization=0) for rows in (order, np.s_[:])]
    np.testing.assert_allclose(embeddings(fits[0])[0], embeddings(fits[1])[0][order], atol=1e-8)


@pytest.mark.parametrize(
    ("views", "options", "code", "words"),
    [
        ([A], {}, "too_few_views", "two views"),
        ([A, changed(B, (4, 2), np.inf)], {}, "not_finite", "'b' has inf at row 4, column 2"),
        ([matrix(changed(D, (4, 2), np.nan)), B], {}, "not_finite", "nan at row 4, column 2"),
        ([A, np.ones((60, 2))], {}, "no_spread", "'b'"),
        ([A[:1], B[:1]], {}, "no_spread", "two rows"),
        ([changed(A, np.s_[:9], 1), B], {"train_rows": [0, 1, 2]}, "no_spread", "training rows"),
        ([A, B[:59]], {}, "length_mismatch", "60 rows but view 'b' has 59"),
        ([view(A, labels=[1] * 59), B], {}, "length_mismatch", "60 rows but 59 labels"),
        ([view(A, IDS), view(B, ["x", "x", *IDS[2:]])], {}, "duplicate_ids", "'x' 2 times"),
        ([view(A, IDS), view(B, range(60))], {}, "no_shared_objects", "'o0' and '0'"),
        ([view(A, IDS), view(B, IDS[::-1]), B], {}, "missing_ids", "view 'c'"),
        ([A, B], {"train_rows": [0, 60]}, "bad_train_rows", r"train_rows\[1\]"),
        ([A, B], {"train_rows": [0, 1, 1]}, "bad_train_rows", "2 times"),
        ([A, B], {"train_rows": []}, "no_shared_objects", "train_rows"),
        ([matrix(A), B], {}, "not_square", "60 rows and 6 columns"),
        ([matrix(np.exp(-D)), B], {}, "not_dissimilarities", "diagonal"),
        ([matrix(changed(D, (3, 1), -1)), B], {}, "not_dissimilarities", "row 3, column 1"),
        ([matrix(D + np.triu(D)), B], {}, "not_symmetric", "both triangles"),
        ([view(D, kind="dissimilarities", metric="cosine"), B], {}, "bad_view", "metric"),
        ([view(A, metric="jensenshannon"), B], {}, "bad_metric", "negative"),
        ([np.eye(9), np.eye(9)], {}, "no_spread", "equally far apart"),
        ([A * 1e200, B], {}, "not_finite", "too large"),
    ],
)
def test_refusals_name_their_cause(views, options, code, words):
    with pytest.raises(InputError, match=words) as refusal:
        solve(*views, **options)
    assert refusal.value.code == code
