"""The front function of graph matching: search, assess, and report as any alignment does."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.checks import SIDES
from cospace_core.alignment.graphs.assess import assess
from cospace_core.alignment.graphs.checks import GraphPair, check_graphs
from cospace_core.alignment.graphs.results import NodeMatches, coupling, joint_model
from cospace_core.alignment.graphs.search import Found, find_matching
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AlignmentReport, AnchorSummary, Settings
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.solution import Progress, Solution, no_progress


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
    pair = check_graphs([source, target], options).pair((0, 1), anchors, options.anchor_ids)
    return align_pair(pair, options, progress)


def align_pair(
    pair: GraphPair, options: AlignmentOptions, progress: Progress
) -> Solution[AlignmentReport]:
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
    support = np.where(supported, judged.support, judged.support.clip(0, 0.49))
    matches = NodeMatches(found.match, judged.confidence, support)
    source, target = matches.supported(), matches.reversed(sizes[1]).supported()
    plan, summary = coupling(found.shares, supported, options)
    arrays = source.arrays("source") | target.arrays("target") | plan
    items = np.where(supported, source.match, sizes[1] + (~supported).cumsum() - 1)
    nodes = dict(zip(SIDES, pair.nodes, strict=True))
    model = joint_model(nodes, [items, np.arange(sizes[1])], options)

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
        quality=judged.quality.model_copy(
            update={"expected_matches": source.confidence.sum().item()}
        ),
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
        coupling=summary,
        anchors=anchor_summary if len(known.pairs) else None,
        notes=pair.notes,
    )
    return Solution(replace(model, verdict=report.quality.verdict), report, arrays)


def warm_up() -> None:
    """Compile every kernel, so that no job pays for it."""
    path = Table(np.eye(30, k=1))
    source, target = (View(path, ViewOptions(name=name, kind="graph")) for name in SIDES)
    align_graphs(source, target, AlignmentOptions(effort="fast"))
