"""Missing values, text columns, empty rows and half-filled matrices; and what a result stores."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.data.categories import with_indicators
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.errors import InputError
from cospace_core.fusion import checks
from cospace_core.fusion.embed import embed
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.model.queries.transform import transform
from tests.core.fusion.helpers import embeddings, planted, solve, view

A, B = planted()
KINDS = np.array(["x", "y", "z"])[B[:, :3].argmax(axis=1)].tolist()


def test_gaps_are_filled_from_the_rest_of_their_row():
    gaps = np.random.default_rng(0).random(B.shape) < 0.2
    holed = np.where(gaps, np.nan, B)
    solution = solve(A, holed)
    assert solution.report.views["b"].missing_share == pytest.approx(gaps.mean())
    # Filling in the columns' means reaches 0.95.
    assert solution.report.heldout_correlations[0] > 0.98
    np.testing.assert_allclose(transform(solution.model, "b", holed), embeddings(solution)[1])


def test_a_row_that_lacks_every_value_is_absent():
    holed = B.copy()
    holed[:30] = np.nan
    solution = solve(A, holed)
    assert (solution.report.training_objects, solution.report.views["b"].missing_objects) == (
        170,
        30,
    )
    np.testing.assert_allclose(solution.arrays["consensus"][:30], embeddings(solution)[0][:30])


@pytest.mark.parametrize("columns", [0, 2])
def test_text_columns_are_used_for_old_and_new_rows(columns):
    numbers = 1000 * np.random.default_rng(1).normal(size=(200, columns))
    table = Table(
        numbers, categories={"kind": [None, *KINDS[1:]], "note": list(map(str, range(200)))}
    )
    solution = solve(A, (table, {}))
    assert solution.report.quality.verdict == "reliable"
    names = solution.model.views["b"].column_names
    assert names[columns:] == ["kind=x", "kind=y", "kind=z"]
    new = with_indicators(table.take(np.arange(2)), names).values
    np.testing.assert_allclose(transform(solution.model, "b", new), embeddings(solution)[1][:2])


def test_a_text_column_that_both_views_have_is_no_evidence():
    tables = [Table(rows, categories={"batch": KINDS}) for rows in (A, B[::-1])]
    report = solve(*[(table, {}) for table in tables]).report
    assert report.quality.verdict == "unreliable"
    assert "another view has it too" in report.notes[0]


@pytest.mark.parametrize("metric", ["cosine", "braycurtis"])
def test_rows_of_zeros_are_noted(metric):
    counts = np.abs(B) * (np.arange(200) % 100 != 7)[:, None]
    notes = solve(A, view(counts, metric=metric)).report.notes
    assert any("2 rows of only zeros, the first being row 7" in note for note in notes)


@pytest.mark.parametrize("half", [np.tril, np.triu])
def test_one_triangle_of_dissimilarities_is_the_whole_matrix(half):
    whole = cdist(A, A)
    found, expected = (solve(view(it, kind="dissimilarities"), B) for it in (half(whole), whole))
    np.testing.assert_allclose(embeddings(found)[0], embeddings(expected)[0])


def described(*tables, **fields):
    return [View(Table(rows), ViewOptions(name=f"v{k}", **fields)) for k, rows in enumerate(tables)]


@pytest.mark.parametrize(
    "views", [described(np.eye(9), np.eye(9)), described(A[:, :1] ** 2, B, metric="cosine")]
)
def test_a_small_view_without_shape_is_refused_before_solving(views):
    with pytest.raises(InputError, match="no s"):
        checks.check_shapes(checks.check_embedding(views, EmbeddingOptions()))


def test_the_size_of_a_result_is_known_beforehand():
    rows = np.random.default_rng(0).normal(size=(3000, 2))
    views = described(rows, rows + 1, metric="cityblock")
    options = EmbeddingOptions(regularization=0, train_rows=list(range(100)))
    solution = embed(views, options)
    fitted = solution.model.views.values()
    stored = [
        *solution.arrays.values(),
        *(v.embedding for v in fitted),
        *(v.map.projection for v in fitted),
    ]
    estimate = checks.estimate_embedding_result_bytes(
        checks.check_embedding(views, options), options
    )
    assert 1 <= estimate / sum(array.nbytes for array in stored) < 3
