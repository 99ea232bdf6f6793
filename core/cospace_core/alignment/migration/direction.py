"""The map from one model to the other, linear or flexible, and its recall on held-out pairs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cospace_core.alignment.migration.regression import (
    Regression,
    kernel_ridge,
    of_low_rank,
    ridge,
    whitening_gains,
)
from cospace_core.alignment.migration.retrieval import Retrieval, search_scores
from cospace_core.alignment.migration.space import PrincipalView
from cospace_core.numerics.arrays import Array

# Hyperparameters are chosen on this many pairs.
TUNED_PAIRS = 2500
# The fit takes the cube of the number of bumps: about 10 s at this many.
_MOST_BUMPS = 10_000
# The bumps may take this many times the multiplications of the linear map. Since that also
# reads, scales and writes its rows, a request then takes under ten times as long.
_COST = 15
# Bumps that read and write fewer axes than this, for each of the common space's, lose recall.
_FEWEST_AXES = 1.5
# Under this, float32 cannot factorise the kernel matrix of rows that have near copies.
_LEAST_PENALTY = 0.02


@dataclass(frozen=True)
class Hyperparameters:
    """`whitening` is a power of the inputs' variances. With `prior`, the fit starts from a map."""

    penalty: float
    whitening: float = 0.0
    prior: bool = False


@dataclass(frozen=True)
class Direction:
    """Known pairs as rows of `source` and of `target`. The last `held` of them act as queries.

    `prior` (p, q) is a linear map that the unpaired rows gave.
    """

    source: PrincipalView
    target: PrincipalView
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

    def linear(self, settings: Hyperparameters) -> Regression:
        return self._from_prior(settings, ridge)

    def flexible(self, settings: Hyperparameters) -> Regression:
        """Pairs beyond the bumps that the budget allows go into the linear map it starts from."""
        bumps, axes, rank = self._budget
        own = self.last(bumps) if bumps < len(self.sources) else self
        if len(self.sources) - bumps > self.x.shape[1]:
            gains = np.ones(self.x.shape[1], np.float32)
            prior = ridge(self.x[:-bumps], self.y[:-bumps], 0, gains, 1.0).linear
            own, settings = replace(own, prior=prior), replace(settings, prior=True)
        # Many pairs leave less to guess, and want a lighter penalty than the few that chose it.
        lighter = settings.penalty * min(TUNED_PAIRS / bumps, 1)
        settings = replace(settings, penalty=max(lighter, _LEAST_PENALTY))
        fit = own._from_prior(settings, partial(kernel_ridge, axes=axes))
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

    def _from_prior(
        self, settings: Hyperparameters, regress: Callable[..., Regression]
    ) -> Regression:
        gains = whitening_gains(self.source.spreads**2, settings.whitening)
        if not settings.prior or self.prior is None:
            return regress(self.x, self.y, self.held, gains, settings.penalty)
        start = self.x @ self.prior
        size = np.vdot(start, self.y) / np.vdot(start, start)
        fit = regress(self.x, self.y - size * start, self.held, gains, settings.penalty)
        linear, predicted = fit.linear + size * self.prior, fit.predicted + size * start
        return replace(fit, linear=linear, predicted=predicted)
