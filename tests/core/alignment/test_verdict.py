import numpy as np
import pytest

from cospace_core.data.table import Table
from tests.core.alignment.helpers import (
    accuracy,
    chain,
    moons,
    rotation,
    solve,
    two_models,
    verdict,
)


def test_a_noisy_copy_is_reliable():
    source = chain()
    target = source @ rotation(3) + np.random.default_rng(0).normal(0, 0.05, source.shape)
    solution = solve(source, target[::-1])
    assert (verdict(solution), solution.report.converged) == ("reliable", True)
    assert solution.arrays["source.confidence"].mean() > 0.9


@pytest.mark.parametrize(
    ("first", "second"), [((200, 3), (200, 3)), ((200, 10), (150, 12)), ((20, 50), (20, 50))]
)
def test_noise_is_unreliable(first, second):
    rng = np.random.default_rng(0)
    quality = solve(rng.normal(size=first), rng.normal(size=second)).report.quality
    assert quality.verdict == "unreliable"
    assert "anchors" in " ".join(quality.advice)


@pytest.mark.parametrize("seed", range(2))
def test_unrelated_clusters_are_unreliable(seed):
    """A linear map can take any nine centres in eight columns to any others, but not twelve."""
    rng = np.random.default_rng(seed)
    sets = [
        3 * rng.normal(size=(12, 8))[rng.integers(12, size=300)] + rng.normal(0, 0.5, (300, 8))
        for _ in "xy"
    ]
    assert verdict(solve(*sets)) == "unreliable"


def test_unrelated_models_are_not_trusted():
    assert (
        verdict(solve(two_models(500)[0], two_models(500, seed=1)[1], effort="fast")) != "reliable"
    )


def symmetric_pairs():
    rng = np.random.default_rng(0)
    cube = np.indices((3, 3, 3)).reshape(3, -1).T.astype(float)
    half = chain(60) + np.array([6, 0, 0])
    dimer = np.vstack([half, half * [-1, -1, 1]])
    yield cube, cube
    yield dimer + rng.normal(0, 0.05, dimer.shape), dimer + rng.normal(0, 0.05, dimer.shape)
    yield moons(rng), moons(rng)


@pytest.mark.parametrize(("source", "target"), list(symmetric_pairs()))
def test_a_symmetric_shape_is_ambiguous(source, target):
    quality = solve(source, target[::-1] @ rotation(source.shape[1])).report.quality
    assert quality.verdict == "ambiguous"
    assert quality.rivals[0].answer_target_row != quality.rivals[0].rival_target_row


@pytest.mark.parametrize("seed", range(3))
def test_the_anchor_that_the_verdict_asks_for_settles_it(seed):
    rng = np.random.default_rng(seed)
    source, turn = moons(rng), rotation(2, seed)
    target = rng.permutation(moons(rng)) @ turn.T
    row = solve(source, target, effort="fast").report.quality.rivals[0].source_row
    partner = np.linalg.norm(target - source[row] @ turn.T, axis=1).argmin()
    solution = solve(source, target, [[row, partner]])
    assert verdict(solution) == "reliable"
    np.testing.assert_allclose(solution.report.superposition.rotation, turn, atol=0.05)


def test_a_collapse_of_the_printed_method_is_reported():
    source, target = two_models(400)
    quality = solve(source, target[::-1], whitening=0, dimension=2).report.quality
    assert quality.verdict == "unreliable"
    assert "collapsed" in quality.reasons[0]


def test_a_loop_that_hits_its_limit_says_so():
    report = solve(chain(), chain()[::-1], max_iter=1).report
    assert not report.converged
    assert "three-block iteration did not converge" in report.quality.reasons[-1]
    assert "max_iter" in report.quality.advice[0]


@pytest.mark.parametrize("value", [30, -999])
def test_a_shared_outlier_does_not_make_sets_related(value):
    sets = np.random.default_rng(0).normal(size=(2, 100, 3))
    sets[:, 0] = value
    assert verdict(solve(*sets)) == "unreliable"


def test_shared_zero_rows_do_not_make_sets_related():
    sets = np.random.default_rng(0).normal(size=(2, 200, 3))
    sets[:, 20:] = 0
    assert verdict(solve(*sets)) == "unreliable"


def test_anchors_counted_from_one_leave_no_reliable():
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ellipse = np.column_stack([2 * np.cos(angles), np.sin(angles)])
    order = np.random.default_rng(0).permutation(60)
    anchors = [[order[row] + 1, row + 1] for row in (3, 20, 41)]
    quality = solve(ellipse, (ellipse @ rotation(2))[order], anchors).report.quality
    assert quality.verdict != "reliable"
    assert "count from 0" in " ".join(quality.advice)


def test_advice_names_rows_by_id_and_only_options_that_were_set():
    cube = np.indices((3, 3, 3)).reshape(3, -1).T * [1.0, 2, 3]
    quality = solve(Table(cube, [f"p{row}" for row in range(27)]), cube[::-1]).report.quality
    assert f"'{quality.rivals[0].source_id}'" in quality.advice[0]
    source, target = two_models(400)
    advice = solve(source, target[::-1], whitening=0, dimension=2).report.quality.advice
    assert "Leave whitening unset." in advice


def test_near_copies_do_not_hide_a_fit():
    rng = np.random.default_rng(0)
    source, target = (
        side.repeat(6, axis=0) + rng.normal(0, 0.01, (6 * len(side), side.shape[1]))
        for side in two_models(300)
    )
    assert verdict(solve(source, rng.permutation(target))) == "reliable"


def measurements(rng, rows):
    """Five skewed columns that depend on each other, each of variance near 1."""
    mixing = np.random.default_rng(7).normal(size=(5, 5)) + np.eye(5)
    table = rng.gamma([1, 2, 3, 5, 8], size=(rows, 5)) ** 1.5 @ mixing
    return table / table.std(axis=0)


def test_one_column_in_large_units_does_not_hide_the_others():
    rng = np.random.default_rng(0)
    units = np.array([[1000, 1, 1, 1, 1], [300, 0.1, 5, 1, 2]])
    source, target, fresh = np.split(measurements(rng, 1800), [800, 1600])
    solution = solve(source * units[0], (target * units[1])[:, ::-1])
    assert solution.report.settings.normalize == "standard"
    assert accuracy(solution, fresh * units[0], (fresh * units[1])[:, ::-1]) > 0.5


def test_samples_along_one_direction_are_not_trusted():
    source, target = np.random.default_rng(0).gamma(2, size=(2, 500, 1))
    assert verdict(solve(source, target)) != "reliable"
    assert verdict(solve(source, 3 * source[::-1])) == "reliable"


def test_a_dense_part_that_lies_beside_its_counterpart_is_not_trusted():
    rng = np.random.default_rng(0)
    source = np.vstack([measurements(rng, 400), 1 + 1e-3 * measurements(rng, 300)])
    moved = source + 0.02 * (np.arange(700) >= 400)[:, None]
    assert verdict(solve(source, source[::-1] @ rotation(5))) == "reliable"
    quality = solve(source, moved[::-1] @ rotation(5)).report.quality
    assert quality.verdict == "ambiguous"
    assert "dense part" in quality.reasons[0]


def test_a_table_is_found_from_one_half_of_its_rows():
    source = measurements(np.random.default_rng(0), 500)
    kept = source[:, 1] - source[:, 3] > np.median(source[:, 1] - source[:, 3])
    solution = solve(source[kept], source @ rotation(5))
    assert verdict(solution) == "reliable"
    np.testing.assert_array_equal(solution.arrays["source.match"], np.flatnonzero(kept))
