"""The map from one model to the other, with each setting chosen by held-out recall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from cospace_core.alignment.migration.regression import (
    Regression,
    kernel_ridge,
    of_low_rank,
    ridge,
    whitening_gains,
)
from cospace_core.alignment.migration.retrieval import Mixed, Retrieval, search_scores
from cospace_core.alignment.migration.space import Space
from cospace_core.numerics.arrays import Array

Candidate = TypeVar("Candidate")
# Of predictions: a power of whitening, a gain, and an offset.
Shape = tuple[float, float, float]

# Settings are compared on this many pairs, and this many of the held-out ones as queries.
_TUNED_PAIRS = 2500
_TUNED_QUERIES = 500
# The fit takes the cube of the number of bumps: about 10 s at this many.
_MOST_BUMPS = 10_000
# The bumps may take this many times the multiplications of the linear map. Since that also
# reads, scales and writes its rows, a request then takes under ten times as long.
_COST = 15
# Bumps that read and write fewer axes than this, for each of the common space's, lose recall.
_FEWEST_AXES = 1.5
# The penalties that suit text and captions: the kernel's falls as 1 / pairs.
_LINEAR_PENALTY, _PENALTY_BY_PAIRS, _WITH_PRIOR = 0.6, 250, 4
# Under this, float32 cannot factorise the kernel matrix of rows that have near copies.
_LEAST_PENALTY = 0.02
# A share of hits within this of a half is fair.
_FAIR = 0.03


@dataclass(frozen=True)
class Settings:
    """`whitening` is a power of the inputs' variances. With `prior`, the fit starts from a map."""

    penalty: float
    whitening: float = 0.0
    prior: bool = False


@dataclass(frozen=True)
class Direction:
    """Known pairs as rows of `source` and of `target`. The last `held` of them act as queries.

    `prior` (p, q) is a linear map that the unpaired rows gave.
    """

    source: Space
    target: Space
    sources: Array
    targets: Array
    held: int
    prior: Array | None = None

    @cached_property
    def x(self) -> Array:
        return self.source.inputs(self.source.scores(self.sources))

    @cached_property
    def y(self) -> Array:
        return self.target.scores(self.targets)

    @cached_property
    def retrieval(self) -> Retrieval:
        """The held-out pairs search the others, of which there are at most `_MOST_BUMPS`."""
        rows = self.target.native(self.targets[-_MOST_BUMPS - self.held :])
        return Retrieval(rows[-self.held :], rows[: -self.held], self.target.by_cosine)

    def last(self, count: int, held: int | None = None) -> "Direction":
        """The same problem with only the last `count` pairs."""
        sources, targets = self.sources[-count:], self.targets[-count:]
        return replace(self, sources=sources, targets=targets, held=held or self.held)

    def native(self, predicted: Array) -> Array:
        """Predictions in the target's own coordinates."""
        rows: Array = predicted @ self.target.basis.T
        rows += self.target.view.map.mean.astype(np.float32)
        return rows

    def index_scores(self, fit: Regression) -> Array:
        """`retrieval`'s scores when its corpus is mapped."""
        rows = fit.predicted[-_MOST_BUMPS - self.held : -self.held]
        return self.retrieval.scores(self.native(rows))

    def query_scores(self, fit: Regression, count: int) -> Array:
        """Of the held-out pairs, mapped, against the last `count` other pairs' native rows.

        Each score is as if that row had been left out of the fit, like a real index's rows.
        """
        corpus = self.target.native(self.targets[-self.held - count : -self.held])
        queries = self.native(fit.predicted[-self.held :])
        scores = search_scores(queries, corpus, self.target.by_cosine)
        known = min(count, len(fit.misses))
        rows = corpus[-known:] - corpus.mean(axis=0)
        pull = np.einsum("ij,ij->i", fit.misses[-known:], rows @ self.target.basis)
        scores[:, -known:] -= fit.influence[:, -known:] * pull
        return scores

    def recalls(self, fit: Regression) -> Array:
        return self.retrieval.recalls(self.index_scores(fit))

    def linear(self, settings: Settings) -> Regression:
        return self._from_prior(settings, ridge)

    def flexible(self, settings: Settings) -> Regression:
        """Pairs beyond the bumps that the budget allows go into the linear map it starts from."""
        bumps, axes, rank = self._budget
        own = self.last(bumps) if bumps < len(self.sources) else self
        if len(self.sources) - bumps > self.x.shape[1]:
            gains = np.ones(self.x.shape[1], np.float32)
            prior = ridge(self.x[:-bumps], self.y[:-bumps], 0, gains, 1.0).linear
            own, settings = replace(own, prior=prior), replace(settings, prior=True)
        # Many pairs leave less to guess, and want a lighter penalty than the few that chose it.
        lighter = settings.penalty * min(_TUNED_PAIRS / bumps, 1)
        settings = replace(settings, penalty=max(lighter, _LEAST_PENALTY))
        fit = own._from_prior(settings, lambda *problem: kernel_ridge(*problem, axes))  # type: ignore[call-arg]
        return of_low_rank(fit, own.x, rank)

    @cached_property
    def _budget(self) -> tuple[int, int, int]:
        """How many bumps there may be, how many axes they read, and how many they write."""
        inputs, outputs = len(self.source.spreads), len(self.target.spreads)
        common = min(inputs, outputs)
        budget = _COST * common * (len(self.source.basis) + len(self.target.basis))
        most = max(int(budget / (_FEWEST_AXES * common)), 2 * self.held)
        bumps = min(len(self.sources), _MOST_BUMPS, most)
        # The wider side's map has only `common` axes, and the linear part needs some of them.
        axes = max(min(budget // bumps // 2, common if inputs == common else 2 * common // 3), 1)
        return bumps, axes, max(budget // bumps - axes, 1)

    def _from_prior(self, settings: Settings, regress: Callable[..., Regression]) -> Regression:
        gains = whitening_gains(self.source.spreads**2, settings.whitening)
        if not settings.prior or self.prior is None:
            return regress(self.x, self.y, self.held, gains, settings.penalty)
        start = self.x @ self.prior
        size = np.vdot(start, self.y) / np.vdot(start, start)
        fit = regress(self.x, self.y - size * start, self.held, gains, settings.penalty)
        linear, predicted = fit.linear + size * self.prior, fit.predicted + size * start
        return replace(fit, linear=linear, predicted=predicted)


def choose_settings(problem: Direction, flexible: bool) -> Settings:
    """One setting at a time, from those that suit most pairs of models."""
    small = tuning_problem(problem)
    fit = small.flexible if flexible else small.linear
    tried: dict[Settings, Array] = {}

    def recalls(settings: Settings) -> Array:
        if settings not in tried:
            tried[settings] = small.recalls(fit(settings))
        return tried[settings]

    best = usual_settings(small, flexible, prior=False)
    if problem.prior is not None:
        best = _best([usual_settings(small, flexible, prior=True), best], recalls)
    best = _best([replace(best, penalty=best.penalty * f) for f in (1, 0.25, 4)], recalls)
    return _best([replace(best, whitening=power) for power in (0, 0.1, 0.22)], recalls)


def usual_settings(problem: Direction, flexible: bool, prior: bool) -> Settings:
    """A map to start from leaves less to learn, and so takes a heavier penalty."""
    penalty = _PENALTY_BY_PAIRS / max(len(problem.sources), 1000) if flexible else _LINEAR_PENALTY
    return Settings(penalty * (_WITH_PRIOR if prior else 1), prior=prior)


def tuning_problem(problem: Direction) -> Direction:
    return problem.last(_TUNED_PAIRS, min(problem.held, _TUNED_QUERIES))


def calibrated(problem: Direction, fit: Regression) -> Regression:
    """Reshape predictions so that an index of them works best, alone and beside native rows.

    A regression shrinks the axes that it predicts poorly, which whitening undoes. Mapped rows are
    also more central than native ones, and take too many hits. Moving them away from the mean
    gives those back, and so does an offset along the axis that queries use least.
    """
    variances = fit.predicted.var(axis=0, dtype=np.float64) + 1e-30
    count = min(len(fit.predicted), 2 * _TUNED_PAIRS)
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


def standard_error(values: Array) -> float:
    return float(values.std() / np.sqrt(len(values)))


def _best(candidates: Sequence[Candidate], merits: Callable[[Candidate], Array]) -> Candidate:
    """The first, unless another beats it by more than chance would."""
    usual = merits(candidates[0])
    gains = (merits(candidate) - usual for candidate in candidates)
    return candidates[int(np.argmax([gain.mean() - 2 * standard_error(gain) for gain in gains]))]
