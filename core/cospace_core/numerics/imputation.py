"""Fills missing values from the rest of their row, by probabilistic PCA (Tipping and Bishop)."""

from dataclasses import dataclass

import numpy as np

from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.parallel import blocks
from cospace_core.numerics.pca import pca

# Filling a row costs the square of this for each column.
_MOST_FACTORS = 16
# Of a column's variance. Filled values lie on the factors exactly, and would drive it to 0.
_LEAST_NOISE = 0.01
_ROUNDS = 6
_FITTED_ROWS = 5000


@dataclass(frozen=True)
class Imputer:
    """Rows are taken as Gaussian, with `mean` (d,) and covariance `L L' + diag(noise)`, where L is
    `loadings` (d, r)."""

    mean: Array
    loadings: Array
    noise: Array

    def fill(self, rows: Array) -> Array:
        """`rows` (n, d), each NaN replaced by its expected value given the rest of its row."""
        gaps = np.isnan(rows)
        if not (incomplete := np.flatnonzero(gaps.any(axis=1))).size:
            return rows
        filled, rank = rows.copy(), self.loadings.shape[1]
        scaled = self.loadings / self.noise[:, None]
        outer = np.einsum("dr,ds->drs", scaled, self.loadings).reshape(len(scaled), -1)
        for block in blocks(len(incomplete), 512):
            chosen = incomplete[block]
            seen = ~gaps[chosen]
            precision = np.eye(rank) + (seen @ outer).reshape(len(chosen), rank, rank)
            evidence = np.where(seen, rows[chosen] - self.mean, 0) @ scaled
            factors = np.linalg.solve(precision, evidence[..., None])[..., 0]
            filled[chosen] = np.where(seen, rows[chosen], self.mean + factors @ self.loadings.T)
        return filled


def fit_imputer(rows: Array) -> Imputer:
    """Alternate between filling `rows` (n, d) and a PCA of their standardised columns.

    >>> rows = np.outer(np.arange(20.0), [1, 2])
    >>> rows[3, 1] = np.nan
    >>> round(float(fit_imputer(rows).fill(rows)[3, 1]))
    6
    """
    sample = thinned(rows, _FITTED_ROWS).astype(np.float64)
    observed = np.ma.masked_invalid(sample)
    spreads = observed.std(axis=0).filled(0)
    spreads[spreads == 0] = 1
    count, width = sample.shape
    rank = max(min(_MOST_FACTORS, width - 1, count // 5), 1)
    imputer = Imputer(observed.mean(axis=0).filled(0), np.zeros((width, 1)), spreads**2)
    for _ in range(_ROUNDS if width > 1 and count > 1 else 0):
        standard = imputer.fill(sample) / spreads
        axes = pca(standard, rank, np.float64, exact=False)
        variances = axes.eigenvalues / count
        if not len(variances):
            break
        rest = (standard.var(axis=0).sum() - variances.sum()) / (width - len(variances))
        noise = max(rest, _LEAST_NOISE)
        loadings = axes.basis * np.sqrt((variances - noise).clip(0))
        imputer = Imputer(axes.mean * spreads, loadings * spreads[:, None], noise * spreads**2)
    return imputer
