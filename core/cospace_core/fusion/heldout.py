"""Folds of the training objects, and how well a fit on the rest matches each fold's views."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from cospace_core.fusion.dependence import shifted_agreement
from cospace_core.fusion.gcca import Fit
from cospace_core.fusion.moments import Covariance, Moments, Objects, measure_moments
from cospace_core.numerics.arrays import Array, thinned, unit_rows
from cospace_core.numerics.metrics import partner_ranks
from cospace_core.numerics.parallel import blocks, parallel_map

_FOLDS = 5
_LARGEST_FOLD = 1000
_ENOUGH_HELD_OUT = 600
_FEWEST_OBJECTS = 6
# Dependent rows need all five folds, so each tests fewer.
_LARGEST_DEPENDENT_FOLD = 400
# The share of all rows that is left out on either side of a block. With half of it, a fit to
# very smooth noise carried on into the block.
_MARGIN = 0.12


@dataclass(frozen=True)
class Fold:
    """Held-out objects, and the covariance of all the others."""

    objects: Objects
    covariance: Covariance

    def embed(self, fit: Fit) -> Objects:
        embeddings = []
        for view, weights in enumerate(fit.weights):
            width = len(weights)
            centred = (
                self.objects.coordinates[view][:, :width] - self.covariance.means[view][:width]
            )
            embeddings.append((centred @ weights) * self.objects.present[view, :, None])
        return replace(self.objects, coordinates=embeddings)


@dataclass(frozen=True)
class Matching:
    """How one view's held-out rows find their objects in the mean of other views.

    `significance` is how many standard errors `foscttm` lies below chance. For dependent rows it
    is the better of two tests: that one on the groups' means, and one within the groups.
    """

    reciprocal_rank: float
    foscttm: float
    significance: float


def make_folds(
    objects: Objects,
    moments: Moments,
    rng: np.random.Generator,
    groups: Array | None = None,
    order: Array | None = None,
) -> list[Fold]:
    """Folds of whole `groups`, else of blocks in `order`, else random; none of too few objects."""
    firsts, copies = _copies(objects)
    if len(firsts) < _FEWEST_OBJECTS:
        return []

    def fold(held: Array, tested: Array, runs: Array | None = None) -> Fold:
        members = np.union1d(held, np.flatnonzero(np.isin(copies, copies[tested])))
        removed = objects.take(members)
        kept = replace(removed.take(np.searchsorted(members, tested)), groups=runs)
        return Fold(kept, moments.without(measure_moments(removed)).covariance())

    if groups is None and order is None:
        parts = max(min(_FOLDS, len(firsts) // 2), -(-len(firsts) // _LARGEST_FOLD))
        chosen = [firsts[part] for part in np.array_split(rng.permutation(len(firsts)), parts)]
        return [fold(held, held) for held in chosen[: -(-_ENOUGH_HELD_OUT // len(chosen[0]))]]
    order = np.arange(len(copies)) if order is None else order
    folds = []
    for held, inner in _blocks(order) if groups is None else _whole_groups(groups, order, rng):
        tested = thinned(inner[np.isin(inner, firsts)], _LARGEST_DEPENDENT_FOLD)
        if len(tested):
            folds.append(fold(held, tested, 0 * tested if groups is None else groups[tested]))
    return folds


def _blocks(order: Array) -> Iterator[tuple[Array, Array]]:
    """Each block with a margin that no fit sees either, and the block itself."""
    margin = int(_MARGIN * len(order))
    for block in np.array_split(np.arange(len(order)), _FOLDS):
        yield order[max(block[0] - margin, 0) : block[-1] + 1 + margin], order[block]


def _whole_groups(
    groups: Array, order: Array, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    names = rng.permutation(np.unique(groups))
    order = order[np.argsort(groups[order], kind="stable")]
    for part in (
        np.array_split(names, min(_FOLDS, max(len(names) // 2, 2))) if names[1:].size else ()
    ):
        held = order[np.isin(groups[order], part)]
        yield held, held


def _copies(objects: Objects) -> tuple[Array, Array]:
    """Each distinct object's first copy, and each object's group. Copies are held out together,
    or a fit that has merely memorised noise would pass."""
    count = objects.present.shape[1]
    rng = np.random.default_rng(0)
    probes = [rng.random((view.shape[1],)).astype(view.dtype) for view in objects.coordinates]

    def mark(block: slice) -> Array:
        parts = [objects.centred(view, block) for view in range(len(probes))]
        return np.column_stack(list(map(partial(np.einsum, "ij,j"), parts, probes)))

    marks = np.vstack([mark(block) for block in blocks(count, 256)])
    keys = np.round(marks / (np.abs(marks).max(axis=0) + 1e-30) * 1e6).astype(np.int64)
    hashes = keys @ rng.integers(1, 2**62, keys.shape[1])
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    # So few distinct rows are categories, and each repeat is evidence.
    if len(firsts) < 20 and 3 * len(firsts) <= count:
        return np.arange(count), np.arange(count)
    # Numbered by position, so that the folds do not depend on the values.
    return np.sort(firsts), firsts.argsort().argsort()[groups]


def heldout_correlations(folds: Sequence[Objects]) -> Array:
    """Each axis's correlation over all folds, averaged over pairs of views."""
    present = np.hstack([fold.present for fold in folds])
    views = [np.vstack(parts) for parts in zip(*(f.coordinates for f in folds), strict=True)]
    sums, weight = np.zeros(views[0].shape[1]), 0
    for first, second in combinations(range(len(views)), 2):
        both = present[first] & present[second]
        left, right = (unit_rows(views[k][both].T.astype(np.float64)) for k in (first, second))
        sums += (left * right).sum(axis=1) * both.sum()
        weight += both.sum()
    return np.clip(sums / max(weight, 1), -1, 1)


def at_unit_length(folds: Sequence[Objects], unit: bool) -> list[Objects]:
    if not unit:
        return list(folds)
    return [replace(fold, coordinates=list(map(unit_rows, fold.coordinates))) for fold in folds]


def match_view(folds: Sequence[Objects], view: int, without: int | None = None) -> Matching | None:
    """None if no fold has two objects that this view shares with the others."""
    reciprocals, shares, between, within = [], [], np.zeros(2), np.zeros(2)
    for fold in folds:
        others = [k for k in range(len(fold.coordinates)) if k not in (view, without)]
        counts = fold.present[others].sum(axis=0)
        shared = fold.present[view] & (counts > 0)
        if (size := int(shared.sum())) < 2:
            continue
        own = fold.coordinates[view][shared]
        mean = np.sum([fold.coordinates[k][shared] for k in others], axis=0) / counts[shared, None]
        ranks = partner_ranks(own, mean)
        reciprocals.append(1 / (1 + ranks))
        shares.append(ranks / (size - 1))
        if fold.groups is not None:
            groups = fold.groups[shared]
            within += shifted_agreement(own, mean, groups)
            ranks = partner_ranks(_group_means(own, groups), _group_means(mean, groups))
        between += _rank_sum(ranks)
    if not shares:
        return None
    scores = [excess / np.sqrt(variance) for excess, variance in (between, within) if variance > 0]
    reciprocal, share = (float(np.concatenate(parts).mean()) for parts in (reciprocals, shares))
    return Matching(reciprocal, share, float(max(scores, default=0)))


def _rank_sum(ranks: Array) -> tuple[float, float]:
    """How far independent partners' ranks lie below chance in all, and the variance of that."""
    if (size := len(ranks)) < 2:
        return 0.0, 0.0
    return float((0.5 - ranks / (size - 1)).sum()), size * (size + 1) / (12 * (size - 1))


def _group_means(rows: Array, groups: Array) -> Array:
    _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
    return np.asarray(np.add.reduceat(rows, starts) / sizes[:, None])


def view_gains(
    folds: Sequence[Objects], matchings: Sequence[Matching | None]
) -> list[float | None]:
    """What each view adds to the mean that up to three of the other views search in."""
    count = len(matchings)

    def gain(view: int) -> float | None:
        others = [(view + step) % count for step in range(1, min(count, 4))] if count > 2 else []
        tries = [(matchings[other], match_view(folds, other, without=view)) for other in others]
        gains = [
            full.reciprocal_rank - less.reciprocal_rank for full, less in tries if full and less
        ]
        return float(np.mean(gains)) if gains else None

    return parallel_map(gain, range(count))
