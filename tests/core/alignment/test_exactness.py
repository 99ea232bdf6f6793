"""An exact copy is matched exactly, however unevenly its rows are spread."""

import numpy as np
import pytest

from tests.core.alignment.helpers import rotation, solve


def far_clusters(rng, rows, axes):
    points = rng.uniform(0, 1000, (rows, axes))
    points[: 2 * rows // 5, 0] += 4e6
    return points


def one_wild_value(rng, rows, axes):
    points = rng.gamma(2, size=(rows, axes)) * np.arange(1, axes + 1)
    points[5, 0] = 999_999
    return points


def skewed(rng, rows, axes):
    return rng.gamma(2, size=(rows, axes))


@pytest.mark.parametrize(
    ("draw", "rows", "axes"),
    [
        (far_clusters, 300, 2),
        (far_clusters, 2500, 3),
        (one_wild_value, 300, 3),
        (one_wild_value, 300, 12),
        (skewed, 300, 1),
        (skewed, 2500, 1),
    ],
)
def test_matches_support_coupling_and_rmsd_are_exact(draw, rows, axes):
    rng = np.random.default_rng(0)
    source, order = draw(rng, rows, axes), rng.permutation(rows)
    turned = source @ rotation(axes) if axes > 1 else source
    solution = solve(source, turned[order] + 1e3)
    arrays, partners = solution.arrays, np.argsort(order)
    np.testing.assert_array_equal(arrays["source.match"], partners)
    np.testing.assert_array_equal(arrays["target.match"], order)
    assert arrays["source.support"].min() > 0.99
    assert arrays["source.confidence"].mean() > 0.95
    right = partners[arrays["coupling.rows"]] == arrays["coupling.columns"]
    assert arrays["coupling.mass"][right].sum() > 0.98
    assert solution.report.superposition.rmsd < 1e-3
