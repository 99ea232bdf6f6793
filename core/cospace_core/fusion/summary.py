"""Puts an embedding's report together."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cospace_core.coordinates.checks import zero_row_notes
from cospace_core.coordinates.scaling import Coordinates
from cospace_core.data.hints import input_hints
from cospace_core.fusion.checks import Problem
from cospace_core.fusion.distortion import commensurability_error, fidelity_errors
from cospace_core.fusion.gcca import Fit
from cospace_core.fusion.heldout import at_unit_length, heldout_correlations, match_view, view_gains
from cospace_core.fusion.incomplete import missing_values
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.fusion.report import EmbeddingReport, EmbeddingSettings, HeldOut, ViewReport
from cospace_core.fusion.selection import Selection, Settings
from cospace_core.fusion.verdict import FEW_OBJECTS, judge
from cospace_core.fusion.views import MDS_VALUES
from cospace_core.model.fitted import FittedView
from cospace_core.numerics.parallel import parallel_map


def summarize(
    problem: Problem,
    options: EmbeddingOptions,
    scalings: Sequence[Coordinates],
    selection: Selection,
    settings: Settings,
    fit: Fit,
    fitted: Sequence[FittedView],
    held_out: HeldOut,
) -> EmbeddingReport:
    names = [view.name for view in problem.views]
    embeddings = [view.embedding for view in fitted]
    folds = selection.embed_folds(settings)
    heldout = heldout_correlations(folds) if folds else np.empty(0)
    folds = at_unit_length(folds, settings.unit_embedding)
    matchings = parallel_map(lambda view: match_view(folds, view), range(len(names)))
    gains = view_gains(folds, matchings)
    fidelity = fidelity_errors(scalings, embeddings)
    present = problem.rows >= 0
    views = {
        name: ViewReport(
            rows=len(embeddings[k]),
            training_rows=int(present[k, problem.training].sum()),
            missing_objects=int((~present[k]).sum()),
            unpaired_rows=int((present[k] & (present.sum(axis=0) == 1)).sum()),
            missing_share=missing_values(problem.views[k]).mean() / problem.views[k].table.columns,
            unit_input=fitted[k].map.unit_input,
            mds_dimension=len(fit.weights[k]),
            spectrum=scalings[k].axes.eigenvalues.tolist(),
            negative_share=scalings[k].axes.negative_share,
            fidelity_error=fidelity[k],
            heldout_foscttm=matching.foscttm if matching else None,
            gain=gains[k],
        )
        for k, (name, matching) in enumerate(zip(names, matchings, strict=True))
    }
    features = [views[view.name] for view in problem.views if view.is_linear]
    return EmbeddingReport(
        dimension=len(fit.correlations),
        unit_input=bool(features) and all(view.unit_input for view in features),
        unit_embedding=settings.unit_embedding,
        quality=judge(
            dict(zip(names, matchings, strict=True)),
            heldout,
            fit.correlations,
            held_out,
            _scarce(problem, scalings),
        ),
        correlations=fit.correlations.tolist(),
        heldout_correlations=heldout.tolist(),
        fidelity_error=float(np.mean(fidelity)),
        commensurability_error=commensurability_error(
            embeddings, problem.rows[:, problem.training]
        ),
        objects=present.shape[1],
        training_objects=len(problem.training),
        held_out=held_out,
        settings=EmbeddingSettings(
            mds_dimension=settings.mds_dimension,
            regularization=settings.regularization,
            weighting=settings.weighting,
        ),
        views=views,
        notes=[*_notes(options, len(fit.correlations), views), *_input_notes(problem, held_out)],
    )


def _scarce(problem: Problem, scalings: Sequence[Coordinates]) -> dict[str, float]:
    """For each view with more directions than its few objects, how much of a new row's variance
    the objects span. Row i lies `1 / sqrt(G+_ii)` from the others' span, for the Gram matrix G."""
    spans = {}
    for index, (view, found) in enumerate(zip(problem.views, scalings, strict=True)):
        rows, squares = problem.training_rows(index), found.axes.eigenvalues
        rows = rows[rows >= 0]
        if len(squares) + 1 == len(rows) < FEW_OBJECTS:
            unspanned = 1 / np.square(found.array()[rows] / squares).sum(axis=1)
            spans[view.name] = float(1 - unspanned.mean() * len(squares) / squares.sum())
    return spans


def _notes(
    options: EmbeddingOptions, dimension: int, views: Mapping[str, ViewReport]
) -> Iterator[str]:
    if options.dimension and dimension < options.dimension:
        ranks = ", ".join(f"{view.mds_dimension} in {name!r}" for name, view in views.items())
        yield (
            f"The dimension is capped at {dimension}, not {options.dimension}, by the rank of the "
            f"views' MDS coordinates: {ranks}."
        )
    for name, view in views.items():
        if options.mds_dimension and view.mds_dimension < options.mds_dimension:
            yield (
                f"View {name!r} has rank {view.mds_dimension} (its positive eigenvalues), so it "
                f"keeps that many MDS axes, not {options.mds_dimension}."
            )
        if not options.mds_dimension and view.rows * view.mds_dimension > MDS_VALUES:
            yield (
                f"The array {name}.mds holds only the leading axes of the {view.mds_dimension} "
                "that were used. Give mds_dimension to get them all."
            )
        if view.unpaired_rows:
            yield (
                f"View {name!r} has {view.unpaired_rows} rows that no other view has. They are "
                "left out of training, and still embedded."
            )


def _input_notes(problem: Problem, held_out: HeldOut) -> Iterator[str]:
    yield from problem.notes
    for view in problem.views:
        yield from zero_row_notes(view)
        if view.options.kind == "features":
            yield from input_hints(view.table, view.place)
        if (gaps := missing_values(view)).any():
            yield (
                f"{view.place} lacks {gaps.sum()} of its {view.table.values.size} values. They "
                "are estimated from the rest of their rows, and the "
                f"{(gaps == view.table.columns).sum()} rows that lack all count as absent."
            )
    if held_out == "blocks":
        yield "Neighbouring rows resemble each other, so whole blocks of rows were held out."
    bare = [view.name for view in problem.views if view.table.ids is None]
    if 0 < len(bare) < len(problem.views):
        yield f"Rows are joined by position, not by id, because view {bare[0]!r} has no ids."
