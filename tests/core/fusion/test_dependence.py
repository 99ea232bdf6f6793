"""Rows that depend on each other, and too few of them."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from cospace_core.data.table import Table
from tests.core.fusion.helpers import planted, solve, view


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def outcome(*views):
    report = solve(*views).report
    return report.quality.verdict, report.held_out


@pytest.mark.parametrize(
    "series",
    [
        lambda rows: gaussian_filter1d(rows, 5, axis=0),
        lambda rows: gaussian_filter1d(rows, 40, axis=0),
        lambda rows: rows.cumsum(axis=0),
        lambda rows: rows + np.linspace(0, 5, len(rows))[:, None],
        lambda rows: rows + 3 * np.sin(np.arange(len(rows)) / 4)[:, None],
    ],
)
def test_unrelated_series_do_not_pass(series):
    assert outcome(series(noise(0, 500, 30)), series(noise(1, 500, 20))) == ("unreliable", "blocks")


def test_related_series_pass():
    first, second = (rows.cumsum(axis=0) for rows in planted(400, noise=0.5))
    assert outcome(first, second) == ("reliable", "blocks")


def test_the_order_may_be_any_views_own():
    first, second = (noise(seed, 300, 10).cumsum(axis=0) for seed in (0, 1))
    order = np.random.default_rng(2).permutation(300)
    views = view(first[order], order.tolist()), view(second, range(300))
    assert outcome(*views) == ("unreliable", "blocks")


def test_rows_sorted_by_class_stay_independent():
    classes = np.repeat(np.arange(4), [50, 120, 60, 70])
    first, second = (2 * noise(k, 4, 8)[classes] + noise(k + 2, 300, 8) for k in (0, 1))
    assert outcome(first, second) == ("reliable", "rows")


@pytest.mark.parametrize(("shared", "verdict"), [(0, "unreliable"), (3, "reliable")])
def test_a_group_is_held_out_whole(shared, verdict):
    donors = np.random.default_rng(0).permutation(400) % 25
    first, second = (
        (noise(k, 25, 30) + shared * noise(9, 25, 2) @ noise(k + 4, 2, 30))[donors]
        + 0.3 * noise(k + 2, 400, 30)
        for k in (0, 1)
    )
    assert outcome(first, second) == ("reliable", "rows")
    assert outcome((Table(first, groups=donors.tolist()), {}), second) == (verdict, "groups")


@pytest.mark.parametrize(
    ("groups", "verdict"), [([0] * 200, "unreliable"), ([0, 1] * 100, "reliable")]
)
def test_two_groups_are_enough_to_test(groups, verdict):
    first, second = planted()
    assert outcome((Table(first, groups=groups), {}), second) == (verdict, "groups")


def test_a_few_objects_in_many_dimensions_are_told_to_bring_more():
    quality = solve(*planted(25, (200, 200), rank=3, noise=2.5)).report.quality
    assert quality.verdict == "ambiguous"
    assert "Bring more" in quality.advice[-1]
