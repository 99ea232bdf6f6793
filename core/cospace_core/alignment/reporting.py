"""Puts the parts of a finished alignment together as its model, report and arrays."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.correspondence import Correspondence
from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.fit.superposition import superposition_of
from cospace_core.alignment.flexible.correction import would_gain
from cospace_core.alignment.migration.forecast import WORTHWHILE
from cospace_core.alignment.report import AlignmentQuality, AlignmentReport, AnchorSummary, Settings
from cospace_core.alignment.samples import spread_of
from cospace_core.alignment.task import Task
from cospace_core.model.fitted import Model
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution

_NOTABLE_ERROR = 0.1


def report(
    task: Task,
    space: CommonSpace,
    matches: Correspondence,
    assessment: tuple[AlignmentQuality, AnchorSummary | None],
    initializer: str,
    as_link: bool,
) -> Solution[AlignmentReport]:
    fitted, (quality, anchors) = space.fitted, assessment
    matches = matches.doubted(quality.rivals)
    expected = float(matches.sides[0].confidence.sum())
    quality = quality.model_copy(update={"expected_matches": expected})
    if not (as_link and quality.verdict == "reliable"):
        quality = _with_flexible_advice(quality, task, space)
    settings, by_id = fitted.settings, task.options.anchor_ids
    pairs = task.anchors.pairs if by_id else _matched_pairs(matches)
    superposition, rotation = superposition_of(space, pairs, by_id)
    summary = AlignmentReport(
        dimension=space.dimension,
        scale=1 / superposition.factor if superposition else _scale(space, matches),
        unit_input=fitted.samples[0].unit_input,
        unit_embedding=settings.spherical,
        quality=quality,
        cost=fitted.history[-1],
        history=fitted.history,
        converged=fitted.converged,
        settings=Settings(
            map="flexible" if task.options.map == "flexible" else settings.map,
            normalize=fitted.samples[0].normalize,
            epsilon=matches.epsilon,
            beta=settings.beta,
            whitening=settings.whitening,
            max_iter=settings.max_iter,
            tol=settings.tol,
            overlap=matches.overlap,
            start=initializer,
        ),
        coupling=matches.summary,
        superposition=superposition,
        anchors=anchors,
        migration=space.migration.report if space.migration else None,
        notes=_dimension_notes(task, space) + _coupling_notes(task, matches),
    )
    return Solution(_model(space, matches), summary, matches.arrays() | rotation)


def _with_flexible_advice(
    quality: AlignmentQuality, task: Task, space: CommonSpace
) -> AlignmentQuality:
    if task.options.map not in ("auto", "linear") or quality.verdict == "unreliable":
        return quality
    if space.migration is not None:
        gains = (space.migration.report.gain_from_flexible or 0) >= WORTHWHILE
    else:
        x, y = space.coordinates
        gains = not space.has_hubs and would_gain(x, y, space.fitted.settings.spherical)
    advice = 'Set map to "flexible": a smooth correction does better on held-out rows.'
    return quality.model_copy(update={"advice": [*quality.advice, advice]}) if gains else quality


def _model(space: CommonSpace, matches: Correspondence) -> Model:
    """With what the job has measured, so that queries need not, if that holds on the axes shown."""
    model = space.model()
    if space.finished is None and space.dimension < space.fitted.projections.rank:
        return model
    names, views = list(model.views), dict(model.views)
    for side, (name, other) in enumerate((names, names[::-1])):
        crowding = matches.sides[side].crowding
        views[name] = replace(
            views[name],
            crowding={other: crowding} if model.hubness and crowding is not None else {},
            reach={other: space.unit * matches.reach[1 - side]},
        )
    return replace(model, views=views)


def _matched_pairs(matches: Correspondence) -> Array:
    """Those of the side with fewer rows, each of which can have a partner of its own."""
    side = len(matches.sides[1].match) < len(matches.sides[0].match)
    partners = matches.sides[side].match
    rows = np.flatnonzero(partners >= 0)
    return np.column_stack([rows, partners[rows]])[:, :: -1 if side else 1]


def _scale(space: CommonSpace, matches: Correspondence) -> float:
    """The size of the source over that of the target, each over its rows that have support."""
    fitted = space.fitted
    if fitted.settings.printed:
        return fitted.projections.k * fitted.samples[0].spread / fitted.samples[1].spread
    spreads = []
    for sample, side in zip(fitted.samples, matches.sides, strict=True):
        held = side.match[sample.index] >= 0
        if held.all() or held.sum() < 2:
            spreads.append(sample.spread)
        else:
            spreads.append(spread_of(sample.values[sample.index[held]], sample.weights[held]))
    return spreads[0] / max(spreads[1], 1e-300)


def _dimension_notes(task: Task, space: CommonSpace) -> list[str]:
    asked, rank = task.options.dimension, space.fitted.projections.rank
    if asked is not None and asked > rank:
        return [f"dimension is capped at {rank}, the rank that the sets share, not {asked}."]
    columns = min(table.columns for table in task.tables)
    if asked is None and space.dimension < columns:
        return [
            f"dimension is {space.dimension}, not {columns}: it is capped at the rank that the "
            "sets share, less any axes that add almost nothing."
        ]
    return []


def _coupling_notes(task: Task, matches: Correspondence) -> list[str]:
    notes, (first, second), error = [], matches.overlap, matches.summary.marginal_error
    if min(task.options.shares) == 1 and min(first, second) < 0.995:
        notes.append(
            "Some rows have no counterpart. The map, the scale and the matches leave them out, but "
            f"the coupling places every row. Set overlap to [{first:.3g}, {second:.3g}] to free it."
        )
    if error > _NOTABLE_ERROR:
        notes.append(
            f"The Sinkhorn loop stopped with {error / 2:.0%} of the mass out of place, as happens "
            "when many rows have no counterpart near them. Set overlap, or raise epsilon. The "
            "embeddings and the matches do not depend on it."
        )
    return notes
