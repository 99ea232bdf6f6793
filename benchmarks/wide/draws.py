"""Ways to draw a trial from a set of data, and to make it harder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.problems.disguise import turned
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Labels, NoAnswer, Pairs
from cospace_core.numerics.arrays import Array

Rng = np.random.Generator

_FEWEST_TESTS, _MOST_TAUGHT = 200, 3000


def sample(rows: Array, count: int | None, rng: Rng) -> Array:
    return rows[rng.permutation(len(rows))[:count]]


def paired(
    x: Array,
    y: Array,
    rng: Rng,
    rows: int | tuple[int, int] | None = None,
    shared: int | None = None,
    tests: int = 1000,
    turn: bool = False,
    **options: Any,
) -> Trial:
    """Samples of two paired sets that have `shared` items in common, by default all.

    It is scored on items that neither side has, or on all if few are left.
    """
    m, n = rows if isinstance(rows, tuple) else (rows or len(x),) * 2
    shared = min(m, n) if shared is None else shared
    used = m + n - shared
    order = rng.permutation(len(x))[: used + tests + _MOST_TAUGHT]
    x, y = x[order], turned(y[order], rng) if turn else y[order]
    if len(x) - used < _FEWEST_TESTS:
        truth = Pairs(x[-tests:], y[-tests:])
    else:
        first = max(used, len(x) - tests)
        taught = x[:first][-_MOST_TAUGHT:], y[:first][-_MOST_TAUGHT:]
        truth = Pairs(x[first:], y[first:], taught if first >= len(x) / 2 else None)
    partners = np.maximum(np.arange(m) - (m - shared), -1)
    return Trial(x[:m], y[m - shared : used], truth, options, partners=partners)


def labelled(
    source: tuple[Array, Array],
    target: tuple[Array, Array],
    rng: Rng,
    rows: int | None = None,
    without: Sequence[Any] | float = (),
    **options: Any,
) -> Trial:
    """Two sets of (rows, labels). The target loses the labels `without`, or that share of all."""
    if isinstance(without, float):
        names = np.unique(target[1])
        without = sample(names, max(1, int(without * len(names))), rng)
    first = sample(np.arange(len(source[0])), rows, rng)
    second = sample(np.flatnonzero(~np.isin(target[1], without)), rows, rng)
    x, y = source[0][first].astype(np.float32), target[0][second].astype(np.float32)
    same_columns = options.get("shared_features", False)
    truth = Labels(x, source[1][first], y, target[1][second], same_columns)
    absent = ~np.isin(truth.source_labels, truth.target_labels)
    floor = {"gain": -0.02} if same_columns else {}
    return Trial(x, y, truth, options, absent=absent if absent.any() else None, at_least=floor)


def halves(
    x: Array, y: Array, labels: Array, rng: Rng
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Two views of the same items, cut so that the sides share none."""
    first, second = np.array_split(rng.permutation(len(x)), 2)
    return (x[first], labels[first]), (y[second], labels[second])


def unrelated(x: Array, y: Array, rng: Rng, rows: int | None = None, **options: Any) -> Trial:
    x, y = (sample(side, rows, rng).astype(np.float32) for side in (x, y))
    return Trial(x, y, NoAnswer(), options, partners=np.full(len(x), -1))


def gaussian_like(rows: Array, count: int, rng: Rng) -> Array:
    """Gaussian rows with the mean and covariance of these."""
    centre = rows.mean(axis=0, dtype=np.float64)
    mix = rng.standard_normal((count, len(rows))) / np.sqrt(len(rows))
    return np.asarray(centre + mix @ (rows - centre), rows.dtype)


def with_anchors(trial: Trial, rng: Rng, count: int, wrong: int = 0) -> Trial:
    """`count` known pairs, of which `wrong` name a random target row."""
    rows = sample(np.flatnonzero(trial.partners >= 0), count, rng)
    anchors = np.column_stack([rows, trial.partners[rows]])
    anchors[:wrong, 1] = rng.choice(len(trial.target), wrong, replace=False)
    return replace(trial, anchors=rng.permutation(anchors))


def with_rows(trial: Trial, source: Array, target: Array, absent: bool = False) -> Trial:
    """More rows on each side, which have no partners."""
    partners, marks = trial.partners, trial.absent
    if partners is not None:
        partners = np.append(partners, np.full(len(source), -1))
    if absent or marks is not None:
        marks = np.zeros(len(trial.source), bool) if marks is None else marks
        marks = np.append(marks, np.full(len(source), absent))
    x = np.vstack([trial.source, source], dtype=trial.source.dtype)
    y = np.vstack([trial.target, target], dtype=trial.target.dtype)
    return replace(trial, source=x, target=y, partners=partners, absent=marks)


def with_clutter(trial: Trial, rng: Rng, share: float = 0.2) -> Trial:
    """Rows spread evenly over each side's bounding box."""
    source, target = (
        rng.uniform(side.min(axis=0), side.max(axis=0), (int(share * len(side)), side.shape[1]))
        for side in (trial.source, trial.target)
    )
    return with_rows(trial, source, target, absent=True)


def with_zero_rows(trial: Trial, rng: Rng, share: float = 0.15) -> Trial:
    sides = trial.source, trial.target
    zeros = (np.zeros((int(share * len(side)), side.shape[1])) for side in sides)
    return replace(with_rows(trial, *zeros), partners=None)


def with_near_copies(trial: Trial, rng: Rng, copies: int = 4) -> Trial:
    """Each row gains copies that differ from it by a twentieth of the spread."""
    source, target = (
        np.tile(side, (copies, 1))
        + 0.05 * side.std(axis=0) * rng.standard_normal((copies * len(side), side.shape[1]))
        for side in (trial.source, trial.target)
    )
    return replace(with_rows(trial, source, target), partners=None, absent=None)
