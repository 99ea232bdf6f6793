"""Matches, their confidence and their support."""

import numpy as np
import pytest

from cospace_core.alignment.correspondence import correspond
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Table
from cospace_core.model.queries.match import match
from tests.core.alignment.helpers import chain, rotation, solve


def coupled(x, y, **options):
    size = np.sqrt(y.var(axis=0).sum())
    return correspond(
        [Table(x), Table(y)], [x / size, y / size], False, AlignmentOptions(**options)
    )


def calibration_error(confidence, right):
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


@pytest.mark.parametrize(("axes", "noise"), [(3, 0.01), (30, 0.2)])
@pytest.mark.parametrize("shared", [0, 100, 500, 1000])
def test_confidence_is_the_chance_of_being_right(axes, noise, shared):
    rng = np.random.default_rng(0)
    items = rng.normal(size=(2000, axes))
    x, y = items[:1000], np.vstack([items[:shared], items[1000 + shared :]])
    found = coupled(x, y + rng.normal(0, noise, y.shape)).sides[0]
    right = (found.match == np.arange(1000)) & (np.arange(1000) < shared)
    assert right.sum() >= 0.97 * shared
    assert calibration_error(found.confidence, right) < 0.06


@pytest.mark.parametrize(("shared", "bounds"), [(0, (0, 0.05)), (200, (0.9, 1))])
def test_neighbours_that_a_free_map_pulls_together_are_not_believed(shared, bounds):
    rng = np.random.default_rng(0)
    items = rng.normal(size=(400, 120)) * np.arange(1, 121) ** -0.3
    x, y = items[:200], items[200 - shared :][:200] + rng.normal(0, 0.1, (200, 120))
    solution = solve(x, y @ rotation(120)[:, :110], effort="fast")
    confidence = solution.arrays["source.confidence"]
    assert bounds[0] <= confidence.mean() <= bounds[1]
    assert solution.report.quality.expected_matches == confidence.sum()


def test_a_symmetric_shape_is_not_matched_with_confidence():
    angles = np.arange(60) * np.pi / 30
    ellipse = np.column_stack([2 * np.cos(angles), np.sin(angles)])
    assert solve(ellipse, ellipse[::-1] @ rotation(2)).arrays["source.confidence"].max() < 0.55


def test_a_row_that_strays_to_a_neighbour_still_gets_its_own_partner():
    x = chain()
    y = x + np.random.default_rng(0).normal(0, 0.1, x.shape)
    y[-1] = x[-1] + 1.2 * (x[-1] - x[-2])
    assert np.linalg.norm(y - x[-1], axis=1).argmin() != len(x) - 1
    np.testing.assert_array_equal(coupled(x, y).sides[0].match, np.arange(len(x)))


def test_a_smoothly_deformed_copy_is_matched_row_for_row():
    x = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    y = x + 0.12 * np.sin(2 * x)
    assert np.mean(np.linalg.norm(y - x[:, None], axis=2).argmin(axis=1) == np.arange(200)) < 0.5
    assert np.mean(coupled(x, y).sides[0].match == np.arange(200)) > 0.95


@pytest.mark.parametrize("rows", [(600, 600), (1500, 150), (200, 1500)])
def test_in_many_dimensions_a_type_that_the_other_side_lacks_loses_its_support(rows):
    rng = np.random.default_rng(0)
    types = 1.1 * rng.normal(size=(4, 40))
    kinds = rng.integers(4, size=rows[0] + 300), rng.integers(3, size=rows[1])
    x, y = (types[kind] * 0.8 + rng.normal(size=(len(kind), 40)) for kind in kinds)
    solution = solve(x[300:], y, shared_features=True)
    asked = match(solution.model, "source", "target", 1, x[:300]).support
    held = np.append(asked, solution.arrays["source.support"]) >= 0.5
    for part in (slice(300), slice(300, None)):
        absent = kinds[0][part] == 3
        assert held[part][absent].mean() < (0.2 if rows[0] > 500 else 0.4)
        assert held[part][~absent].mean() > 0.95


def test_a_type_that_is_rare_on_the_other_side_keeps_its_support():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 2000, 30))
    x[:1000, 0] += 8
    y[:30, 0] += 8
    assert np.mean(coupled(x, y).sides[0].support >= 0.5) > 0.95


@pytest.mark.parametrize("rows", [(3, 3), (3, 40), (40, 4)])
def test_a_few_rows_get_probabilities(rows):
    x, y = (np.random.default_rng(count).normal(size=(count, 2)) for count in rows)
    for side in coupled(x, y).sides:
        assert ((side.confidence >= 0) & (side.confidence <= 1)).all()
