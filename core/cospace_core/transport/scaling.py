"""Sinkhorn's fixed point, accelerated, for any way of storing the kernel."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cospace_core.numerics.arrays import Array

_MEMORY = 8
# Scalings beyond exp(±this) move into the kernel, which keeps them within float32.
_ABSORB_AT = 18.0
_LARGEST_LEAP = 6.0


class Gibbs(Protocol):
    """The kernel exp((potential[j] - cost[i, j]) / epsilon), with each row at any scale."""

    def rebuild(self, log_v: Array) -> Array:
        """Fold `log_v` into the kernel, and return the log of what each row was divided by."""

    def iterate(self, v: Array) -> tuple[Array, Array]:
        """The u that gives the rows their masses, and K'u."""


@dataclass(frozen=True)
class Scaling:
    """The plan is diag(u) K diag(v). The logs include what has been folded into K."""

    u: Array
    v: Array
    log_u: Array
    log_v: Array
    error: float
    iterations: int


class _Anderson:
    """Extrapolates a fixed-point iteration from its last few steps."""

    def __init__(self, weights: Array) -> None:
        self._roots = np.sqrt(weights)
        self._residuals = np.empty((_MEMORY, len(weights)))
        self._images = np.empty((_MEMORY, len(weights)))
        self._steps = 0
        self._previous: tuple[Array, Array] | None = None

    def forget(self) -> None:
        self._steps, self._previous = 0, None

    def next_point(self, point: Array, step: Array) -> Array:
        residual, image = step * self._roots, point + step
        previous, self._previous = self._previous, (residual, image)
        if previous is None:
            return np.asarray(image)
        slot = self._steps % _MEMORY
        self._residuals[slot], self._images[slot] = residual - previous[0], image - previous[1]
        self._steps += 1
        residuals = self._residuals[: self._steps]
        gram = residuals @ residuals.T
        gram.flat[:: len(gram) + 1] += 1e-7 * gram.trace() + 1e-300
        leap = np.linalg.solve(gram, residuals @ residual) @ self._images[: self._steps]
        return np.asarray(image - leap * (_LARGEST_LEAP / max(np.abs(leap).max(), _LARGEST_LEAP)))


def scale(gibbs: Gibbs, a: Array, b: Array, log_v: Array, tol: float, iterations: int) -> Scaling:
    """Scale the kernel until its columns miss b by at most `tol` of the mass, in L1.

    Rows always carry a exactly. An extrapolated step that lowers the dual objective is undone,
    so acceleration cannot diverge.
    """
    total = b.sum()
    anderson = _Anderson(b)
    folded, row_logs = log_v, gibbs.rebuild(log_v)
    best_dual, fallback = -np.inf, None
    for count in range(1, iterations + 1):
        if np.abs(log_v - folded).max() > _ABSORB_AT:
            folded, row_logs = log_v, gibbs.rebuild(log_v)
        v = np.exp(log_v - folded)
        u, totals = gibbs.iterate(v)
        carried = np.maximum(v * totals, 1e-300)
        error = float(np.abs(carried - b).sum() / total)
        if error <= tol or count == iterations:
            break
        dual = (b @ log_v + a @ (np.log(u) - row_logs)) / total
        if fallback is not None and dual < best_dual - 1e-5:
            anderson.forget()
            log_v, fallback = fallback, None
            continue
        step = np.log(b / carried)
        # The last iteration is a plain one, so that the answer is never a rejected leap.
        best_dual, fallback = dual, log_v + step
        log_v = fallback if count == iterations - 1 else anderson.next_point(log_v, step)
    return Scaling(u, v, np.log(u) - row_logs, log_v, error, count)
