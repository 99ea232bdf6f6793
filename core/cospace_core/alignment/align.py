"""The front function of an alignment of two tables of features."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.assess.quality import assess
from cospace_core.alignment.correspondence import couple
from cospace_core.alignment.fit.final import fit
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AlignmentReport
from cospace_core.alignment.reporting import report
from cospace_core.alignment.search.attempts import search
from cospace_core.alignment.task import prepare
from cospace_core.data.table import Table
from cospace_core.solution import Progress, Solution, no_progress

_LINK_ROWS = 200


def align(
    source: Table,
    target: Table,
    options: AlignmentOptions,
    anchors: Table | None = None,
    progress: Progress = no_progress,
    as_link: bool = False,
) -> Solution[AlignmentReport]:
    """Put two unpaired sets into one space. `fit.refine` states the objective.

    `as_link` is for a pair within a job of more sets, which needs few matches and less advice.

    >>> points = np.random.default_rng(0).normal(size=(30, 3))
    >>> summary = align(Table(points), Table(2 * points[::-1]), AlignmentOptions()).report
    >>> round(summary.scale, 3), summary.quality.verdict
    (0.5, 'reliable')
    """
    progress("prepare", 0.0)
    task = prepare(source, target, options, anchors)
    found = search(task, progress)
    space = fit(task, found, progress)
    # Anchors are judged among all rows, and a shape's matches are its pose.
    brief = as_link and not len(task.anchors.pairs) and (space.has_hubs or options.shared_features)
    matches = couple(task, space, progress, _LINK_ROWS if brief else None)
    assessment = assess(task, found, space, matches)
    return report(task, space, matches, assessment, found.estimate.initializer, as_link)


def warm_up() -> None:
    """Compile every kernel and finish every lazy import, so that no job pays for them."""
    rng = np.random.default_rng(0)
    first, second = (Table(rng.normal(size=(70, 8))) for _ in range(2))
    align(first, second, AlignmentOptions(effort="fast", beta=0.1))
    align(first, replace(first, values=first.values * 2), AlignmentOptions(overlap=0.9))
    wide = Table(rng.normal(size=(90, 70)).astype(np.float32))
    align(wide, wide, AlignmentOptions())
