"""Canonical correlation analysis of two views, from their covariance blocks (Hotelling 1936)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cospace_core.numerics.arrays import Array
from cospace_core.numerics.eigen import top_eigenvectors


class CanonicalAxes(NamedTuple):
    """Weights `x` (p, k) and `y` (q, k), and `correlations` (k,), strongest first."""

    x: Array
    y: Array
    correlations: Array


def cca(
    xx: Array, yy: Array, xy: Array, count: int | None = None, shrinkage: float = 0.0
) -> CanonicalAxes:
    """Maximise `u' xy v` subject to `u' Rx u = v' Ry v = 1`, axis by axis.

    `xx` (p, p), `yy` (q, q) and `xy` (p, q) are covariances, and Rx and Ry are the first two as
    `whitener` shrinks them. With shrinkage, `correlations` are the maximised values, which may
    pass 1.

    >>> cca(np.eye(2), 4 * np.eye(1), np.array([[0.6], [0.8]])).correlations.round(3).tolist()
    [0.5]
    """
    first, second = whitener(xx, shrinkage), whitener(yy, shrinkage)
    cross = first @ xy @ second.T
    left, right = singular_directions(cross, min(count or len(xx), *xy.shape))
    return CanonicalAxes(first.T @ left, second.T @ right, (left * (cross @ right)).sum(axis=0))


def whitener(own: Array, shrinkage: float) -> Array:
    """T (p, p) with `T R T' = I`, where `R = (1 - shrinkage) own + shrinkage (tr own / p) I`."""
    variances = own.diagonal().clip(0)
    mean = float(variances.mean()) or 1.0
    single = own.dtype == np.float32
    factor: Callable[..., tuple[Array, int]] = lapack.spotrf if single else lapack.dpotrf
    invert: Callable[..., tuple[Array, int]] = lapack.strtri if single else lapack.dtrtri
    # A fold can have fewer rows than axes, or no spread along one, so some ridge may be needed.
    for ridge in np.geomspace(10 * np.finfo(own.dtype).eps, 1, 8):
        diagonal = shrinkage * mean + ridge * (variances + ridge * mean)
        shrunk = (1 - shrinkage) * own + np.diag(diagonal.astype(own.dtype))
        lower, failed = factor(shrunk, lower=True)
        if not failed:
            break
    return np.asarray(invert(lower, lower=True)[0])


def singular_directions(cross: Array, count: int, exact: bool = True) -> list[Array]:
    """The leading left (p, count) and right (q, count) singular vectors of `cross` (p, q)."""
    if cross.shape[0] > cross.shape[1]:
        return singular_directions(cross.T, count, exact)[::-1]
    left = top_eigenvectors(cross @ cross.T, count, exact)
    right, triangle = np.linalg.qr(cross.T @ left)
    return [left, right * np.where(triangle.diagonal() < 0, -1, 1).astype(right.dtype)]
