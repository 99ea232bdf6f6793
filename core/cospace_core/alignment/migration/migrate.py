"""From a linear model and many known pairs to the best way back in both directions, and a report.

The common space keeps its shape, since that was chosen for matching. What changes is each view's
way back, which becomes a regression from the other view's rows.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from threading import Lock

import numpy as np

from cospace_core.alignment.migration.direction import Direction, Hyperparameters
from cospace_core.alignment.migration.forecast import forecast
from cospace_core.alignment.migration.regression import Regression
from cospace_core.alignment.migration.report import MigrationReport
from cospace_core.alignment.migration.retrieval import standard_error
from cospace_core.alignment.migration.space import PrincipalView
from cospace_core.alignment.migration.tuning import calibrated, choose_settings
from cospace_core.alignment.moments import paired_axes
from cospace_core.data.table import Table
from cospace_core.model.fitted import FittedView, Model
from cospace_core.numerics.arrays import Array, dense, thinned
from cospace_core.numerics.index import mutual_nearest
from cospace_core.numerics.metrics import neighbor_recall
from cospace_core.numerics.parallel import parallel_map

# Fewer pairs cannot choose settings, and more than the most change no figure.
FEWEST_PAIRS = 100
_MOST_PAIRS = 50_000
_MOST_QUERIES = 1000
# Unpaired rows teach a first map, each through its three nearest rows of the other side.
_MOST_UNPAIRED = 12_000
_STAND_INS = 3
_MOST_SEARCHED = 100_000
# A flexible map is closer than a linear one if it leaves less than this share of its error.
_CLOSER = 0.995


@dataclass(frozen=True)
class Migration:
    """`neighbor_recall` is that of held-out source rows among the target's own rows."""

    model: Model
    report: MigrationReport
    neighbor_recall: float


def can_migrate(tables: Mapping[str, Table], pairs: Array) -> bool:
    """Whether two sets of embeddings are dense, and have enough pairs to test a map on."""
    is_dense = all(isinstance(table.values, np.ndarray) for table in tables.values())
    return is_dense and min(len(np.unique(side)) for side in pairs.T) >= FEWEST_PAIRS


def migrate(
    model: Model,
    tables: Mapping[str, Table],
    pairs: Array,
    flexible: bool,
    seed: int = 0,
    done: Callable[[float], None] = lambda _: None,
) -> Migration:
    """`pairs` (n, 2) holds rows of the model's first and second view that are the same item.

    Both views must have `unit_embedding`. `done` hears what share of the work is.
    """
    steps, lock = count(1), Lock()

    def tick() -> None:
        with lock:
            done(next(steps) / (10 if flexible else 4))

    spaces = parallel_map(
        lambda name: PrincipalView.of(model.views[name], dense(tables[name].values)), model.views
    )
    priors = _priors(spaces[0], spaces[1], pairs)
    tick()
    pairs = _one_to_one(pairs, np.random.default_rng(seed))
    held = min(len(pairs) // 5, _MOST_QUERIES)
    forward = Direction(spaces[0], spaces[1], pairs[:, 0], pairs[:, 1], held, priors[0])
    backward = Direction(spaces[1], spaces[0], pairs[:, 1], pairs[:, 0], held, priors[1])
    (settings, there), (_, back) = parallel_map(
        lambda d: _fit(d, flexible, tick), (forward, backward)
    )
    report = forecast(forward, backward, (there, back), settings, flexible)
    views = dict(zip(model.views, _views(spaces, (there, back)), strict=True))
    return Migration(replace(model, views=views), report, _neighbor_recall(forward, there))


def _one_to_one(pairs: Array, rng: np.random.Generator) -> Array:
    """Shuffled, and with no row twice, since its other pair would give a left-out row away."""
    once = pairs
    for side in (0, 1):
        once = once[np.unique(once[:, side], return_index=True)[1]]
    return np.asarray(rng.permutation(once if len(once) >= FEWEST_PAIRS else pairs)[:_MOST_PAIRS])


def _priors(
    source: PrincipalView, target: PrincipalView, pairs: Array
) -> tuple[Array | None, Array | None]:
    """The orthogonal map that takes unpaired rows to their nearest ones, in each direction."""
    first, second = (
        thinned(np.setdiff1d(np.arange(len(space.rows)), paired), _MOST_UNPAIRED)
        for space, paired in zip((source, target), pairs.T, strict=True)
    )
    if min(len(first), len(second)) < FEWEST_PAIRS:
        return None, None
    near = mutual_nearest(source.view.embedding[first], target.view.embedding[second], _STAND_INS)
    x, y = source.scores(first), target.scores(second)
    cross = x.T @ y[near[0].indices].mean(axis=1) + x[near[1].indices].mean(axis=1).T @ y
    left, _, right = paired_axes(cross)
    return left @ right, (left @ right).T


def _fit(
    problem: Direction, flexible: bool, tick: Callable[[], None]
) -> tuple[Hyperparameters, Regression]:
    """The flexible map only where it beats the linear one."""
    settings = choose_settings(problem, flexible=False)
    line = problem.linear(settings)
    tick()
    if not flexible:
        return settings, calibrated(problem, line)
    bent_settings = choose_settings(problem, flexible=True)
    tick()
    bent = problem.flexible(bent_settings)
    tick()
    tested = len(bent.predicted)
    errors = [np.sum((fit.predicted[-tested:] - problem.y[-tested:]) ** 2) for fit in (line, bent)]
    line, bent, same = calibrated(problem, line), calibrated(problem, bent), problem.last(tested)
    tick()
    gain = same.recalls(bent) - same.recalls(line.last(tested))
    # Where the queries are too few to tell the maps apart, the errors of all pairs can.
    bar = standard_error(gain) * (-1 if errors[1] < _CLOSER * errors[0] else 1)
    return (bent_settings, bent) if gain.mean() > bar else (settings, line)


def _views(spaces: list[PrincipalView], fits: tuple[Regression, Regression]) -> list[FittedView]:
    """`fits[i]` reads `spaces[i]`, and so becomes the way back of the other view."""
    dimension = min(len(space.spreads) for space in spaces)
    carried = [
        space.carrying(fit.linear, fit.bumps.basis.shape[1] if fit.bumps else 0, dimension)
        for space, fit in zip(spaces, fits, strict=True)
    ]

    def with_way_back(side: int) -> FittedView:
        fit, reading, axes = fits[1 - side], carried[1 - side][1], spaces[side].basis.T
        if (bumps := fit.correction()) is not None:
            basis, outputs = (m.astype(np.float32) for m in (reading @ bumps.basis, bumps.axes))
            bumps = replace(bumps, basis=basis, axes=outputs @ axes)
        inverse = reading @ fit.linear @ axes
        return replace(carried[side][0], inverse=inverse, inverse_residual=bumps, crowding={})

    return [with_way_back(0), with_way_back(1)]


def _neighbor_recall(problem: Direction, fit: Regression) -> float:
    target, partners = problem.target, problem.targets[-problem.held :]
    rows = np.union1d(thinned(np.arange(len(target.rows)), _MOST_SEARCHED), partners)
    mapped = problem.native(fit.predicted[-problem.held :])
    return neighbor_recall(mapped, target.native(rows), np.searchsorted(rows, partners))
