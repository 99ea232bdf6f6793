"""Ridge regressions from one model's vectors to another's, with predictions that are honest.

Pairs come as x (n, p) and y (n, q), each on its side's principal axes. The last `held` pairs are
predicted by a fit to the others. Each of those others is predicted as if it had been left out too,
which ridge regression gives in closed form (Rifkin and Lippert, "Notes on Regularized Least
Squares", 2007). The map that comes back is fitted to all n.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, cholesky, lapack, solve, solve_triangular

from cospace_core.model.maps import Residual
from cospace_core.numerics.arrays import Array, squared_lengths, unit_rows

# The kernel is exp(1.5 (cos - 1)) + 0.3 x.x'. Recall is flat around both, on text and on captions.
_SHARPNESS = 1.5
_LINEAR_PART = 0.3
# Whitening lifts no axis as if it had less than this share of the mean variance.
_LEAST_VARIANCE = 0.1
# A bump this wide is a constant.
_FLAT = 1e9


@dataclass(frozen=True)
class Regression:
    """`y = x @ linear + bumps(x) + offset`, and each pair's `predicted` y (n, q).

    Had pair i been left out too, held-out pair j's prediction would lack
    `influence[j, i] * misses[i]`, where `misses` holds the errors of the left-out predictions.
    """

    linear: Array
    predicted: Array
    influence: Array
    misses: Array
    bumps: Residual | None = None
    offset: Array | float = 0.0

    def last(self, count: int) -> "Regression":
        return replace(self, predicted=self.predicted[-count:])

    def scaled(self, gains: Array, offset: Array | float = 0.0) -> "Regression":
        """With every prediction multiplied by `gains` (q,), and then moved by `offset`."""
        bumps = self.bumps and replace(self.bumps, axes=self.bumps.axes * gains)
        moved = self.predicted * gains + offset
        linear, misses = self.linear * gains, self.misses * gains
        return Regression(
            linear, moved, self.influence, misses, bumps, self.offset * gains + offset
        )

    def correction(self) -> Residual | None:
        """The bumps, and one more that stands for the offset."""
        if (bumps := self.bumps) is None:
            return None
        weights = np.pad(bumps.weights, (0, 1))
        weights[-1, -1] = 1
        centres, widths = np.pad(bumps.centres, ((0, 1), (0, 0))), np.append(bumps.widths, _FLAT)
        axes = np.vstack([bumps.axes, self.offset])
        return Residual(bumps.basis, centres, widths, weights, axes, bumps.unit)


def whitening_gains(variances: Array, power: float) -> Array:
    """Factors that move the axes' variances towards each other, and keep their sum."""
    gains = (variances / variances.mean() + _LEAST_VARIANCE) ** -power
    return np.asarray(gains * np.sqrt(variances.sum() / (variances @ gains**2)), np.float32)


def ridge(x: Array, y: Array, held: int, gains: Array, penalty: float) -> Regression:
    """Minimise `|y - (x * gains) @ W - b|^2 + penalty |W|^2`. The map leaves b out."""
    seen, eye = len(x) - held, penalty * np.eye(len(gains))
    x = (x - x[:seen].mean(axis=0)) * gains
    mean = y[:seen].mean(axis=0)
    gram, moments = x[:seen].T @ x[:seen] + eye, x[:seen].T @ (y[:seen] - mean)
    unmix = solve_triangular(cholesky(gram), np.eye(len(gains))).astype(np.float32)
    whitened = x @ unmix
    predicted = whitened @ (unmix.T @ moments) + mean
    leverage = squared_lengths(whitened[:seen])[:, None] + 1 / seen
    predicted[:seen] = y[:seen] - (y[:seen] - predicted[:seen]) / (1 - leverage).clip(1e-4)
    gram, moments = gram + x[seen:].T @ x[seen:], moments + x[seen:].T @ (y[seen:] - mean)
    weights = solve(gram, moments, assume_a="pos").astype(np.float32)
    influence = whitened[seen:] @ whitened[:seen].T
    return Regression(gains[:, None] * weights, predicted, influence, (y - predicted)[:seen])


def kernel_ridge(
    x: Array, y: Array, held: int, gains: Array, penalty: float, axes: int
) -> Regression:
    """The same with a Gaussian bump on every pair, which reads the leading `axes` of x.

    With the kernel matrix K + penalty I = L L', the leading block of L belongs to the pairs that
    are not held out, so one factorisation serves both fits.
    """
    seen, x = len(x) - held, x * gains
    centres = unit_rows(x[:, :axes])
    lifted = np.column_stack([centres, np.ones(len(x), np.float32)])
    kernel = lifted @ (lifted * np.array([*[_SHARPNESS] * axes, -_SHARPNESS], np.float32)).T
    np.exp(kernel, out=kernel)
    kernel = blas.ssyrk(_LINEAR_PART, x, 1.0, kernel.T, lower=1, overwrite_c=1)
    kernel[np.diag_indices(len(x))] += penalty
    factor = cholesky(kernel, lower=True, overwrite_a=True, check_finite=False)
    later = factor[seen:].copy()
    inverse = lapack.strtri(factor, lower=1, overwrite_c=1)[0]
    whitened = blas.strmm(1.0, inverse, y, lower=1)
    weights = blas.strmm(1.0, inverse, whitened, lower=1, trans_a=1)
    misses = weights[:seen] - inverse[seen:, :seen].T @ whitened[seen:]
    misses /= np.einsum("ij,ij->j", inverse[:seen, :seen], inverse[:seen, :seen])[:, None]
    predicted = np.vstack([y[:seen] - misses, later[:, :seen] @ whitened[:seen]])
    influence = -later[:, seen:] @ inverse[seen:, :seen]
    basis = np.eye(len(gains), axes, dtype=np.float32) * gains[:, None]
    widths, outputs = np.full(len(x), 2 / _SHARPNESS), np.eye(y.shape[1], dtype=np.float32)
    bumps = Residual(basis, centres, widths, np.ascontiguousarray(weights), outputs, unit=True)
    linear = _LINEAR_PART * gains[:, None] * (x.T @ weights)
    return Regression(linear, predicted, influence, misses, bumps)


def of_low_rank(fit: Regression, x: Array, rank: int) -> Regression:
    """Keep the `rank` directions of y in which the fit bends most, and make the rest linear."""
    assert fit.bumps is not None
    gram = (x.T @ x).astype(np.float64)
    gram[np.diag_indices(len(gram))] += 1e-4 * np.trace(gram) / len(gram)
    nearest_linear = solve(gram, x.T @ fit.predicted, assume_a="pos").astype(np.float32)
    bends = fit.predicted - x @ nearest_linear
    # With too few pairs to tell a bend from a line, the fit is small enough as it is.
    if rank >= bends.shape[1] or len(x) < 4 * x.shape[1]:
        return fit
    axes = np.linalg.eigh(bends.T @ bends)[1][:, -rank:]
    linear = nearest_linear + (fit.linear - nearest_linear) @ axes @ axes.T
    bumps = replace(fit.bumps, weights=fit.bumps.weights @ axes, axes=axes.T)
    predicted = fit.predicted - bends + bends @ axes @ axes.T
    return replace(fit, linear=linear, predicted=predicted, bumps=bumps)
