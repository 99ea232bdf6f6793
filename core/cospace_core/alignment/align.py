"""The front function of an alignment."""

import numpy as np

from cospace_core.alignment.checks import DENSE_COUPLING_ENTRIES, check_alignment
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import (
    AlignmentQuality,
    AlignmentReport,
    CouplingSummary,
    Settings,
)
from cospace_core.arrays import Array, dense
from cospace_core.model import FittedView, Model, ViewMap
from cospace_core.neighbors import nearest
from cospace_core.solution import Progress, Solution, no_progress
from cospace_core.table import Table
from cospace_core.transport.dense import sinkhorn
from cospace_core.transport.problem import Marginals

_SAMPLE = 400
_BLURS = (0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 0.005)


def align(
    source: Table,
    target: Table,
    options: AlignmentOptions,
    anchors: Table | None = None,
    progress: Progress = no_progress,
) -> Solution[AlignmentReport]:
    """Wasserstein Procrustes from random starts, in each side's principal axes."""
    check_alignment(source, target, options, anchors)
    rng = np.random.default_rng(options.seed)
    size = min(source.columns, target.columns, source.rows, target.rows, options.dimension or 64)
    maps = [_principal_map(side, size) for side in (source, target)]
    x, y = maps[0].apply(source.values), maps[1].apply(target.values)
    tries = []
    for count in range(24):
        progress("search", count / 24)
        tries.append(
            _anneal(x[:_SAMPLE], y[:_SAMPLE], np.linalg.qr(rng.normal(size=(size, size)))[0])
        )
    cost, turn = min(tries, key=lambda found: found[0])
    maps[0] = ViewMap(maps[0].mean, maps[0].projection @ turn)
    x = x @ turn
    partners = nearest(x, y, 1).indices[:, 0]
    arrays = {
        "coupling.rows": np.arange(len(x)),
        "coupling.columns": partners,
        "coupling.mass": np.full(len(x), 1 / len(x)),
    }
    if len(x) * len(y) <= DENSE_COUPLING_ENTRIES:
        arrays["coupling.dense"] = sinkhorn(x, y, Marginals(_even(x), _even(y)), _BLURS[-1]).mass
    views = {
        name: FittedView(fit, rows, np.linalg.pinv(fit.projection), side.ids, side.labels)
        for name, fit, rows, side in zip(
            ("source", "target"), maps, (x, y), (source, target), strict=True
        )
    }
    report = AlignmentReport(
        dimension=size,
        scale=float(np.linalg.norm(maps[1].projection) / np.linalg.norm(maps[0].projection)),
        unit_input=False,
        unit_embedding=False,
        quality=AlignmentQuality(verdict="unreliable", reasons=["The fit has not been verified."]),
        cost=cost,
        history=[cost],
        converged=False,
        settings=Settings(
            map="similarity",
            normalize="none",
            epsilon=_BLURS[-1],
            beta=0,
            whitening=0,
            max_iter=len(_BLURS),
            tol=0,
            start="random",
        ),
        coupling=CouplingSummary(
            entries=len(x),
            kept_mass=1,
            marginal_error=float(
                np.abs(np.bincount(partners, minlength=len(y)) / len(x) - _even(y)).sum()
            ),
            unmatched_source=0,
            unmatched_target=0,
        ),
    )
    return Solution(Model("alignment", views), report, arrays)


def warm_up() -> None:
    """Compile every kernel, so that no job pays for it."""
    points = Table(np.random.default_rng(0).normal(size=(20, 2)))
    align(points, points, AlignmentOptions())


def _even(rows: Array) -> Array:
    return np.full(len(rows), 1 / len(rows))


def _principal_map(side: Table, size: int) -> ViewMap:
    sample = dense(side.values[:5000]).astype(np.float64)
    mean = sample.mean(axis=0)
    _, spreads, axes = np.linalg.svd(sample - mean, full_matrices=False)
    return ViewMap(mean, axes[:size].T * np.sqrt(len(sample)) / np.linalg.norm(spreads[:size]))


def _anneal(x: Array, y: Array, turn: Array) -> tuple[float, Array]:
    for blur in _BLURS:
        plan = sinkhorn(x @ turn, y, Marginals(_even(x), _even(y)), blur, sweeps=4)
        left, _, right = np.linalg.svd(x.T @ plan.mass @ y)
        turn = left @ right
    return -float(nearest(x @ turn, y, 1).scores.mean()), turn
