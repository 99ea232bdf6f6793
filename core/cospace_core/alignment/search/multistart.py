"""A multi-start search in one space: initialise, descend by successive halving, and score."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, repeat

import numpy as np

from cospace_core.alignment.problem import Estimate
from cospace_core.alignment.procrustes import cheapest, descend
from cospace_core.alignment.regimes import Regime, Round
from cospace_core.alignment.search.icp import robust_icp
from cospace_core.alignment.search.result import Measures, RunnerUp, SearchResult
from cospace_core.alignment.search.scorer import TIGHT, Candidate, Scorer
from cospace_core.alignment.space import SearchSpace
from cospace_core.alignment.spacing import WHOLE
from cospace_core.alignment.support import reach_of, supported
from cospace_core.numerics.parallel import parallel_map

_POOL = 16
# Maps that send under this share of the rows to different places are the same solution.
_DISTINCT_FROM = 0.2
# A mirror image must lead a rotation by this many standard errors.
_MIRROR_MARGIN = 2.5


def multistart(space: SearchSpace, regime: Regime, seed: int) -> Iterator[SearchResult]:
    """The best result after each round, without end. The caller decides when to stop."""
    scorer, pool, leaders = Scorer(space), list[Candidate](), list[Estimate]()
    # The same candidate often stays the best from round to round.
    measured = cache(partial(measure, scorer))
    for number, initializers in enumerate(chain(regime.rounds, repeat(regime.rounds[-1]))):
        guesses, exact = _initialize(scorer, initializers, leaders, (seed, number))
        if guesses:
            rng = np.random.default_rng([seed, number])
            settled = _halve(scorer, regime, [*guesses, *leaders[:1]], rng)
            pool += parallel_map(scorer.score, exact + settled)
        # Rounding lets the earlier of two equal fits win, so a set meets itself by the identity.
        pool = sorted(pool, key=lambda candidate: round(candidate.score, 3))[:_POOL]
        leaders = [candidate.estimate for candidate in pool]
        best, runners_up = _ranking(scorer, pool)
        yield SearchResult(space, best.estimate, measured(best), runners_up)


def on_shared_rows(
    space: SearchSpace, regime: Regime, seed: int, estimates: Sequence[Estimate]
) -> SearchResult | None:
    """Where the first estimate lands only some rows on rows: a round that must place only those."""
    x, y = estimates[0].move(space.distinct.x), space.distinct.y
    # On a line, almost any rows land somewhere.
    if space.rank == 1 or not (reach := reach_of(x, y)).same_items:
        return None
    first, second = (
        len(kept) / len(side) for kept, side in zip(supported(x, y, reach), (x, y), strict=True)
    )
    if min(first, second) > WHOLE:
        return None

    def found(*_: object) -> list[Estimate]:
        return list(estimates)

    part = replace(space, constraints=replace(space.constraints, shares=(first, second)))
    result = next(multistart(part, regime.only(found), seed))
    if max(first, second) < WHOLE and result.measures.chamfer > TIGHT / 4:
        return None  # What is left over on both sides may only have moved, as in a bent shape.
    return replace(result, estimate=replace(result.estimate, initializer=estimates[0].initializer))


def measure(scorer: Scorer, candidate: Candidate) -> Measures:
    chamfer, null = candidate.chamfer, scorer.null_chamfer(candidate.estimate)
    z_score = np.log(null.ratio / chamfer.ratio) / (np.hypot(chamfer.error, null.error) + 1e-3)
    knn_ratio = scorer.knn_ratio(candidate.estimate)
    return Measures(candidate.score, chamfer.ratio, null.ratio, float(z_score), knn_ratio)


def _initialize(
    scorer: Scorer, initializers: Round, leaders: Sequence[Estimate], key: tuple[int, int]
) -> tuple[list[Estimate], list[Estimate]]:
    """All guesses, and those that are exact as they stand, which entropic rounds could only spoil.

    Each initialiser has a random stream of its own, so removing one changes no other.
    """
    space, guesses, exact = scorer.space, list[Estimate](), list[Estimate]()
    for initializer in initializers:
        name = initializer.__name__.replace("_", " ")
        rng = np.random.default_rng([*key, zlib.crc32(name.encode())])
        found = initializer(space, [*leaders, *guesses[::-1]], rng)
        name += ", whitened" * space.preconditioning.is_white
        found = [replace(it.resized(space.whole.axes), initializer=name) for it in found]
        guesses, exact = guesses + found, exact + list(filter(scorer.is_exact, found))
    return guesses, exact


def _halve(
    scorer: Scorer, regime: Regime, estimates: list[Estimate], rng: np.random.Generator
) -> list[Estimate]:
    for steps, kept in regime.halving:
        batch = scorer.problem.batch(regime.batch_rows, rng)
        estimates = descend(batch, estimates, [scorer.epsilon] * steps)
        estimates = cheapest(batch, estimates, kept, 0.4 * scorer.same_place)
    return parallel_map(partial(robust_icp, scorer), estimates) if regime.icp else estimates


def _ranking(scorer: Scorer, pool: list[Candidate]) -> tuple[Candidate, tuple[RunnerUp, ...]]:
    def rivals_of(best: Candidate) -> list[tuple[float, Candidate]]:
        kept = [best]
        for candidate in pool:
            if all(scorer.disagreement(other, candidate) > _DISTINCT_FROM for other in kept):
                kept.append(candidate)
        return sorted(((scorer.margin(best, it), it) for it in kept[1:]), key=lambda it: it[0])

    best, problem = pool[0], scorer.problem
    if best.estimate.mirrors(problem):
        tied = (it for margin, it in rivals_of(best) if margin < _MIRROR_MARGIN)
        best = next((it for it in tied if not it.estimate.mirrors(problem)), best)
    return best, tuple(
        RunnerUp(it.estimate, margin, scorer.disagreement(best, it))
        for margin, it in rivals_of(best)
    )
