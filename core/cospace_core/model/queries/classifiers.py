"""Classifiers that score rows of the common space, and the choice among them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cospace_core.numerics.arrays import Array, squared_lengths
from cospace_core.numerics.metrics import without_own
from cospace_core.numerics.neighbors import nearest
from cospace_core.numerics.parallel import blocks, parallel_map

_LANDMARKS = 1000
_RIDGE_ROWS = 10_000
_RIDGE_CLASSES = 200
# Kernel widths, as the exponent at the mean squared distance. Smoothest first.
_SHARPNESSES = (1.0, 4.0, 16.0)
_RIDGE = 0.3
_VOTERS = (10, 1)
_MANY_DIMENSIONS = 12


class Classifier(Protocol):
    @property
    def method(self) -> str: ...

    def scores(self, rows: Array) -> Array:
        """Rows x classes; the highest score is the label."""


@dataclass(frozen=True)
class Votes:
    """The share of the k nearest labelled rows in each class."""

    rows: Array
    codes: Array
    classes: int
    k: int
    method: str = "knn"

    def scores(self, rows: Array, own: Array | None = None) -> Array:
        """`own` is each row's labelled row that must not vote, or -1."""
        k = min(self.k, len(self.rows) - (own is not None))
        found = nearest(rows, self.rows, k + (own is not None)).indices
        found = found if own is None else without_own(found, own)
        # A hair more weight for nearer rows settles ties, whatever the order of the classes.
        weights = 1 + 1e-9 * 0.5 ** np.arange(k)
        shares = np.zeros((len(rows), self.classes))
        np.add.at(shares, (np.arange(len(rows))[:, None], self.codes[found]), weights)
        return np.asarray(shares / weights.sum())


@dataclass(frozen=True)
class KernelRidge:
    """Ridge regression of the classes on Gaussian bumps, which stand at landmark rows."""

    landmarks: Array
    width: float
    weights: Array
    prior: Array
    method: str = "kernel_ridge"

    def scores(self, rows: Array) -> Array:
        def score(block: slice) -> Array:
            return np.asarray(_bumps(rows[block], self.landmarks, self.width) @ self.weights)

        return np.asarray(np.vstack(parallel_map(score, blocks(len(rows), 512))) + self.prior)


def choose_classifier(
    rows: Array, codes: Array, classes: int, tested: Array
) -> tuple[Classifier, Array]:
    """The smoothest classifier that is nearly the best at leave-one-out on the `tested` rows,
    and its scores there. The first rows must be a fair sample of all."""
    voters = [Votes(rows, codes, classes, k) for k in _VOTERS]
    candidates: list[tuple[Classifier, Array]] = [
        *(_ridges(rows, codes, classes, tested) if classes <= _RIDGE_CLASSES else ()),
        *((votes, votes.scores(rows[tested], tested)) for votes in voters),
    ]
    errors = [error_rate(scores, codes[tested]) for _, scores in candidates]
    allowed = tolerable(min(errors), rows.shape[1])
    return next(pair for pair, error in zip(candidates, errors, strict=True) if error <= allowed)


def tolerable(error: float, dimension: int) -> float:
    """The error to accept on the labelled rows for more smoothness. In many dimensions they
    flatter sharp rules, which lose most in a change of view. In few, fine borders are real."""
    slack = min(error, (1 - error) / 6) * min(1, dimension / _MANY_DIMENSIONS)
    return error + max(slack, 0.002)


def error_rate(scores: Array, codes: Array) -> float:
    return float((scores.argmax(axis=1) != codes).mean())


def _ridges(
    rows: Array, codes: Array, classes: int, tested: Array
) -> list[tuple[KernelRidge, Array]]:
    used = np.union1d(np.arange(min(len(rows), _RIDGE_ROWS)), tested)
    landmarks = rows[:_LANDMARKS].astype(np.float64)
    targets = np.eye(classes)[codes[used]]
    prior = targets.mean(axis=0)
    targets -= prior
    # Mild differences in class size are accidents of a collection, and do not carry over.
    prior = np.full(classes, 1 / classes) if prior.max() <= 4 * prior.min() else prior
    own = np.searchsorted(used, tested)
    spread = 2 * float(rows[used].var(axis=0, dtype=np.float64).sum()) or 1.0

    def fit(sharpness: float) -> tuple[KernelRidge, Array]:
        width = spread / sharpness * min(1, rows.shape[1] / _MANY_DIMENSIONS)
        bumps = _bumps(rows[used], landmarks, width)
        gram, moments = bumps.T @ bumps, bumps.T @ targets
        penalty = _bumps(landmarks, landmarks, width) + 1e-9 * gram.max() * np.eye(len(gram))
        solved = np.linalg.solve(gram + _RIDGE * penalty, np.hstack([moments, bumps[own].T]))
        weights = solved[:, :classes].copy()
        leverage = (bumps[own] * solved[:, classes:].T).sum(axis=1, keepdims=True)
        left_out = (bumps[own] @ weights - leverage * targets[own]) / (1 - leverage)
        return KernelRidge(landmarks, width, weights, prior), left_out + prior

    return parallel_map(fit, _SHARPNESSES)


def _bumps(rows: Array, landmarks: Array, width: float) -> Array:
    centre = landmarks.mean(axis=0)
    rows, landmarks = ((part - centre) / np.sqrt(width) for part in (rows, landmarks))
    exponents = (2 * rows) @ landmarks.T
    exponents -= squared_lengths(rows)[:, None]
    exponents -= squared_lengths(landmarks)
    # The floor keeps products of far bumps from turning into slow denormals.
    return np.asarray(np.exp(exponents.clip(-100, 0, out=exponents), out=exponents))
