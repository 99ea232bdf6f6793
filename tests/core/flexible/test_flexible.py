"""The smooth correction, through whole jobs."""

import numpy as np
import pytest

from cospace_core.alignment.align import align
from cospace_core.alignment.flexible.bend import bend
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Table
from cospace_core.model.fitted import Model, fit_view
from cospace_core.model.maps import ViewMap
from cospace_core.model.queries.match import match
from cospace_core.model.queries.transform import transform
from tests.core.alignment.helpers import chain, rotation, solve
from tests.core.migration.helpers import old_and_new

CENTRES = 8 * np.random.default_rng(0).normal(size=(4, 10))


def cells(types, seed, effect=0.0):
    """100 of each type. A batch moves each type in a direction of its own."""
    rng = np.random.default_rng(seed)
    centres = CENTRES + effect * rng.normal(size=CENTRES.shape)
    return np.repeat(centres[types], 100, axis=0) + rng.normal(size=(100 * len(types), 10))


def bent(**sets):
    same = ViewMap(np.zeros(10), np.eye(10))
    views = {name: fit_view(same, Table(rows)) for name, rows in sets.items()}
    return bend(Model("alignment", views), {}).views


@pytest.mark.parametrize(("size", "anchors"), [(1, 0), (1e-6, 0), (1, 150)])
def test_a_deformed_shape_is_followed_there_and_back_by_new_points_too(size, anchors):
    source = chain(150)
    deformed = source + 0.8 * np.sin(source[:, ::-1] / 3)
    source, target = size * source, size * (deformed @ rotation(3) + 40)
    pairs = [(row, 149 - row) for row in range(anchors)] or None
    solution = solve(source, target[::-1], pairs, map="flexible")
    model, report = solution.model, solution.report
    assert (report.settings.map, report.superposition) == ("flexible", None)
    assert (solution.arrays["source.match"] == np.arange(150)[::-1]).mean() > 0.95
    np.testing.assert_array_equal(
        match(model, "source", "target", 1).indices[:, 0][solution.arrays["source.match"] >= 0],
        solution.arrays["source.match"][solution.arrays["source.match"] >= 0],
    )
    between = [(rows[1:] + rows[:-1]) / 2 for rows in (source, target)]
    for (view, to), (rows, images) in zip(
        (("source", "target"), ("target", "source")), (between, between[::-1]), strict=True
    ):
        assert np.abs(transform(model, view, rows, to) - images).mean() < 0.05 * size


def test_batches_mix_and_a_type_that_one_lacks_stays_where_it_was():
    first, second, third = cells([0, 1, 2, 3], 1, 0.7), cells([0, 1, 2], 2), cells([0, 1], 3, 0.7)
    moved = bent(first=first, second=second)["first"].embedding.reshape(4, 100, 10).mean(axis=1)
    assert np.abs(moved[:3] - second.reshape(3, 100, 10).mean(axis=1)).mean() < 0.2
    assert np.abs(moved[3] - first[300:].mean(axis=0)).max() < 0.1
    views = bent(first=first, second=second, third=third).values()
    assert np.std([view.embedding[:100].mean(axis=0) for view in views], axis=0).mean() < 0.2


def test_two_samples_of_one_population_are_left_alone():
    assert bent(first=cells([0, 1, 2], 1), second=cells([0, 1, 2], 2))["first"].map.residual is None


def test_advice_names_the_flexible_map_only_where_it_would_gain():
    for effect, named in ((1.5, True), (0.0, False)):
        solution = solve(
            *(cells([0, 1, 2, 3], *it)[:, :3] for it in ((1, effect), (2, 0))), shared_features=True
        )
        assert solution.model.views["source"].map.residual is None
        assert any("flexible" in line for line in solution.report.quality.advice) == named


def test_many_pairs_of_embeddings_get_a_forecast_and_a_bent_way_back():
    old, new = (rows[:600] for rows in old_and_new(bend=2, columns=(96, 128), axes=60))
    solution = solve(old, new, np.c_[:600, :600], map="flexible")
    assert solution.report.migration.pairs == 600
    view = solution.model.views["source"]
    assert solution.report.dimension == view.embedding.shape[1]
    np.testing.assert_allclose(transform(solution.model, "source", old), view.embedding, atol=1e-4)
    assert solution.model.views["target"].inverse_residual is not None


@pytest.mark.parametrize(("kind", "steps"), [("flexible", 9), ("auto", 3)])
def test_progress_goes_on_after_the_linear_map(kind, steps):
    old, new = (Table(rows[:300]) for rows in old_and_new(bend=2, columns=(96, 128), axes=60))
    pairs, heard = Table(np.c_[:300, :300].astype(float)), []
    align(old, new, AlignmentOptions(map=kind), pairs, lambda _, fraction: heard.append(fraction))
    assert heard == sorted(heard)
    assert len({it for it in heard if 0.725 < it < 0.85}) == steps


def test_a_kind_that_one_side_lacks_is_not_folded_onto_the_kind_beside_it():
    rng, line = np.random.default_rng(0), np.eye(10)[0]
    source, target = rng.normal(size=(2, 400, 10)) + [[[0.0]], [[0.3]]] * (1 - line)
    source[200:] += 3.5 * line
    moved = bent(source=source, target=target)["source"].embedding
    assert moved[200:, 0].mean() - moved[:200, 0].mean() > 3.2
