"""What can be said about matching graphs before solving. The API runs this at submission."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from cospace_core.alignment.checks import Anchors, find_anchors
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.coordinates.checks import check_layout
from cospace_core.coordinates.graphs import Graph, read_graphs
from cospace_core.data.columns import column_order, take_columns
from cospace_core.data.table import Table, check_finite, check_lengths, find_rows
from cospace_core.data.views import View
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array, Matrix

# Annealing holds a few matrices of this many nodes squared. Larger graphs anneal their cores.
DENSE_NODES = 2500
_UNUSED_OPTIONS = ("map", "normalize", "beta", "epsilon", "whitening", "max_iter", "tol")


@dataclass(frozen=True)
class GraphPair:
    """`nodes` are tables whose values are the adjacency matrices: affinities, with no loops.

    An undirected graph's is symmetric. `attributes` have one row a node, and the same columns.
    """

    nodes: tuple[Table, Table]
    directed: bool
    attributes: tuple[Matrix, Matrix] | None
    anchors: Anchors
    notes: list[str]

    @property
    def adjacency(self) -> tuple[csr_array, csr_array]:
        return csr_array(self.nodes[0].values), csr_array(self.nodes[1].values)


@dataclass(frozen=True)
class Graphs:
    """Any number of graphs, with the fields of a `GraphPair`."""

    nodes: list[Table]
    directed: bool
    attributes: list[Matrix] | None
    notes: list[str]

    def pair(self, places: tuple[int, int], anchors: Table | None, by_id: bool) -> GraphPair:
        a, b = places
        nodes, attributes = (self.nodes[a], self.nodes[b]), self.attributes
        both = None if attributes is None else (attributes[a], attributes[b])
        return GraphPair(
            nodes, self.directed, both, find_anchors(*nodes, anchors, by_id), self.notes
        )


def check_graphs(given: Sequence[View], options: AlignmentOptions) -> Graphs:
    """Refuse what cannot be matched, and read the graphs."""
    views = [check_layout(_named_by_features(view)) for view in given]
    graphs = list(read_graphs(views, paired=False).values())
    matrices = [_affinities(view, graph) for view, graph in zip(views, graphs, strict=True)]
    directions = [_is_directed(*side) for side in zip(views, graphs, matrices, strict=True)]
    notes = []
    if any(directions) and not all(directions):
        some = "one graph is" if sum(directions) == 1 else "some graphs are"
        notes.append(f"Only {some} directed, so the directions of edges are ignored.")
    unused = [n for n in _UNUSED_OPTIONS if getattr(options, n) not in (None, "auto")]
    unused += ["weights"] * any(view.table.weights is not None for view in views)
    unused += ["hop_cap"] * any(view.options.hop_cap is not None for view in views)
    if unused:
        notes.append(f"Graphs are matched on their edges, with no use for {', '.join(unused)}.")
    nodes = [
        Table(matrix if all(directions) else _undirected(matrix), graph.ids, view.table.labels)
        for view, graph, matrix in zip(views, graphs, matrices, strict=True)
    ]
    return Graphs(nodes, all(directions), _attributes(views, nodes), notes)


def estimate_graphs_bytes(graphs: Graphs) -> int:
    """Peak memory of the solver beyond its inputs."""
    every = [csr_array(nodes.values) for nodes in graphs.nodes]
    *_, other, largest = sizes = sorted(graph.shape[0] for graph in every)
    core = min(largest, DENSE_NODES) * min(other, DENSE_NODES)
    # A graph with many of all possible edges may be annealed whole.
    if any(graph.nnz > 0.025 * graph.shape[0] ** 2 for graph in every):
        core = largest * other
    return 48 * core + 4000 * sum(sizes) + 200 * sum(graph.nnz for graph in every) + (128 << 20)


def _named_by_features(view: View) -> View:
    """An edge list takes the nodes that its features name, which may have no edge."""
    table, features = view.table, view.features
    is_list = table.pairs is not None or table.rows != table.columns
    if features is None or table.ids is not None or not is_list:
        return view
    table = replace(table, ids=features.ids, labels=table.labels or features.labels)
    return replace(view, table=table)


def _affinities(view: View, graph: Graph) -> csr_array:
    """Repeated edges count once, with their mean weight."""
    check_lengths(graph.size, view.place, ids=graph.ids, labels=view.table.labels)
    meaning, weights = view.options.edge_weights, graph.weights.astype(np.float64)
    if meaning == "ignore":
        weights = np.ones_like(weights)
    elif meaning == "lengths":
        if (weights < 0).any():
            raise InputError("bad_graph", f"{view.place} has an edge of length {weights.min():g}.")
        weights = 1 / weights.clip(weights.min(where=weights > 0, initial=1e300))
    real = (graph.ends[:, 0] != graph.ends[:, 1]) & (weights != 0)
    if not real.any():
        raise InputError("no_spread", f"{view.place} has no edges between different nodes.")
    ends, shape = tuple(graph.ends[real].T), (graph.size, graph.size)
    matrix = csr_array((weights[real] / np.abs(weights[real]).max(), ends), shape=shape)
    matrix.data /= csr_array((np.ones(real.sum()), ends), shape=shape).data
    return matrix


def _is_directed(view: View, graph: Graph, matrix: csr_array) -> bool:
    """One triangle of a matrix is how undirected graphs are often saved, so it has no direction."""
    if view.options.directed is not None or not graph.is_matrix:
        return bool(view.options.directed)
    rows, columns = matrix.nonzero()
    both_triangles = (rows < columns).any() and (rows > columns).any()
    return bool(both_triangles and abs(matrix - matrix.T).max() > 1e-3)


def _undirected(matrix: csr_array) -> csr_array:
    present = matrix.astype(bool).astype(np.float64)
    return csr_array((matrix + matrix.T).multiply((present + present.T).power(-1)))


def _attributes(views: list[View], nodes: list[Table]) -> list[Matrix] | None:
    """With their columns in the last graph's order."""
    if all(view.features is None for view in views):
        return None
    *tables, last = (_node_features(view, own) for view, own in zip(views, nodes, strict=True))
    ordered = []
    for view, table in zip(views, tables, strict=False):
        places = f"{view.name}.features", f"{views[-1].name}.features"
        table = take_columns(table, column_order(table.column_names, last.column_names, places))
        if table.columns != last.columns or not table.columns:
            raise InputError(
                "column_mismatch",
                f"Graphs need the same columns of features, but {view.name} has "
                f"{table.columns} and {views[-1].name} has {last.columns}.",
            )
        ordered.append(table.values)
    return [*ordered, last.values]


def _node_features(view: View, nodes: Table) -> Table:
    place, features = f"{view.name}.features", view.features
    if features is None:
        raise InputError(
            "bad_view",
            f"{view.place} has no features, but another graph has. Give all, or none.",
        )
    check_finite(features.values, place, features.column_names)
    if features.ids is None and view.table.ids is None and isinstance((nodes.ids or [0])[0], str):
        raise InputError(
            "missing_ids",
            f"{view.place} names its nodes, but its features have no ids to join them by.",
        )
    if features.ids is None or nodes.ids is None:
        check_lengths(nodes.rows, view.place, **{"rows of features": range(features.rows)})
        return features
    rows: Array = find_rows([str(name) for name in nodes.ids], features.ids, features.rows)
    if (rows < 0).any():
        name = str(nodes.ids[int(rows.argmin())])[:100]
        raise InputError("missing_ids", f"{place} has no row for the node {name!r}.")
    return features.take(rows)
