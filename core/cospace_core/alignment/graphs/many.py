"""Three or more graphs: pairs are matched on their edges, and then made to agree around cycles.

Nodes of all graphs are grouped into items, each with at most one node of a graph. Any two graphs
are matched through those, so every way from one to another gives the same answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csr_array

from cospace_core.alignment.graphs.align import align_pair
from cospace_core.alignment.graphs.checks import DENSE_NODES, Graphs
from cospace_core.alignment.graphs.results import NodeMatches, coupling, joint_model
from cospace_core.alignment.many.cycles import cycles
from cospace_core.alignment.many.links import Link, Pair, Sets, find_links
from cospace_core.alignment.many.reporting import quality
from cospace_core.alignment.many.tree import Tree
from cospace_core.alignment.report import AlignmentReport
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Progress, Solution

# For each pair that was aligned, in both orders: the first graph's matches in the second.
Linked = dict[Pair, NodeMatches]


def align_many_graphs(graphs: Graphs, sets: Sets, progress: Progress) -> Solution[AlignmentReport]:
    """`sets` holds the graphs' nodes. One that fits no other is matched to nothing."""
    linked: Linked = {}
    small = all(nodes.rows <= DENSE_NODES for nodes in graphs.nodes)
    # Results are told against the first graph, so it meets the others first.
    order = sorted(sets.anchors, key=lambda pair: -len(sets.anchors[pair]))
    links = find_links(sets, progress, partial(_link, graphs, linked), order, small)
    tree = Tree.of(links, len(sets.tables))
    closed = cycles(sets, tree, links, partial(_cycle_error, tree, linked))
    progress("couple", 0.9)
    used = [link for link in tree.branches.values() if link.trust]
    used += [cycle.link for cycle in closed if cycle.link and not cycle.broken]
    items = _Items.of(
        [nodes.rows for nodes in graphs.nodes], {it.pair: linked[it.pair] for it in used}
    )
    names, others = sets.names, items.matches_in_first()
    first, arrays = others[0].reversed(graphs.nodes[0].rows), dict[str, Array]()
    for name, matches in zip(names, [first, *others], strict=True):
        arrays |= matches.arrays(name)

    progress("report", 0.95)
    sizes, rows = (graphs.nodes[0].rows, graphs.nodes[1].rows), np.flatnonzero(first.match >= 0)
    shares = csr_array((np.ones(len(rows)), (rows, first.match[rows])), sizes)
    plan, summary = coupling(shares, first.match >= 0, sets.options)
    model = joint_model(dict(zip(names, graphs.nodes, strict=True)), items.of_nodes, sets.options)
    direct = next((link.report for link in links if link.pair == (0, 1)), None)
    base, overlap = direct or tree.best_link(1).report, tuple(len(rows) / size for size in sizes)
    judged = quality(sets, tree, links, closed).model_copy(
        update={
            "rivals": direct.quality.rivals if direct else [],
            "expected_matches": float(first.confidence.sum()),
        }
    )
    changes = {
        "dimension": model.views[names[0]].embedding.shape[1],
        "quality": judged,
        "settings": base.settings.model_copy(update={"overlap": overlap}),
        "coupling": summary,
        "anchors": direct and direct.anchors,
    }
    return Solution(
        replace(model, verdict=judged.verdict), base.model_copy(update=changes), arrays | plan
    )


def _link(
    graphs: Graphs, linked: Linked, sets: Sets, pair: Pair, effort: str, progress: Progress
) -> Link:
    options = sets.options.model_copy(update={"effort": effort})
    solution = align_pair(
        graphs.pair(pair, sets.ties.get(pair), sets.by_id(pair)), options, progress
    )
    forward = NodeMatches(*(solution.arrays[f"source.{name}"] for name in NodeMatches._fields))
    linked[pair], linked[pair[::-1]] = forward, forward.reversed(sets.tables[pair[1]].rows)
    rows = np.flatnonzero(forward.confidence > 0.5)
    return Link(pair, {}, solution.report, np.column_stack([rows, forward.match[rows]]))


def _cycle_error(tree: Tree, linked: Linked, pair: Pair, known: Array) -> float:
    """How many fewer of the `known` pairs (k, 2) the tree agrees with than its confidence promises.

    A lost node counts a half, as the share of rows that lie closer than a random partner does.
    """
    up, down = ([*tree.path(view), tree.root] for view in pair)
    meeting = next(view for view in up if view in down)
    way = up[: up.index(meeting)] + down[down.index(meeting) :: -1]
    nodes, promised = known[:, 0], np.ones(len(known))
    if own := linked.get(pair):
        promised = np.where(own.match[nodes] == known[:, 1], own.confidence[nodes], 1)
    for step in pairwise(way):
        promised, nodes = promised * linked[step].confidence[nodes], linked[step].match[nodes]
    lost = promised.sum() - np.sum((nodes == known[:, 1]) & (promised > 0))
    # One node more, so that a lone miss does not break a cycle.
    return float(max(lost, 0) / (promised.sum() + 1) / 2)


@dataclass(frozen=True)
class _Items:
    """All graphs' nodes are numbered in turn, from `starts`, and `item` (N,) groups them.

    `ends` (p, 2) are the matched pairs that lie within an item, with their two measures.
    """

    starts: Array
    item: Array
    ends: Array
    confidence: Array
    support: Array

    @classmethod
    def of(cls, sizes: Sequence[int], linked: Mapping[Pair, NodeMatches]) -> "_Items":
        """Kruskal's algorithm, with a pair's own confidence and that of each way round a third."""
        starts, parts = np.cumsum([0, *sizes]), [np.empty((0, 4))]
        for (a, b), (match, *measures) in linked.items():
            numbers = starts[a] + np.arange(len(match)), starts[b] + match
            parts.append(np.column_stack([*numbers, *measures])[match >= 0])
        table, count = np.vstack(parts), int(starts[-1])
        ends, (confidence, support) = table[:, :2].astype(int), table[:, 2:].T
        direct = csr_array((confidence, tuple(ends.T)), (count, count))
        direct = csr_array(direct + direct.T)
        votes = confidence + (direct[ends[:, 0]] * direct[ends[:, 1]]).sum(axis=1)
        # For each item's root, a bit for each graph that has a node in it.
        held = [1 << view for view, size in enumerate(sizes) for _ in range(size)]
        groups = DisjointSet(range(count))
        for near, far in ends[np.argsort(-votes, kind="stable")].tolist():
            own, other = held[groups[near]], held[groups[far]]
            if not own & other:
                groups.merge(near, far)
                held[groups[near]] = own | other
        item = np.unique([groups[node] for node in range(count)], return_inverse=True)[1]
        within = item[ends[:, 0]] == item[ends[:, 1]]
        return cls(starts, item, ends[within], confidence[within], support[within])

    @property
    def of_nodes(self) -> list[Array]:
        return np.split(self.item, self.starts[1:-1])

    def matches_in_first(self) -> list[NodeMatches]:
        """For every other graph. Along the best way there, confidences multiply."""
        first = np.full(len(self.item), -1)
        first[self.of_nodes[0]] = np.arange(self.starts[1])
        confidence, support = np.zeros((2, len(self.item)))
        confidence[: self.starts[1]] = support[: self.starts[1]] = 1
        for _ in self.starts[2:]:
            for near, far in self.ends.T, self.ends.T[::-1]:
                np.maximum.at(confidence, far, confidence[near] * self.confidence)
                np.maximum.at(support, far, np.minimum(support[near], self.support))
        whole = first[self.item], confidence, support
        return [NodeMatches(*(it[a:b] for it in whole)) for a, b in pairwise(self.starts[1:])]
