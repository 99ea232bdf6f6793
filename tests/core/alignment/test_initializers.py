"""Each initialiser on its own, with a planted answer."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cospace_core.alignment import regimes
from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.fit.refine import refine
from cospace_core.alignment.init.evolution import evolution
from cospace_core.alignment.init.principal_axes import beam_search, skewness
from cospace_core.alignment.init.profiles import profiles
from cospace_core.alignment.init.rotations import random_rotations
from cospace_core.alignment.init.third_moments import Stage, ascend
from cospace_core.alignment.moments import third_moments
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.task import prepare
from cospace_core.data.table import Table
from cospace_core.numerics.arrays import unit_rows
from tests.core.alignment.helpers import chain, rotation, space_of


def clustered(rows, axes, rng):
    """Two samples of 60 clusters, on axes of falling spread."""
    centres = rng.normal(size=(60, axes)) / np.arange(3, axes + 3) ** 0.5
    samples = centres[rng.integers(60, size=(2, rows))] + rng.normal(0, 0.1, (2, rows, axes))
    return [unit_rows(sample - centres.mean(axis=0)).astype(np.float32) for sample in samples]


def test_third_moments_are_symmetric_and_count_a_weight_as_copies():
    points = np.random.default_rng(0).exponential(size=(3000, 5)).astype(np.float32)
    counts = 1 + np.arange(3000) % 3
    weighted = third_moments(points, counts / counts.sum())
    copied = third_moments(points.repeat(counts, axis=0), np.full(6000, 1 / 6000))
    np.testing.assert_allclose(weighted, copied, atol=1e-5)
    np.testing.assert_allclose(weighted, weighted.transpose(1, 2, 0), atol=1e-6)
    assert np.linalg.norm(weighted) == pytest.approx(1)


def test_a_rough_guess_climbs_to_the_planted_rotation():
    rng, turn = np.random.default_rng(0), rotation(12).astype(np.float32)
    first = third_moments(clustered(500, 12, rng)[0], np.full(500, 1 / 500))
    second = np.einsum("ijk,ia,jb,kc->abc", first, turn, turn, turn, optimize=True)
    guesses = np.stack([rng.normal(size=(12, 12)), turn + rng.normal(0, 0.1, (12, 12))])
    found = ascend(first, second, guesses, [Stage(12, 30, 2)])
    np.testing.assert_allclose(found.matrices[0], turn, atol=3e-3)
    assert found.fitness[0] == pytest.approx(1, abs=3e-3)


def test_evolution_repairs_a_map_that_is_right_on_its_leading_axes_only():
    rng = np.random.default_rng(0)
    x, y = clustered(3000, 30, rng)
    space = space_of(x, y, regimes.SPHERICAL)
    wrong = np.eye(30)
    wrong[6:, 6:] = rotation(24)
    rows = space.source.sample.rows
    [found] = evolution(space, [space.estimate_from(rows, rows @ wrong)], rng)
    assert found.residuals(*space.place(rows, rows)).mean() < 0.1


@pytest.mark.parametrize("initializer", [skewness, beam_search, random_rotations, profiles])
def test_an_initializer_reaches_the_basin_of_a_shuffled_copy(initializer):
    rng, shape = np.random.default_rng(0), chain(150)
    order = rng.permutation(150)
    space = space_of(shape, (shape @ rotation(3))[order])
    x, y = space.whole.x[order], space.whole.y
    assert min(it.residuals(x, y).mean() for it in initializer(space, [], rng)) < 0.1


def test_the_iteration_runs_from_a_given_map_with_no_search():
    shape, turn = chain(), rotation(3)
    task = prepare(Table(shape), Table((shape @ turn)[::-1]), AlignmentOptions())
    space = space_of(task.source.values, task.target.values)
    rows, askew = space.source.sample.rows, Rotation.from_euler("x", 5, degrees=True).as_matrix()
    fitted = refine(task, space, space.estimate_from(rows, rows @ askew @ turn))
    first, second = CommonSpace(fitted).coordinates
    np.testing.assert_allclose(first, second[::-1], atol=1e-3)
