"""transform, match and evaluate, against dense arithmetic."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.data.table import Table
from cospace_core.errors import InputError
from cospace_core.model.fitted import Model, fit_view
from cospace_core.model.maps import ViewMap
from cospace_core.model.queries.evaluate import evaluate
from cospace_core.model.queries.match import match
from cospace_core.model.queries.options import EvaluateOptions
from cospace_core.model.queries.transform import transform
from cospace_core.numerics.arrays import unit_rows
from cospace_core.numerics.metrics import foscttm, neighbor_recall, precision_at
from tests.core.fusion.helpers import planted, solve
from tests.core.queries.helpers import plain_model

RNG = np.random.default_rng(0)
SOURCE = unit_rows(RNG.normal(size=(300, 20)) + 0.5)
TARGET = unit_rows(SOURCE + 0.2 * RNG.normal(size=(300, 20)))
ACROSS = EvaluateOptions(view="source", to="target")


def test_a_similarity_lands_exactly_even_on_a_flat_target():
    turn = np.linalg.qr(RNG.normal(size=(3, 3)))[0]
    source = SOURCE[:, :3]
    views = {
        "source": fit_view(ViewMap(np.ones(3), turn), Table(source)),
        "target": fit_view(ViewMap(np.full(3, 5.0), np.eye(3) / 2), Table(source * [1, 1, 0])),
    }
    found = transform(Model("alignment", views), "source", source, to="target")
    np.testing.assert_allclose(found, 2 * (source - 1) @ turn + 5)


@pytest.mark.parametrize("unit", [False, True])
def test_rows_map_into_another_views_coordinates(unit):
    first, second = planted(600, (20, 30), rank=12)
    model = solve(first[:500], second[:500] + 10, unit_embedding=unit).model
    error = transform(model, "a", first[500:], to="b") - (second[500:] + 10)
    assert error.std() < (0.3 if unit else 0.1) * second.std()


def test_directions_go_back_at_the_views_usual_length():
    directions = ViewMap(np.zeros(20), np.eye(20), unit_input=True, unit_embedding=True)
    model = Model(
        "alignment",
        {"a": fit_view(directions, Table(SOURCE)), "b": fit_view(directions, Table(7 * TARGET))},
    )
    np.testing.assert_allclose(transform(model, "a", SOURCE, to="b"), 7 * SOURCE, atol=1e-9)


def test_a_bad_value_is_named_by_its_row_in_the_whole_stream():
    piece = SOURCE.copy()
    piece[5, 2] = np.inf
    with pytest.raises(InputError, match="inf at row 305, column 2"):
        transform(plain_model(SOURCE, TARGET), "source", piece, None, 300)


def test_a_row_too_far_to_search_for_is_refused():
    with pytest.raises(InputError, match="too large"):
        match(plain_model(SOURCE, TARGET), "source", "target", 1, SOURCE * 1e100)


def test_without_hubs_scores_are_minus_distances():
    found = match(plain_model(SOURCE, TARGET), "source", "target", 3)
    distances = cdist(SOURCE, TARGET)
    np.testing.assert_array_equal(found.indices, distances.argsort(axis=1)[:, :3])
    np.testing.assert_allclose(found.scores, -np.sort(distances)[:, :3], atol=1e-5)


def test_with_hubs_the_order_is_that_of_csls_whatever_the_batch():
    model, cosines = plain_model(SOURCE, TARGET, hubness=True), SOURCE @ TARGET.T
    csls = 2 * cosines - np.sort(cosines, axis=0)[-10:].mean(axis=0)
    csls -= np.sort(cosines)[:, -10:].mean(axis=1, keepdims=True)
    found = match(model, "source", "target", 3)
    np.testing.assert_array_equal(found.indices, (-csls).argsort(axis=1)[:, :3])
    np.testing.assert_allclose(found.scores, -np.sort(-csls)[:, :3], atol=0.05)
    alone = match(model, "source", "target", 1, data=SOURCE[7:8], corpus=TARGET)
    np.testing.assert_allclose(alone.scores, found.scores[7:8, :1], atol=1e-5)


def test_metrics_equal_their_definitions():
    distances = cdist(SOURCE, TARGET)
    own = distances.diagonal()
    closer = (distances < own[:, None]).sum() + (distances < own).sum()
    assert foscttm(SOURCE, TARGET) == pytest.approx(closer / 2 / 300 / 299, abs=1e-5)
    assert foscttm(np.zeros((9, 2)), np.zeros((9, 2))) == 0.5
    assert neighbor_recall(TARGET, TARGET, np.arange(300)) == 1
    found, pairs = np.array([[1, 2], [3, 4], [5, 6]]), np.array([[0, 1], [0, 2], [1, 4], [1, 9]])
    assert precision_at(found, pairs, (1, 2)) == {1: 0.5, 2: 1}


def test_evaluate_takes_pairs_by_id_and_skips_unknown_ones():
    names = [f"w{row}" for row in range(300)]
    model = plain_model(SOURCE, TARGET[::-1], ids=(names, names[::-1]))
    by_pairs = evaluate(model, ACROSS, pairs=[*zip(names, names, strict=True), ("w1", "absent")])
    assert (by_pairs.pairs, by_pairs.skipped) == (300, 1)
    assert by_pairs.precision_at[1] == (cdist(SOURCE, TARGET).argmin(axis=1) == range(300)).mean()
    assert by_pairs.foscttm == pytest.approx(foscttm(SOURCE, TARGET), abs=1e-5)
    assert evaluate(model, ACROSS).precision_at == by_pairs.precision_at
    assert (
        evaluate(model, ACROSS, Table(SOURCE), Table(TARGET)).precision_at == by_pairs.precision_at
    )


def test_evaluate_never_assumes_that_unpaired_sets_are_in_order():
    with pytest.raises(InputError, match="Give pairs"):
        evaluate(plain_model(SOURCE, TARGET), ACROSS)


def test_recall_is_measured_in_the_targets_own_coordinates():
    narrow = ViewMap(np.zeros(20), np.eye(20, 3))
    model = Model(
        "alignment", {name: fit_view(narrow, Table(TARGET)) for name in ("source", "target")}
    )
    mapped = transform(model, "source", TARGET, to="target")
    found = evaluate(model, ACROSS, Table(TARGET), Table(TARGET)).neighbor_recall_at_10
    assert found == pytest.approx(neighbor_recall(mapped, TARGET, np.arange(300)))
    assert found < 0.5


def test_narrow_rows_go_to_another_view_as_they_would_through_the_common_space():
    rng = np.random.default_rng(0)
    rows = {"a": rng.normal(size=(50, 6)), "b": 100 + rng.normal(size=(50, 5))}
    views = {
        name: fit_view(ViewMap(x.mean(axis=0), rng.normal(size=(x.shape[1], 5))), Table(x))
        for name, x in rows.items()
    }
    model = Model("alignment", views)
    stepwise = transform(model, "a", rows["a"]) @ views["b"].inverse + views["b"].map.mean
    np.testing.assert_allclose(transform(model, "a", rows["a"], "b"), stepwise)
    assert transform(model, "a", rows["a"].astype(np.float32), "b").dtype == np.float32
