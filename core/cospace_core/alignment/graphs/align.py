"""The front function of graph matching: search, assess, and report as any alignment does."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, eye_array

from cospace_core.alignment.graphs.assess import assess
from cospace_core.alignment.graphs.checks import GraphPair, check_graphs
from cospace_core.alignment.graphs.search import Found, find_matching
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AlignmentReport, AnchorSummary, CouplingSummary, Settings
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.model.fitted import Model, rows_only_view
from cospace_core.numerics.arrays import Array, column_signs, unit_rows
from cospace_core.solution import Progress, Solution, no_progress
from cospace_core.transport.problem import DENSE_ENTRIES

_SIDES = ("source", "target")
_DIMENSION, _MOST_DIMENSIONS = 16, 256
_SMOOTHINGS = 30
# Sets apart the nodes that have the same neighbours, and is far more than support reaches.
_JITTER, _REACH = 1e-2, 1e-6


def align_graphs(
    source: View,
    target: View,
    options: AlignmentOptions,
    anchors: Table | None = None,
    progress: Progress = no_progress,
) -> Solution[AlignmentReport]:
    """Match the nodes of two graphs one to one, so that as many edges as possible are kept.

    The result's views are named source and target.

    >>> links = np.triu(np.random.default_rng(0).random((40, 40)) < 0.2, 1).astype(float)
    >>> kind = {name: ViewOptions(name=name, kind="graph") for name in ("a", "b")}
    >>> views = View(Table(links), kind["a"]), View(Table(links[::-1, ::-1]), kind["b"])
    >>> solution = align_graphs(*views, AlignmentOptions())
    >>> solution.arrays["source.match"][:3].tolist(), solution.report.quality.verdict
    ([39, 38, 37], 'reliable')
    """
    pair = check_graphs(source, target, options, anchors)
    found = find_matching(pair, options, progress)
    progress("report", 0.95)
    return solution_of(pair, found, options)


def solution_of(
    pair: GraphPair, found: Found, options: AlignmentOptions
) -> Solution[AlignmentReport]:
    """The matches that have support, with their verdict, coupling and model."""
    sizes = pair.nodes[0].rows, pair.nodes[1].rows
    comparable = max(1, round(min(np.multiply(sizes, options.shares))))
    judged = assess(pair, found, comparable)
    supported = judged.support >= 0.5
    supported[np.lexsort((-judged.confidence, ~supported))[comparable:]] = False
    match = np.where(supported, found.match, -1)
    confidence = judged.confidence * supported
    support = np.where(supported, judged.support, judged.support.clip(0, 0.49))

    arrays = {"source.match": match, "source.confidence": confidence, "source.support": support}
    opposite = {
        "match": np.where(supported, np.arange(sizes[0]), -1),
        "confidence": confidence,
        "support": support,
    }
    for name, values in opposite.items():
        # The last place takes what belongs to no target node.
        spread = np.full(sizes[1] + 1, -1 if name == "match" else 0, values.dtype)
        spread[found.match] = values
        arrays[f"target.{name}"] = spread[:-1]
    arrays |= _coupling(found, supported, options.shares != (1, 1))
    model = _model(pair, match, options)

    count, cost, known = int(supported.sum()), 2 - 2 * judged.kept_share, pair.anchors
    unscored = dict.fromkeys(("foscttm", "precision_at_1", "neighbor_recall_at_10"))
    anchor_summary = AnchorSummary(
        used=len(known.pairs),
        skipped=known.skipped,
        rejected=judged.rejected_anchors,
        heldout=0,
        **unscored,
    )
    report = AlignmentReport(
        dimension=model.views["source"].embedding.shape[1],
        scale=1,
        unit_input=False,
        unit_embedding=False,
        quality=judged.quality.model_copy(update={"expected_matches": float(confidence.sum())}),
        cost=cost,
        history=[cost],
        converged=True,
        settings=Settings(
            map="nodes",
            normalize="none",
            **dict.fromkeys(("epsilon", "beta", "whitening", "max_iter", "tol"), 0),
            overlap=(count / sizes[0], count / sizes[1]),
            start=found.best.start,
        ),
        coupling=CouplingSummary(
            entries=len(arrays["coupling.mass"]),
            kept_mass=1,
            marginal_error=0,
            unmatched_source=sizes[0] - count,
            unmatched_target=sizes[1] - count,
        ),
        anchors=anchor_summary if len(known.pairs) else None,
        notes=pair.notes,
    )
    return Solution(replace(model, verdict=report.quality.verdict), report, arrays)


def _coupling(found: Found, supported: Array, partial: bool) -> dict[str, Array]:
    """The pairs' shares of the draws, with a mass of 1. Unless `partial`, marginals are uniform."""
    shares: Any = found.shares
    count, width = shares.shape
    if partial and supported.any():
        plan = coo_array(
            diags_array(1.0 * supported) @ shares / shares.sum(axis=1)[supported].sum()
        )
    else:
        shares = (
            shares / max(count, width) / max(shares.sum(axis=0).max(), shares.sum(axis=1).max(), 1)
        )
        rest = [
            (1 / size - shares.sum(axis=axis)).clip(0) for size, axis in ((count, 1), (width, 0))
        ]
        plan = coo_array(shares + _north_west(*rest))
    arrays = {
        "coupling.rows": plan.row.astype(np.int64),
        "coupling.columns": plan.col.astype(np.int64),
        "coupling.mass": plan.data,
    }
    return arrays | ({"coupling.dense": plan.toarray()} if count * width <= DENSE_ENTRIES else {})


def _north_west(rows: Array, columns: Array) -> csr_array:
    """A sparse plan with these marginals, by the north-west corner rule."""
    edges = np.unique(np.concatenate([[0], rows.cumsum(), columns.cumsum()]))
    real = np.diff(edges) > 1e-14
    middles = ((edges[1:] + edges[:-1]) / 2)[real]
    ends = tuple(np.searchsorted(it.cumsum()[:-1], middles) for it in (rows, columns))
    return csr_array((np.diff(edges)[real], ends), shape=(len(rows), len(columns)))


def _model(pair: GraphPair, match: Array, options: AlignmentOptions) -> Model:
    """A spectral embedding of both graphs as one, in which matched nodes are a single point."""
    width, alone = pair.nodes[1].rows, match < 0
    places = np.where(alone, width + alone.cumsum() - 1, match), np.arange(width)
    size = width + int(alone.sum())
    joined = eye_array(size, format="csr") * 1e-9
    for graph, own in zip(pair.adjacency, places, strict=True):
        edges = abs(graph).sqrt().tocoo()
        joined = joined + csr_array(
            (edges.data / edges.data.mean(), (own[edges.row], own[edges.col])), (size, size)
        )
    dimension = min(options.dimension or _DIMENSION, _MOST_DIMENSIONS, size - 1)
    points = _spectral(csr_array(joined + joined.T), dimension, np.random.default_rng(options.seed))
    views = {
        name: replace(rows_only_view(points[own], nodes.ids, nodes.labels), reach={other: _REACH})
        for name, other, nodes, own in zip(_SIDES, _SIDES[::-1], pair.nodes, places, strict=True)
    }
    return Model("alignment", views)


def _spectral(graph: csr_array, dimension: int, rng: np.random.Generator) -> Array:
    """Roughly the top eigenvectors after the first of the regularised `D^-1/2 A D^-1/2`, with rows
    of length 1 (Qin and Rohe 2013)."""
    degrees = graph.sum(axis=1)
    scales = diags_array((degrees + degrees.mean()) ** -0.5)
    smoother = scales @ graph @ scales
    basis = rng.normal(size=(len(degrees), dimension + 1))
    for step in range(1, _SMOOTHINGS + 1):
        basis += 1.5 * (smoother @ basis)
        basis = basis if step % 10 else np.linalg.qr(basis)[0]
    vectors = basis @ np.linalg.eigh(basis.T @ (smoother @ basis))[1][:, ::-1]
    points = unit_rows(vectors * column_signs(vectors))[:, 1:]
    return np.asarray(points + _JITTER * rng.normal(size=points.shape))


def warm_up() -> None:
    """Compile every kernel, so that no job pays for it."""
    path = Table(np.eye(30, k=1))
    source, target = (View(path, ViewOptions(name=name, kind="graph")) for name in _SIDES)
    align_graphs(source, target, AlignmentOptions(effort="fast"))
