"""Awkward input gives the right answer, or an error that names the cause."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from cospace_core.data.table import Table
from cospace_core.errors import InputError
from tests.core.alignment.helpers import accuracy, chain, embeddings, rotation, solve, verdict

POINTS = np.random.default_rng(0).normal(size=(20, 3))
TURNED = (POINTS @ rotation(3))[::-1]


@pytest.mark.parametrize(
    "change", [lambda x: x * 100, lambda x: x * 1e-6, lambda x: (x + 10_000).astype(np.float32)]
)
def test_units_and_offset_do_not_matter(change):
    plain, changed = solve(POINTS, TURNED), solve(change(POINTS), change(TURNED))
    np.testing.assert_allclose(changed.arrays["coupling.dense"], np.eye(20)[::-1] / 20, atol=1e-4)
    np.testing.assert_allclose(embeddings(changed)[0], embeddings(plain)[0], atol=2e-3)


@pytest.mark.parametrize("weights", [np.full(5, 0.2, np.float32), np.full(5, 0.4), np.arange(5.0)])
def test_weights_are_renormalised(weights):
    solution = solve(Table(POINTS[:5], weights=weights), TURNED)
    coupling = solution.arrays["coupling.dense"]
    np.testing.assert_allclose(coupling.sum(axis=1), weights / weights.sum(), atol=1e-6)
    np.testing.assert_allclose(coupling.sum(axis=0), 1 / 20, atol=1e-6)


def test_rows_without_weight_are_embedded_but_do_not_count():
    source = np.vstack([POINTS, [500, 0, 0]])
    solution = solve(Table(source, weights=np.append(np.ones(20), 0)), TURNED)
    assert accuracy(solution, POINTS, TURNED[::-1]) == 1
    assert solution.report.scale == pytest.approx(1)
    assert np.linalg.norm(embeddings(solution)[0][-1]) > 100
    assert solution.arrays["source.match"][-1] == -1


@pytest.mark.parametrize("normalize", ["auto", "unit", "standard"])
def test_a_set_meets_itself_by_the_identity(normalize):
    rows = np.column_stack([np.vstack([POINTS, POINTS[:5], np.zeros(3)]), np.zeros(26)])
    first, second = embeddings(solve(rows, rows, normalize=normalize))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_a_symmetric_set_meets_itself_by_the_identity_too():
    cube = np.indices((2, 2, 2)).reshape(3, -1).T.astype(float)
    np.testing.assert_array_equal(solve(cube, cube).arrays["source.match"], np.arange(8))


@pytest.mark.parametrize(("shape", "rank"), [((10, 50), 9), ((30, 1), 1)])
def test_the_dimension_is_capped_at_the_rank(shape, rank):
    source = np.random.default_rng(0).exponential(size=shape)
    solution = solve(source, -3 * source[::-1], dimension=40)
    assert solution.report.dimension == rank
    assert f"capped at {rank}" in solution.report.notes[0]
    assert accuracy(solution, source, -3 * source) == 1


def test_flat_sets_in_spaces_of_different_width():
    bases = [np.linalg.qr(np.random.default_rng(n).normal(size=(n, 3)))[0].T for n in (12, 16)]
    source, target = ((chain() @ basis).astype(np.float32) for basis in bases)
    solution = solve(source, target[::-1])
    assert (solution.report.dimension, accuracy(solution, source, target)) == (3, 1)


def with_value(value):
    rows = POINTS.copy()
    rows[7, 2] = value
    return rows


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (with_value(np.nan), {}, "nan at row 7, column 2"),
        (with_value(np.inf), {}, "inf at row 7, column 2"),
        (with_value(1e300), {}, "stand-in for missing values"),
        (POINTS[:1], {}, "no spread"),
        (np.ones((9, 3)), {}, "no spread"),
        (np.outer([1.0, 2, 3], [1, 1, 1]), {"normalize": "unit"}, "point the same way"),
        (Table(POINTS, weights=np.ones(19)), {}, "20 rows but 19 weights"),
        (Table(POINTS, labels=["a"] * 21), {}, "20 rows but 21 labels"),
        (Table(POINTS, weights=-np.ones(20)), {}, "not negative"),
        (Table(POINTS, weights=np.zeros(20)), {}, "all 0"),
        (POINTS[:, :2], {"shared_features": True}, "source has 2 and target has 3"),
        (POINTS, {"map": "rigid", "normalize": "standard"}, "stretches"),
        (POINTS * 1e6, {"map": "rigid"}, "same units"),
        (POINTS, {"anchors": [[0, 20]]}, "numbered 0 to 19"),
        (POINTS, {"anchor_ids": True}, "needs ids"),
    ],
)
def test_refusals_name_the_cause(source, options, message):
    with pytest.raises(InputError, match=message):
        solve(source, TURNED, **options)


@st.composite
def awkward_sets(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    rows = rng.normal(
        size=(draw(st.sampled_from([2, 3, 6, 40])), draw(st.sampled_from([1, 2, 5, 30])))
    )
    changes = [rows, np.sign(rows), rows[np.arange(len(rows)) % 2], np.exp(3 * rows), rows * 1e20]
    return draw(st.sampled_from(changes)).astype(draw(st.sampled_from([np.float32, np.float64])))


OPTIONS = {
    "dimension": st.integers(1, 40),
    "map": st.sampled_from(["rigid", "similarity", "linear"]),
    "normalize": st.sampled_from(["unit", "standard"]),
    "overlap": st.floats(0.05, 1),
    "beta": st.floats(0, 100),
    "epsilon": st.floats(1e-4, 100),
    "whitening": st.floats(0, 1),
}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(awkward_sets(), awkward_sets(), st.fixed_dictionaries({}, optional=OPTIONS))
def test_any_input_gives_a_whole_result_or_a_refusal(source, target, options):
    try:
        solution = solve(source, target, effort="fast", **options)
    except InputError as error:
        flat = any(len(np.unique(side, axis=0)) < 2 for side in (source, target))
        options_may_clash = "normalize" in options or options.get("map") == "rigid"
        assert (flat and error.code == "no_spread") or options_may_clash, error  # noqa: PT017
        return
    assert solution.arrays["coupling.dense"].sum() == pytest.approx(1)
    assert all(
        np.isfinite(rows).all() for rows in [*embeddings(solution), *solution.arrays.values()]
    )


def test_a_normalization_that_the_solver_tries_by_itself_cannot_refuse_the_input():
    rng = np.random.default_rng(0)
    along_one_ray = np.outer(rng.uniform(1, 2, 60), rng.uniform(1, 2, 6))
    assert verdict(solve(along_one_ray, rng.random((50, 6)))) != "reliable"


def test_sparse_rows_far_from_the_origin_align_as_dense_ones_do():
    source = 50 + chain(60)
    target = source @ rotation(3)
    assert accuracy(solve(csr_array(source), csr_array(target[::-1])), source, target) == 1
