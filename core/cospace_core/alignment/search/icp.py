"""Robust iterative closest points (Besl and McKay, PAMI 1992), which snaps like items together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cospace_core.alignment.alternate import alternate
from cospace_core.alignment.problem import Estimate, Problem
from cospace_core.alignment.procrustes import MOMENTUM, fit_to_pairs
from cospace_core.alignment.search.scorer import TIGHT, Scorer
from cospace_core.alignment.spacing import distances_to
from cospace_core.numerics.arrays import Array, thinned

_ROUNDS, _PATIENCE = 40, 3
# Against a large set a round takes fewer rows, to stay within this many multiplications.
_PRODUCTS, _FEWEST_ROWS = 10**8, 250
# A map that has lost this much of its size is shrinking into one dense spot.
_SHRUNK = 0.7


def robust_icp(scorer: Scorer, start: Estimate) -> Estimate:
    """For independent samples this would only chase noise, so the map then stays as it was.

    Pairs have Geman-McClure weights, at twice the median distance.
    """
    rows, columns = len(scorer.problem.x), len(scorer.problem.y)
    some = thinned(scorer.probes[0], max(_PRODUCTS // scorer.problem.y.size, _FEWEST_ROWS))
    x, weights = scorer.problem.x[some], scorer.problem.marginals.a[some]
    share = min(scorer.problem.marginals.shares[0], max(columns / rows, 0.5))
    tried: list[tuple[float, Estimate]] = []
    plain = [start]

    def couple(problem: Problem, estimate: Estimate, _: int) -> tuple[Array, Array]:
        found, squares = (it[:, 0] for it in distances_to(estimate.move(x), scorer.targets))
        typical = float(np.quantile(squares, share / 2)) + 1e-30
        tried.append((typical, estimate))
        return found, weights / (1 + squares / (4 * typical)) ** 2

    def fit(problem: Problem, estimate: Estimate, pairs: tuple[Array, Array], _: int) -> Estimate:
        last, now = plain[-1], fit_to_pairs(problem, estimate, x, problem.y[pairs[0]], pairs[1])
        plain.append(now)
        if has_stalled(1):
            return now
        matrix = now.matrix + MOMENTUM * (now.matrix - last.matrix)
        return replace(now, matrix=matrix, shift=now.shift + MOMENTUM * (now.shift - last.shift))

    def has_stalled(rounds: int) -> bool:
        costs = [cost for cost, _ in tried]
        return len(costs) > rounds and min(costs[-rounds:]) >= 0.99 * min(costs[:-rounds])

    def until(path: Sequence[Estimate]) -> bool:
        shrunk = np.linalg.norm(path[-1].matrix) < _SHRUNK * np.linalg.norm(start.matrix)
        return bool(shrunk) or has_stalled(_PATIENCE)

    # Rows that land on rows outrank anchors, which could only pull them off.
    unguided = replace(scorer.problem, anchors=(x[:0], scorer.problem.y[:0]))
    alternate(unguided, start, couple, fit, range(_ROUNDS), until)
    least, best = min(tried, key=lambda it: it[0])
    return best if least < TIGHT * scorer.spacing[1] else start
