"""Graph views: reading an edge list or an adjacency matrix, and what its weights mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array, csr_array

from cospace_core.data.table import Id, check_finite, check_lengths, find_rows
from cospace_core.data.views import View
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array, dense


@dataclass(frozen=True)
class Graph:
    """Edges as given, loops and repeats included: `ends` (m, 2) are rows, `weights` are (m,)."""

    ends: Array
    weights: Array
    size: int
    ids: Sequence[Id] | None
    is_matrix: bool = False


def read_graphs(views: Sequence[View], paired: bool = True) -> dict[str, Graph]:
    """The graph of each view that is one. If `paired`, all views are of the same objects."""
    edges = {view.name: _edge_ends(view) for view in views if _is_edge_list(view)}
    numbered = {
        view.name: numbers
        for view in views
        if view.name in edges
        and view.table.ids is None
        and (numbers := _node_numbers(edges[view.name])) is not None
    }

    def read(view: View) -> Graph:
        check_finite(view.table.values, view.place)
        if view.name not in edges:
            return _from_adjacency(view)
        if view.name not in numbered:
            return _from_names(view, edges[view.name], views if paired else [])
        size = _shared_size(views, edges, numbered) if paired else _own_size(view, numbered)
        return _from_numbers(view, numbered[view.name], size)

    return {view.name: read(view) for view in views if view.options.kind == "graph"}


def as_lengths(view: View, graph: Graph) -> View:
    """The view as a matrix of lengths. Edges lose their direction, and the shortest counts."""
    size = graph.size
    check_lengths(size, view.place, ids=graph.ids, labels=view.table.labels)
    real = graph.ends[:, 0] != graph.ends[:, 1]
    if view.options.edge_weights == "affinities":
        real &= graph.weights != 0
    if not real.any():
        raise InputError("no_spread", f"{view.place} has no edges between different nodes.")
    ends = np.sort(graph.ends[real], axis=1).astype(np.int64)
    lengths = _edge_lengths(view, ends, graph.weights[real].astype(np.float64))
    if (cap := view.options.hop_cap) is not None and cap < lengths.min():
        raise InputError(
            "bad_graph",
            f"{view.place} has hop_cap {cap:g}, but its shortest edge has length "
            f"{lengths.min():g}, so all nodes would be equally far apart. Raise hop_cap.",
        )
    order = np.argsort(lengths, kind="stable")
    _, first = np.unique(ends[order] @ np.array([size, 1]), return_index=True)
    kept = order[first]
    matrix = csr_array((lengths[kept], (ends[kept, 0], ends[kept, 1])), shape=(size, size))
    return replace(view, table=replace(view.table, values=matrix, ids=graph.ids, pairs=None))


def _is_edge_list(view: View) -> bool:
    table, chosen = view.table, view.options.graph_format
    if view.options.kind != "graph":
        return False
    if table.pairs is not None:
        return True
    return chosen == "edges" if chosen else table.rows != table.columns


def _edge_ends(view: View) -> list[Id]:
    """Both ends of every edge, one after the other."""
    table = view.table
    if table.pairs is not None and table.columns <= 1:
        return [end for pair in table.pairs for end in pair]
    if table.pairs is None and table.columns in (2, 3):
        ends = dense(table.values)[:, :2]
        if (np.abs(ends) < 2**53).all() and not (ends % 1).any():
            return list(ends.astype(np.int64).ravel().tolist())
    remedy = ""
    if table.pairs is None and table.rows in (2, 3) and table.columns > 3:
        remedy = " If each column is an edge, transpose it, as the read option `transpose` does."
    elif table.columns > (3 if table.pairs is None else 1):
        remedy = " Drop an edge list's other columns, as the read option `ignore_columns` does."
    raise InputError(
        "bad_graph",
        f"{view.place} has {table.rows} x {table.columns} numbers. A graph is a square adjacency "
        "matrix, or an edge list of two node names or whole numbers and at most one weight a row."
        + remedy,
    )


def _node_numbers(ends: list[Id]) -> Array | None:
    names = [str(end) for end in ends]
    plain = all(n.isascii() and n.isdigit() and len(n) < 18 and str(int(n)) == n for n in names)
    return np.array([int(name) for name in names], np.int64) if plain else None


def _shared_size(
    views: Sequence[View], edges: dict[str, list[Id]], numbered: dict[str, Array]
) -> int | None:
    """How many rows there are if node numbers are row numbers, or None if they are ids."""
    for view in views:
        if view.name not in edges and view.table.ids is None:
            return view.table.rows
    if len(numbered) < len(views):
        return None
    nodes = np.unique(np.concatenate(list(numbered.values())))
    counts_from_zero = nodes.size and nodes[0] == 0 and nodes[-1] < 2 * len(nodes)
    return int(nodes[-1]) + 1 if counts_from_zero else None


def _own_size(view: View, numbered: dict[str, Array]) -> int | None:
    """The same for a graph with nodes of its own. Node 0 may lack edges, so any side may show
    that counting starts there."""
    nodes = np.unique(numbered[view.name])
    if not nodes.size or not any((numbers == 0).any() for numbers in numbered.values()):
        return None
    described = view.features.rows if view.features else len(view.table.labels or ())
    return (
        max(int(nodes[-1]) + 1, described) if nodes[-1] < max(2 * len(nodes), described) else None
    )


def _from_adjacency(view: View) -> Graph:
    table = view.table
    if table.rows != table.columns:
        raise InputError(
            "not_square",
            f"{view.place} has {table.rows} rows and {table.columns} columns, but an adjacency "
            'matrix is square. For an edge list, set graph_format to "edges".',
        )
    entries = coo_array(table.values)
    kept = entries.data != 0
    ends = np.column_stack(entries.coords)[kept]
    return Graph(ends, entries.data[kept], table.rows, table.ids, is_matrix=True)


def _from_numbers(view: View, numbers: Array, size: int | None) -> Graph:
    if size is None:
        nodes, ends = np.unique(numbers, return_inverse=True)
        return Graph(ends.reshape(-1, 2), _weights(view), len(nodes), nodes.tolist())
    if numbers.size and numbers.max() >= size:
        raise InputError(
            "bad_graph",
            f"{view.place} has node {numbers.max()} in edge {numbers.argmax() // 2}, but the other "
            f"views' rows are numbered 0 to {size - 1}. Count nodes from 0, or give all views ids.",
        )
    return Graph(numbers.reshape(-1, 2), _weights(view), size, None)


def _from_names(view: View, ends: list[Id], views: Sequence[View]) -> Graph:
    ids = view.table.ids
    if ids is None:
        ids = list(dict.fromkeys(map(str, ends)))
        ends = [str(end) for end in ends]
        for other in views:
            if other.table.ids is None and not _is_edge_list(other):
                raise InputError(
                    "missing_ids",
                    f"{view.place} names its nodes, but view {other.name!r} has no ids to join "
                    "them to. Give it ids, or list the graph's nodes in its row order as ids.",
                )
    rows = find_rows(ends, ids, len(ids))
    if (rows < 0).any():
        first = int(rows.argmin())
        # An edge list without ids takes those of its features.
        listed = "ids" if view.features is None or view.features.ids is not ids else "features' ids"
        raise InputError(
            "bad_graph",
            f"{view.place} has node {str(ends[first])[:100]!r} in edge {first // 2}, which is not "
            f"among its {listed}. Those must name all of its nodes.",
        )
    return Graph(rows.reshape(-1, 2), _weights(view), len(ids), ids)


def _weights(view: View) -> Array:
    table = view.table
    weighted = table.columns == (3 if table.pairs is None else 1)
    return dense(table.values)[:, -1] if weighted else np.ones(table.rows)


def _edge_lengths(view: View, ends: Array, weights: Array) -> Array:
    meaning = view.options.edge_weights
    if meaning == "ignore":
        return np.ones_like(weights)
    if weights.min() < 0:
        first, second = ends[weights.argmin()]
        raise InputError(
            "bad_graph",
            f"{view.place} has weight {weights.min()} between nodes {first} and {second} (counting "
            'from 0). Weights must not be negative; edge_weights "ignore" counts hops instead.',
        )
    if meaning is not None:
        return 1 / weights if meaning == "affinities" else weights
    if weights.min() != weights.max():
        raise InputError(
            "bad_graph",
            f"{view.place} has edges of different weights. Set edge_weights to say what they mean: "
            '"lengths" (larger is farther), "affinities" (larger is closer) or "ignore".',
        )
    return np.ones_like(weights)
