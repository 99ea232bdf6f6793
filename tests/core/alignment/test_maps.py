"""Planted answers for each kind of map and data."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.spatial.distance import pdist

from cospace_core.alignment.fit.geometry import dirichlet_energy
from cospace_core.numerics.parallel import use_cores
from tests.core.alignment.helpers import (
    accuracy,
    chain,
    embeddings,
    moons,
    rotation,
    solve,
    two_models,
    verdict,
)


def test_a_similarity_is_recovered_exactly():
    source, turn = chain(), rotation(3)
    solution = solve(source, (2 * source @ turn.T + [5, -7, 9])[::-1])
    found = solution.report.superposition
    np.testing.assert_allclose(found.rotation, turn, atol=1e-5)
    np.testing.assert_allclose(found.translation, [5, -7, 9], atol=1e-4)
    assert (found.factor, solution.report.scale) == pytest.approx((2, 0.5), rel=1e-5)
    assert found.rmsd < 1e-4
    assert not found.mirrored
    np.testing.assert_array_equal(solution.arrays["source.match"], np.arange(120)[::-1])


def test_the_rmsd_is_in_the_targets_units():
    source = chain()
    noise = np.random.default_rng(1).normal(0, 0.1, source.shape)
    found = solve(source, (4 * source @ rotation(3) + noise)[::-1]).report.superposition
    assert found.rmsd == pytest.approx(np.sqrt((noise**2).sum(axis=1).mean()), rel=0.05)


def test_a_rigid_map_never_rescales():
    source = chain()
    solution = solve(source, 1.1 * source[::-1] @ rotation(3), map="rigid")
    assert solution.report.superposition.factor == solution.report.scale == 1
    np.testing.assert_allclose(pdist(embeddings(solution)[0]), pdist(source), rtol=1e-6)


@pytest.mark.parametrize("kind", ["auto", "rigid", "similarity"])
def test_a_mirror_image_is_mirrored_only_where_allowed(kind):
    source = chain()
    mirrored = source[::-1] * [1, 1, -1] @ rotation(3)
    assert solve(source, mirrored, map=kind).report.superposition.mirrored
    proper = solve(source, mirrored, map=kind, allow_reflection=False).report.superposition
    assert np.linalg.det(proper.rotation) == pytest.approx(1)
    assert proper.rmsd > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_rotation_wins_a_tie_with_a_mirror(seed):
    half = chain(30, seed)
    for shape in (np.vstack([half, half * [1, 1, -1]]), half * [1, 1, 0]):
        found = solve(shape, (shape @ rotation(3, seed))[::-1]).report.superposition
        assert not found.mirrored
        assert found.rmsd < 1e-3


@pytest.mark.parametrize("dimension", [1, 2])
def test_a_small_dimension_keeps_the_coupling(dimension):
    source = chain()
    solution = solve(source, (source @ rotation(3))[::-1], dimension=dimension)
    assert [rows.shape for rows in embeddings(solution)] == [(120, dimension)] * 2
    np.testing.assert_array_equal(solution.arrays["source.match"], np.arange(120)[::-1])


@pytest.mark.parametrize("seed", range(3))
def test_a_column_of_noise_is_projected_away(seed):
    rng = np.random.default_rng(seed)
    points = moons(rng)
    source, target = np.column_stack([points, rng.normal(size=300)]), points @ rotation(2, seed)
    assert accuracy(solve(source, rng.permutation(target), dimension=2), source, target) > 0.98


def test_a_general_linear_map_between_different_widths():
    rng = np.random.default_rng(0)
    latent = rng.exponential(size=(400, 5))
    source, target = (
        latent @ rng.normal(size=(5, n)) + rng.normal(0, 0.01, (400, n)) for n in (20, 30)
    )
    solution = solve(source, rng.permutation(target))
    assert accuracy(solution, source, target) > 0.98
    assert solution.report.superposition is None


def test_independent_samples_of_two_models():
    source, target = two_models(6000)
    solution = solve(source[:2500], target[2500:5500])
    assert accuracy(solution, source[5500:], target[5500:]) > 0.95
    assert verdict(solution) == "reliable"
    np.testing.assert_allclose(np.linalg.norm(embeddings(solution)[0], axis=1), 1, rtol=1e-4)


def test_wide_sparse_rows():
    rng = np.random.default_rng(0)
    source = random_array((150, 3000), density=0.02, rng=rng).tocsr()
    target = csr_array(source[:, rng.permutation(3000)])
    assert accuracy(solve(source, target[rng.permutation(150)]), source, target) == 1


def test_more_rows_than_a_dense_coupling_holds():
    rng = np.random.default_rng(0)
    source, order = rng.exponential(size=(3000, 3)) * [3, 2, 1], rng.permutation(3000)
    solution = solve(source, (source @ rotation(3))[order])
    assert "coupling.dense" not in solution.arrays
    assert (solution.arrays["target.match"] == order).mean() > 0.99
    assert solution.arrays["coupling.mass"].sum() == pytest.approx(
        solution.report.coupling.kept_mass
    )
    assert solution.report.coupling.kept_mass > 0.99


def test_more_rows_than_the_sample():
    source, target = two_models(21_000, (64, 64))
    solution = solve(source, target[799::-1], [[row, 799 - row] for row in range(200)])
    assert (solution.arrays["target.match"][::-1] == np.arange(800)).mean() > 0.9
    assert len(embeddings(solution)[0]) == 21_000


def test_the_printed_constraint_holds_at_whitening_zero():
    source = chain()
    target = 2 * source @ rotation(3)
    solution = solve(source, target[::-1], whitening=0)
    spreads = [np.sqrt(side.var(axis=0).sum()) for side in (source, target)]
    k = solution.report.scale * spreads[1] / spreads[0]
    first, second = (view.map.projection for view in solution.model.views.values())
    joined = np.vstack([first * spreads[0], second * spreads[1] / k])
    np.testing.assert_allclose(joined.T @ joined, np.eye(3), atol=1e-6)
    assert accuracy(solution, source, target) == 1


def test_the_geometry_term_prefers_smooth_directions():
    rng = np.random.default_rng(0)
    sets = [np.column_stack([moons(rng), rng.normal(0, 0.15, (300, 2))]) for _ in range(2)]

    def relative_roughness(beta):
        projection = solve(*sets, beta=beta, effort="fast").model.views["source"].map.projection
        spread = np.trace(projection.T @ np.cov(sets[0].T) @ projection)
        return np.trace(projection.T @ dirichlet_energy(sets[0]) @ projection) / spread

    assert relative_roughness(30.0) < 0.95 * relative_roughness(1e-6)


def test_the_same_request_gives_the_same_answer_on_any_number_of_cores():
    source, target = two_models(700)
    first = solve(source, target[::-1])
    with use_cores(lambda: 3):
        second = solve(source, target[::-1])
    assert first.report == second.report
    np.testing.assert_array_equal(embeddings(first)[0], embeddings(second)[0])


def test_one_far_row_does_not_hide_the_others():
    source = np.vstack([chain(), [1e6, 1e6, 1e6]])
    solution = solve(source, (source @ rotation(3))[::-1])
    np.testing.assert_array_equal(solution.arrays["source.match"], np.arange(121)[::-1])


def test_a_needle_keeps_its_thin_axes():
    source = np.random.default_rng(0).normal(size=(100, 3)) * [1000, 1, 1]
    report = solve(source, (source @ rotation(3))[::-1], map="rigid").report
    assert report.dimension == 3
    assert report.superposition.rmsd < 0.01


def test_a_linear_map_mirrors_only_where_allowed():
    solution = solve(
        chain(), chain()[::-1] * [1, 1, -1], map="linear", allow_reflection=False, dimension=3
    )
    first, second = (np.linalg.det(view.map.projection) for view in solution.model.views.values())
    assert first * second > 0
