import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from cospace_core.numerics.parallel import use_cores
from cospace_core.transport.coupler import Coupler
from cospace_core.transport.dense import sinkhorn
from cospace_core.transport.problem import Marginals
from cospace_core.transport.rough import RoughSinkhorn
from cospace_core.transport.sparse import likely_pairs, pair_costs, sparse_sinkhorn


def problem(m, n, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(m, columns)), rng.normal(size=(n, columns)) + 0.5
    return x, y, rng.dirichlet(np.full(m, 5)), rng.dirichlet(np.full(n, 5))


def by_pot(x, y, a, b, epsilon):
    return ot.sinkhorn(a, b, ot.dist(x, y), epsilon, "sinkhorn_log", 20_000, 1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 8), st.floats(0.3, 10))
def test_the_plan_is_pots(m, n, columns, epsilon):
    x, y, a, b = problem(m, n, columns)
    plan = sinkhorn(x, y, Marginals(a, b), epsilon, tol=1e-5)
    assert np.abs(plan.mass - by_pot(x, y, a, b, epsilon)).sum() < 2e-4


@pytest.mark.parametrize(("size", "offset"), [(100, 0), (1e-6, 0), (1, 1e6)])
def test_units_and_offset_do_not_matter(size, offset):
    x, y, a, b = problem(20, 25)
    plan = sinkhorn(x * size + offset, y * size + offset, Marginals(a, b), 0.5 * size**2, tol=1e-5)
    assert np.abs(plan.mass - by_pot(x, y, a, b, 0.5)).sum() < 2e-4


def test_a_small_epsilon_nears_exact_transport():
    x, y, a, b = problem(60, 50)
    plan, costs = Coupler(Marginals(a, b)).plan(x, y, 2e-3, 1e-3, 3000), ot.dist(x, y)
    assert plan.error <= 1e-3
    assert np.vdot(plan.mass, costs) == pytest.approx(ot.emd2(a, b, costs), rel=0.01)


def test_the_reported_error_is_the_real_one():
    x, y, a, b = problem(60, 50)
    plan = sinkhorn(x, y, Marginals(a, b), 0.05, iterations=3)
    assert plan.error > 0.01
    assert plan.error == pytest.approx(np.abs(plan.mass.sum(axis=0) - b).sum(), rel=1e-3)
    np.testing.assert_allclose(plan.mass.sum(axis=1), a, rtol=1e-4)


def test_a_warm_start_has_nothing_left_to_do():
    x, y, a, b = problem(60, 50)
    cold = sinkhorn(x, y, Marginals(a, b), 0.1, tol=1e-4)
    assert cold.iterations > 10
    assert sinkhorn(x, y, Marginals(a, b), 0.1, cold.potential).iterations == 1


@pytest.mark.parametrize("shares", [(0.7, 1.0), (1.0, 0.6), (0.7, 0.8)])
def test_partial_transport_nears_pots(shares):
    x, y, a, b = problem(40, 30)
    marginals, costs = Marginals(a, b, shares), ot.dist(x, y)
    plan = Coupler(marginals).plan(x, y, 3e-3, 2e-4, 5000)
    exact = ot.partial.partial_wasserstein(*marginals.limits, costs, m=1 - 1e-9)
    assert plan.mass.sum() == pytest.approx(1, abs=2e-3)
    assert np.vdot(plan.mass, costs) == pytest.approx(np.vdot(exact, costs), rel=0.02)


@pytest.mark.parametrize("shares", [(1.0, 1.0), (0.7, 0.8)])
def test_sparse_and_rough_plans_agree_with_the_dense_one(shares):
    x, y, a, b = problem(30, 20)
    marginals = Marginals(a, b, shares)
    expected = sinkhorn(x, y, marginals, 1.0, tol=1e-5).mass
    costs = pair_costs(x, y, csr_array(np.ones((30, 20))))
    sparse = sparse_sinkhorn(costs, marginals, 1.0, tol=1e-5).mass.toarray()
    rough = RoughSinkhorn(2, marginals).plans(np.stack([-x, x]), y, 1.0, 300)[1]
    assert np.abs(sparse - expected).sum() < 1e-3
    assert np.abs(rough - expected).sum() < 1e-3


@pytest.mark.parametrize(("m", "n"), [(300, 300), (20, 900), (900, 20)])
def test_likely_pairs_leave_nobody_out(m, n):
    x, y, _, _ = problem(m, n, 10)
    pairs = likely_pairs(x, 3 * y, 5)
    assert pairs.sum(axis=0).min() >= 1
    assert pairs.sum(axis=1).min() >= 1


def test_the_number_of_cores_does_not_change_the_plan():
    x, y, a, b = problem(2000, 1500)
    alone = sinkhorn(x, y, Marginals(a, b), 0.5).mass
    with use_cores(lambda: 3):
        np.testing.assert_array_equal(sinkhorn(x, y, Marginals(a, b), 0.5).mass, alone)
