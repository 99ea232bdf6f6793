"""Rows that depend on each other: neighbours in time, or the samples of one donor.

A random fold would leave each held-out row's neighbours in training, where even two unrelated
smooth series correlate almost perfectly.
"""

import numpy as np
from scipy.fft import dct
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cospace_core.fusion.checks import Problem
from cospace_core.fusion.moments import Objects
from cospace_core.numerics.arrays import Array, thinned, unit_rows

# Unrelated views can seem to correlate about as well as each does with its own next row. Below
# this, that stays under what the verdict calls weak.
_HARMLESS_AUTOCORRELATION = 0.2
_PROBED_ROWS, _PROBED_AXES = 1000, 64
# Past this many runs, a block holds several, so holding out blocks loses nothing.
_MOST_RUNS, _STEP_AXES = 16, 8
# Enough lags to take out a trend and a few cycles.
_MOST_LAGS = 8


def given_groups(problem: Problem) -> Array | None:
    """Each training object's group. Groups of different views that share an object merge."""
    count, links = len(problem.training), []
    numbers: dict[tuple[int, str], int] = {}
    for index, view in enumerate(problem.views):
        if (groups := view.table.groups) is not None:
            links += [
                (place, count + numbers.setdefault((index, str(groups[row])), len(numbers)))
                for place, row in enumerate(problem.join.rows[index, problem.training].tolist())
                if row >= 0 and groups[row] is not None
            ]
    if not links:
        return None
    size = count + len(numbers)
    graph = coo_array((np.ones(len(links)), tuple(np.array(links).T)), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1][:count])


def serial_order(problem: Problem, objects: Objects) -> Array | None:
    """The training objects in a view's row order, if neighbours in it are alike in two views.

    Rows that are merely sorted into a few classes stay independent.
    """
    rows = problem.join.rows[:, problem.training]
    orders = {order.tobytes(): order for order in np.argsort(rows % (1 << 62), kind="stable")}
    for order in orders.values():
        views = range(len(rows))
        excess = [_autocorrelation(objects, k, order[objects.present[k, order]]) for k in views]
        if sorted(excess)[-2] > _HARMLESS_AUTOCORRELATION:
            alike = np.argsort(excess)[-2:].tolist()
            both = thinned(order[objects.present[alike][:, order].all(axis=0)], 2 * _PROBED_ROWS)
            first, second = (objects.leading(view, both, _STEP_AXES) for view in alike)
            if not (_share_steps(first, second) or _share_steps(second, first)):
                return np.asarray(order)
    return None


def _autocorrelation(objects: Objects, view: int, order: Array) -> float:
    """The highest lag-1 autocorrelation of the leading axes, less three standard errors."""
    if len(order) < 3:
        return 0.0
    places = thinned(np.arange(len(order) - 1), _PROBED_ROWS)
    now, then = (objects.leading(view, order[places + lag], _PROBED_AXES) for lag in (0, 1))
    return _excess_correlation(now, then)


def _excess_correlation(now: Array, then: Array) -> float:
    return float((_standard(now) * _standard(then)).sum(axis=0).max() - 3 / np.sqrt(len(now)))


def _standard(rows: Array) -> Array:
    """Centred columns of length 1."""
    return unit_rows((rows - rows.mean(axis=0, dtype=np.float64)).T).T


def _share_steps(first: Array, second: Array) -> bool:
    """Whether `first` (m, k) is a few level runs plus independent noise, and `second` steps at the
    same rows. The runs must beat twice as many cosines, and nearly all shifts of themselves."""
    if len(first) < 2 * _MOST_RUNS:
        return False
    first, second = _standard(first), _standard(second)
    cuts = _change_points(first)
    if not 2 < len(cuts) <= _MOST_RUNS + 1:
        return False
    sizes = np.diff(cuts)
    levels = np.repeat(np.add.reduceat(first, cuts[:-1]) / sizes[:, None], sizes, axis=0)
    rest, smooth = first - levels, dct(first, axis=0, norm="ortho")[: 2 * len(sizes)]
    if (levels**2).sum() <= (smooth**2).sum():
        return False
    if _excess_correlation(rest[1:], rest[:-1]) > _HARMLESS_AUTOCORRELATION:
        return False
    moved = np.tile(cuts, (len(first), 1))
    moved[:, 1:-1] = np.sort((moved[:, 1:-1] + np.arange(len(first))[:, None]) % len(first))
    sums = np.diff(np.pad(second.cumsum(axis=0), ((1, 0), (0, 0)))[moved], axis=1)
    explained = ((sums**2).sum(axis=2) / np.diff(moved).clip(1)).sum(axis=1)
    return bool((explained > explained[0]).mean() < 0.05)


def _change_points(rows: Array) -> Array:
    """0, the rows where the mean steps, and m: binary segmentation, stopped by Schwarz's rule."""
    count, width = rows.shape
    sums = np.pad(rows.cumsum(axis=0), ((1, 0), (0, 0)))
    cuts, rest, places = np.array([0, count]), float((rows**2).sum()), np.arange(count)
    while len(cuts) <= _MOST_RUNS + 1:
        runs = np.searchsorted(cuts, places, side="right")
        start, stop = cuts[runs - 1], cuts[runs]
        share = (places - start) / (stop - start)
        steps = sums[places] - sums[start] - share[:, None] * (sums[stop] - sums[start])
        gains = (steps**2).sum(axis=1) / (share * (stop - places)).clip(0.5)
        if gains.max() <= (1 + 1 / width) * np.log(count) * rest / count + 1e-12:
            break
        cuts, rest = np.sort(np.append(cuts, gains.argmax())), max(rest - gains.max(), 0)
    return cuts


def shifted_agreement(first: Array, second: Array, groups: Array) -> tuple[float, float]:
    """How well two series (m, k) agree within groups, and the variance of that by chance.

    The agreement is `c(0)`, where `c(s) = sum_t u_t . v_(t+s)` and u and v are the directions of
    the series' innovations (Haugh 1976). Chance is the mean of `c(s)^2` over circular shifts s.
    """
    spectra = [np.fft.rfft(_innovations(series, groups), axis=0) for series in (first, second)]
    agreement = np.fft.irfft((spectra[0].conj() * spectra[1]).sum(axis=1), len(first))
    return float(agreement[0]), float(np.mean(agreement[1:] ** 2))


def _innovations(series: Array, groups: Array) -> Array:
    """What neither a row's group nor the rows before it predict, as a direction."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), series.shape[1]))
    np.add.at(sums, places, series)
    centred = (series - (sums / sizes[:, None])[places]).T
    lags = min(_MOST_LAGS, len(series) // 10)
    windows = np.lib.stride_tricks.sliding_window_view(unit_rows(centred), lags + 1, axis=1)
    past, present = windows[..., :-1], windows[..., -1:]
    # The ridge leaves something of a series that has no noise at all.
    normal = past.mT @ past + 1e-6 * np.eye(lags)
    surprises = (present - past @ np.linalg.solve(normal, past.mT @ present))[..., 0]
    weighted = unit_rows(surprises) * centred.std(axis=1, keepdims=True)
    return unit_rows(np.pad(weighted.T, ((lags, 0), (0, 0))))
