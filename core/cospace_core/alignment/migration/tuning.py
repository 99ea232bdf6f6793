"""Chooses a direction's hyperparameters, and the shape of its predictions, by held-out recall."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from cospace_core.alignment.migration.direction import TUNED_PAIRS, Direction, Hyperparameters
from cospace_core.alignment.migration.regression import Regression, whitening_gains
from cospace_core.alignment.migration.retrieval import Mixed, standard_error
from cospace_core.numerics.arrays import Array

Candidate = TypeVar("Candidate")
# Of predictions: a power of whitening, a gain, and an offset.
Shape = tuple[float, float, float]

# This many held-out pairs are the queries by which candidates are compared.
_TUNED_QUERIES = 500
# The penalties that suit text and captions: the kernel's falls as 1 / pairs.
_LINEAR_PENALTY, _PENALTY_BY_PAIRS, _WITH_PRIOR = 0.6, 250, 4
# A share of hits within this of a half is fair.
_FAIR = 0.03


def choose_settings(problem: Direction, flexible: bool) -> Hyperparameters:
    """One setting at a time, from those that suit most pairs of models."""
    small = tuning_problem(problem)
    fit = small.flexible if flexible else small.linear
    tried: dict[Hyperparameters, Array] = {}

    def recalls(settings: Hyperparameters) -> Array:
        if settings not in tried:
            tried[settings] = small.recalls(fit(settings))
        return tried[settings]

    best = usual_settings(small, flexible, prior=False)
    if problem.prior is not None:
        best = _best([usual_settings(small, flexible, prior=True), best], recalls)
    best = _best([replace(best, penalty=best.penalty * f) for f in (1, 0.25, 4)], recalls)
    return _best([replace(best, whitening=power) for power in (0, 0.1, 0.22)], recalls)


def usual_settings(problem: Direction, flexible: bool, prior: bool) -> Hyperparameters:
    """A map to start from leaves less to learn, and so takes a heavier penalty."""
    penalty = _PENALTY_BY_PAIRS / max(len(problem.sources), 1000) if flexible else _LINEAR_PENALTY
    return Hyperparameters(penalty * (_WITH_PRIOR if prior else 1), prior=prior)


def tuning_problem(problem: Direction) -> Direction:
    return problem.last(TUNED_PAIRS, min(problem.held, _TUNED_QUERIES))


def calibrated(problem: Direction, fit: Regression) -> Regression:
    """Reshape predictions so that an index of them works best, alone and beside native rows.

    A regression shrinks the axes that it predicts poorly, which whitening undoes. Mapped rows are
    also more central than native ones, and take too many hits. Moving them away from the mean
    gives those back, and so does an offset along the axis that queries use least.
    """
    variances = fit.predicted.var(axis=0, dtype=np.float64) + 1e-30
    count = min(len(fit.predicted), 2 * TUNED_PAIRS)
    # Some of the held-out pairs may join the index, since they too were predicted unseen.
    problem = problem.last(count, min(problem.held, _TUNED_QUERIES))
    sample = Regression(fit.linear[:0], fit.predicted[-count:], fit.influence, fit.misses[:0])
    unused = np.zeros(len(variances), np.float32)
    unused[-1] = np.sqrt(variances.sum())
    tried: dict[Shape, tuple[Array, Mixed]] = {}

    def shaped(fit: Regression, power: float, gain: float, offset: float) -> Regression:
        return fit.scaled(gain * whitening_gains(variances, power), offset * unused)

    def outcome(shape: Shape) -> tuple[Array, Mixed]:
        if shape not in tried:
            scores = problem.index_scores(shaped(sample, *shape))
            tried[shape] = problem.retrieval.recalls(scores), problem.retrieval.mixed(scores)
        return tried[shape]

    def merit(shape: Shape) -> float:
        recalls, mixed = outcome(shape)
        unfair = max(abs(mixed.share - 0.5) - _FAIR, 0)
        return float(recalls.mean() + (mixed.recalls.mean() - unfair) / 8)

    def seek_fair(shape: Callable[[float], Shape], low: float, high: float) -> None:
        for _ in range(4):
            share = outcome(shape(middle := (low + high) / 2))[1].share
            if abs(share - 0.5) < _FAIR / 2:
                return
            low, high = (middle, high) if share > 0.5 else (low, middle)

    power = _best([0.15, 0.08, 0.0, 0.22], lambda power: outcome((power, 1, 0))[0])
    seek_fair(lambda gain: (power, gain, 0), 0.4, 1.6)
    if fit.bumps is not None and outcome((power, 1, 0))[1].share > 0.5:
        seek_fair(lambda offset: (power, 1, offset), 0, 0.8)
    return shaped(fit, *max(tried, key=merit))


def _best(candidates: Sequence[Candidate], merits: Callable[[Candidate], Array]) -> Candidate:
    """The first, unless another beats it by more than chance would."""
    usual = merits(candidates[0])
    gains = (merits(candidate) - usual for candidate in candidates)
    return candidates[int(np.argmax([gain.mean() - 2 * standard_error(gain) for gain in gains]))]
