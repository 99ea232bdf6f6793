"""The first block of the iteration: the coupling from which the next map learns."""

import numpy as np

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.spacing import distances_to, mean_cost, natural_blur, probes
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.transport.coupler import Coupler
from cospace_core.transport.sparse import pruned

_PARTNERED_SHARE = 0.06
# A fit on a few dozen axes can pull about this many mere neighbours together.
_PAIRS_BY_OVERFITTING = 150
_MUTUAL_BLUR = 0.7


def have_partners(x: Array, y: Array) -> bool:
    """Whether many rows have a counterpart of their own, far nearer than their tenth neighbour.

    Two vocabularies have; two samples of different sentences have only neighbours.
    """
    distances = np.sort(distances_to(probes(x), y, 10)[1])
    needed = _PARTNERED_SHARE + _PAIRS_BY_OVERFITTING / min(len(x), len(y))
    return bool((distances[:, 0] < distances[:, -1] / 2).mean() >= min(needed, 0.6))


def blur_for(x: Array, y: Array, options: AlignmentOptions) -> float:
    return natural_blur(x, y) if options.epsilon is None else options.epsilon * mean_cost(x, y)


def teaching_plan(coupler: Coupler, x: Array, y: Array, blur: float, mutual: bool) -> Matrix:
    """With `mutual`, pairs that choose each other; else entropic transport, loosely converged."""
    if mutual:
        return coupler.mutual_plan(x, y, _MUTUAL_BLUR * blur)
    plan = coupler.plan(x, y, blur, tol=5e-3, sweeps=30 if coupler.dense else 10).mass
    return plan if isinstance(plan, np.ndarray) else pruned(plan)
