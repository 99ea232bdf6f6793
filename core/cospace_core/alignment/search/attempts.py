"""What to search, in which order, and for how long."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import count

import numpy as np

from cospace_core.alignment import regimes
from cospace_core.alignment.anchors import are_plentiful
from cospace_core.alignment.problem import Constraints, Estimate
from cospace_core.alignment.regimes import Regime
from cospace_core.alignment.samples import Samples, draw_samples, sample_size
from cospace_core.alignment.search import local_geometry
from cospace_core.alignment.search.absent_clusters import best_absence, without_a_cluster
from cospace_core.alignment.search.multistart import multistart, on_shared_rows
from cospace_core.alignment.search.result import SearchResult
from cospace_core.alignment.search.shared import stiffest
from cospace_core.alignment.search.stopping import is_clear, is_settled, is_tight, preferred
from cospace_core.alignment.space import SearchSpace
from cospace_core.alignment.spacing import BROAD_FROM, probes
from cospace_core.alignment.task import Task
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Matrix, dense, participation_ratio
from cospace_core.solution import Progress, no_progress

# Whitening needs this many rows a column, and leaves a search little chance past these columns.
_ROWS_A_WHITENED_COLUMN, _WIDEST_WHITENED = 5, 128
_ROUNDS = {"fast": 2, "auto": 3, "thorough": 15}
# Columns whose spreads differ by this factor are probably in different units.
_UNEVEN_SPREADS = 10.0
# Float32 cannot lay sets of more unequal size over each other.
_MOST_UNEQUAL = 1000.0
# So many rows from each end of a table show whether its order means anything.
_ENDS = 250


def search(task: Task, progress: Progress = no_progress) -> SearchResult:
    """The best map of all attempts. They end at the first that leaves no doubt."""
    rounds, options = count(), task.options
    attempt = _Attempts(
        task, options.shares, lambda: progress("search", 0.6 - 0.55 * 0.75 ** next(rounds))
    )
    normalize = "none" if options.normalize == "auto" else options.normalize
    plentiful = are_plentiful(len(task.training), task.source.columns, task.target.columns)
    if _may_be_vocabularies(task) and not (plentiful or options.shared_features):
        heads = draw_samples(*task.tables, normalize, options, leading=True)
        if _is_broad(heads) and is_clear(found := attempt.once(heads, regimes.VOCABULARY)):
            return found
    samples = draw_samples(*task.tables, normalize, options)
    if plentiful:
        return attempt.once(samples, regimes.PAIRED)
    if options.shared_features:
        return stiffest(task, samples, lambda: attempt.once(samples, regimes.SHARED))
    variants = [samples, *_other_normalizations(task, samples)]
    if local_geometry.applies(samples, options) and not _is_broad(samples):
        best = attempt.on_shapes(variants)
    else:
        best = attempt.in_rounds(variants, _ROUNDS[options.effort])
    if is_settled(best, 2) or best.space.whole.spherical or options.effort == "fast":
        return best
    return best if min(options.shares) == 1 or best.final else attempt.without_clusters(best)


@dataclass(frozen=True)
class _Attempts:
    """`shares` of each side must be placed. `tick` is called before each round."""

    task: Task
    shares: tuple[float, float]
    tick: Callable[[], None]

    def once(self, samples: Samples, initializers: regimes.Round) -> SearchResult:
        self.tick()
        return next(self._start(samples, _first_regime(samples).only(*initializers)))

    def in_rounds(self, variants: list[Samples], rounds: int = 2) -> SearchResult:
        """Each search gets two rounds, and further ones go to the most promising.

        `variants` are the samples under each normalisation. Stiffer searches come first.
        """
        searches = [self._start(samples, _first_regime(samples)) for samples in variants]
        results: dict[int, SearchResult] = {}
        for at, samples in enumerate(variants):
            for regime in self._freer(samples, variants):
                searches.append(self._start(samples, regime, partial(results.__getitem__, at)))
        due = list(range(len(searches)))
        for number in range(1, rounds + 1):
            self.tick()
            for at in due:
                results[at] = next(searches[at])
                if is_settled(best := reduce(preferred, results.values()), number):
                    return best
            due = due if number == 1 else [at for at in due if results[at] is best] or due[:1]
        return best

    def on_shapes(self, variants: list[Samples]) -> SearchResult:
        """Local geometry goes first on surfaces, where it is the quicker, and otherwise last."""
        options, space = self.task.options, self._space(variants[0], regimes.EUCLIDEAN)
        local = cache(partial(local_geometry.LocalGeometry, space, options))
        self.tick()
        surfaces = local_geometry.may_be_surfaces(space.samples) and local().on_surfaces
        if surfaces and (found := local().surfaces()) and is_clear(found):
            return found
        best = self.in_rounds(variants, _ROUNDS[options.effort])
        if is_tight(best) and not surfaces:
            return best
        stretched = best.space.preconditioning.is_white or best.space.samples[0].normalize != "none"
        starts = [] if stretched else best.estimates
        if surfaces:
            found = None if is_tight(best) else local().surfaces(starts)
            return found or best
        if space.whole.oriented and (poses := local().items(starts)):
            part = on_shared_rows(space, regimes.EUCLIDEAN, options.seed, [*poses, *starts])
            return preferred(best, part) if part else best
        return best

    def without_clusters(self, loose: SearchResult) -> SearchResult:
        in_full, options = replace(self, shares=(1.0, 1.0)), self.task.options
        normalize, results = loose.space.source.sample.normalize, []
        for tables in without_a_cluster(loose.space, np.random.default_rng(options.seed)):
            # A guess may leave nothing to align, which is no fault of the input.
            with suppress(InputError):
                results.append(in_full.in_rounds([draw_samples(*tables, normalize, options)]))
        return best_absence(results, loose)

    def _freer(self, samples: Samples, variants: list[Samples]) -> Iterator[Regime]:
        if _first_regime(samples) is regimes.SPHERICAL and len(self.task.training):
            yield regimes.ANCHORED
        rows, columns = zip(*(sample.rows.shape for sample in samples), strict=True)
        most = min(_WIDEST_WHITENED, min(rows) // _ROWS_A_WHITENED_COLUMN)
        # Whitening undoes the columns' units either way, but takes a tiny column for noise.
        normalizations = {source.normalize for source, _ in variants}
        doubled = samples[0].normalize == "none" and "standard" in normalizations
        if 1 < max(columns) <= most and not (self.task.options.keeps_shapes or doubled):
            yield regimes.WHITENED

    def _space(self, samples: Samples, regime: Regime) -> SearchSpace:
        options = self.task.options
        factor = _rigid_factor(samples) if options.map == "rigid" else None
        rules = Constraints(self.shares, factor, options.allow_reflection, options.shared_features)
        return SearchSpace.of(samples, regime.preconditioning, rules, self.task.training)

    def _start(
        self, samples: Samples, regime: Regime, stiffer: Callable[[], SearchResult] | None = None
    ) -> Iterator[SearchResult]:
        """A whitened search also starts from the maps of a `stiffer` one on the same samples."""
        space, seed = self._space(samples, regime), self.task.options.seed
        if stiffer and regime.preconditioning.is_white:

            def stiffer_maps(*_: object) -> list[Estimate]:
                found, x = stiffer(), probes(samples[0].rows)
                return [space.estimate_from(x, found.space.images(it, x)) for it in found.estimates]

            regime = replace(regime, rounds=tuple((*it, stiffer_maps) for it in regime.rounds))
        for result in multistart(space, regime, seed):
            part = (
                on_shared_rows(space, regime, seed, result.estimates)
                if min(self.shares) == 1 and not space.whole.spherical
                else None
            )
            yield part if part and part.measures.chamfer < result.measures.chamfer / 2 else result


def _first_regime(samples: Samples) -> Regime:
    return regimes.SPHERICAL if _is_broad(samples) else regimes.EUCLIDEAN


def _is_broad(samples: Samples) -> bool:
    return min(participation_ratio(sample.rows) for sample in samples) >= BROAD_FROM


def _may_be_vocabularies(task: Task) -> bool:
    """A long vocabulary is in order of frequency, and only its head is worth learning from."""
    long = any(table.rows > sample_size(table.columns) for table in task.tables)
    plain = all(it.weights is None and it.columns >= BROAD_FROM for it in task.tables)
    return long and plain and any(_is_in_order(table.values) for table in task.tables)


def _is_in_order(values: Matrix) -> bool:
    """Whether the mean of the first rows is further from that of the last than chance allows."""
    head, tail = (dense(values[end]).astype(float) for end in (np.s_[:_ENDS], np.s_[-_ENDS:]))
    chance = head.var(axis=0) / len(head) + tail.var(axis=0) / len(tail)
    return bool(np.square(head.mean(axis=0) - tail.mean(axis=0)).sum() > 2 * chance.sum())


def _other_normalizations(task: Task, samples: Samples) -> Iterator[Samples]:
    options = task.options
    free = options.normalize == "auto" and options.effort != "fast" and not options.keeps_shapes
    if not free or min(table.columns for table in task.tables) <= 3:
        return
    spreads = [sample.variances[sample.variances > 0] ** 0.5 for sample in samples]
    if any(spread.max() > _UNEVEN_SPREADS * np.quantile(spread, 0.1) for spread in spreads):
        yield draw_samples(*task.tables, "standard", options)
    # Counts, whose totals say more about the measurement than about the item.
    if all(sample.values.min() >= 0 for sample in samples):
        # Rows that all point one way have no spread left at length 1.
        with suppress(InputError):
            yield draw_samples(*task.tables, "unit", options)


def _rigid_factor(samples: Samples) -> float:
    factor = samples[0].spread / samples[1].spread
    if not 1 / _MOST_UNEQUAL < factor < _MOST_UNEQUAL:
        raise InputError(
            "conflicting_options",
            f'map "rigid" keeps sizes, but source is {factor:.3g} times as large as target. '
            'Put both in the same units, or use map "similarity".',
        )
    return factor
