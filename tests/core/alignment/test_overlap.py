"""Rows without a counterpart, declared or not."""

import numpy as np
import pytest

from tests.core.alignment.helpers import accuracy, chain, embeddings, rotation, solve, verdict


@pytest.mark.parametrize("seed", range(3))
def test_a_part_finds_its_place_in_the_whole(seed):
    source = chain(100, seed)
    target = 2 * source[30:] @ rotation(3, seed)
    solution = solve(source, target[::-1], overlap=(0.7, 1.0))
    np.testing.assert_array_equal(solution.arrays["source.match"], [-1] * 30 + [*range(69, -1, -1)])
    assert solution.report.scale == pytest.approx(0.5, rel=1e-3)
    assert solution.arrays["coupling.dense"].sum(axis=1).max() <= 1.001 / 70


def test_outliers_on_both_sides_do_not_bend_the_map():
    rng, shape = np.random.default_rng(0), chain(90)
    source, target = (
        np.vstack([shape, shape.mean(axis=0) + rng.normal(0, 8, (10, 3))]) for _ in "xy"
    )
    target = target @ rotation(3)
    solution = solve(source, rng.permutation(target), overlap=0.9)
    assert accuracy(solution, source[:90], target[:90]) == 1
    assert (solution.arrays["source.match"][90:] == -1).all()


@pytest.mark.parametrize("cut", [1, 10, 30])
def test_an_undeclared_cut_bends_neither_map_nor_matches(cut):
    source = chain(100)
    solution = solve(source, 2 * source[cut:][::-1] @ rotation(3))
    expected = [-1] * cut + [*range(99 - cut, -1, -1)]
    np.testing.assert_array_equal(solution.arrays["source.match"], expected)
    report = solution.report
    assert (verdict(solution), report.scale) == ("reliable", pytest.approx(0.5, rel=1e-3))
    assert report.superposition.rmsd < 0.01
    assert report.settings.overlap == pytest.approx((1 - cut / 100, 1))
    assert "Set overlap" in report.notes[0]
    # The coupling is still the one that was asked for.
    np.testing.assert_allclose(solution.arrays["coupling.dense"].sum(axis=1), 0.01, rtol=1e-3)


def test_undeclared_cuts_at_both_ends_do_not_bend_the_map():
    shape = chain(150)
    source, target = shape[:135], shape[15:] @ rotation(3)
    assert accuracy(solve(source, target[::-1]), source[15:], target[:120]) == 1


def test_repeated_rows_are_not_taken_for_a_missing_part():
    source = chain(60)
    solution = solve(source, np.vstack([source, source[::2]])[::-1] @ rotation(3))
    assert solution.report.settings.overlap == (1, 1)
    assert (solution.arrays["target.match"] >= 0).all()


def test_a_cluster_that_one_loose_sample_lacks_is_left_out():
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(4), [150, 110, 80, 50])
    centres = 2 * np.eye(4, 8)
    source = centres[kinds] + rng.normal(0, 0.4, (390, 8))
    kept = kinds != 2
    target = (centres[kinds] + rng.normal(0, 0.25, (390, 8)))[kept] @ rotation(8)
    solution = solve(source, target[::-1], overlap=(float(kept.mean()), 1.0))
    first, second = embeddings(solution)
    assert (kinds[kept][::-1][(first[kept] @ second.T).argmax(axis=1)] == kinds[kept]).mean() > 0.9
    assert (solution.arrays["source.match"][~kept] == -1).mean() > 0.9
    assert solution.arrays["coupling.dense"].sum(axis=1).max() <= 1.001 / kept.sum()
