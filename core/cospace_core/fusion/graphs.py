"""Graph views: from an edge list or adjacency matrix to one sparse matrix of edge lengths."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csr_array

from cospace_core.data.table import Id, check_finite, check_lengths, find_rows
from cospace_core.errors import InputError
from cospace_core.fusion.views import View
from cospace_core.numerics.arrays import Array, dense


def read_graphs(views: Sequence[View]) -> list[View]:
    """The views, with each graph as a square matrix of lengths that has one row a node."""
    edges = {view.name: _edge_ends(view) for view in views if _is_edge_list(view)}
    numbered = {
        view.name: numbers
        for view in views
        if view.name in edges
        and view.table.ids is None
        and (numbers := _node_numbers(edges[view.name])) is not None
    }
    size = _positions(views, edges, numbered)

    def read(view: View) -> View:
        if view.options.kind != "graph":
            return view
        check_finite(view.table.values, view.place)
        if view.name not in edges:
            return _from_adjacency(view)
        if view.name in numbered:
            return _from_numbers(view, numbered[view.name], size)
        return _from_names(view, edges[view.name], views)

    return [read(view) for view in views]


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
    raise InputError(
        "bad_graph",
        f"{view.place} has {table.rows} x {table.columns} numbers. A graph is a square adjacency "
        "matrix, or an edge list of two node names or whole numbers and at most one weight a row.",
    )


def _node_numbers(ends: list[Id]) -> Array | None:
    names = [str(end) for end in ends]
    plain = all(n.isascii() and n.isdigit() and len(n) < 18 and str(int(n)) == n for n in names)
    return np.array([int(name) for name in names], np.int64) if plain else None


def _positions(
    views: Sequence[View], edges: dict[str, list[Id]], numbered: dict[str, Array]
) -> int | None:
    """How many rows there are if node numbers are row numbers, or None if they are ids."""
    for view in views:
        if view.name not in edges and view.table.ids is None:
            return view.table.rows
    if not numbered:
        return None
    nodes = np.unique(np.concatenate(list(numbered.values())))
    if len(numbered) == len(views):
        counts_from_zero = nodes.size and nodes[0] == 0 and nodes[-1] < 2 * len(nodes)
        return int(nodes[-1]) + 1 if counts_from_zero else None
    return None


def _from_adjacency(view: View) -> View:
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
    return _with_edges(view, ends, entries.data[kept], table.rows, table.ids)


def _from_numbers(view: View, numbers: Array, size: int | None) -> View:
    if size is None:
        nodes, ends = np.unique(numbers, return_inverse=True)
        return _with_edges(view, ends.reshape(-1, 2), _weights(view), len(nodes), nodes.tolist())
    if numbers.size and numbers.max() >= size:
        raise InputError(
            "bad_graph",
            f"{view.place} has node {numbers.max()} in edge {numbers.argmax() // 2}, but the other "
            f"views' rows are numbered 0 to {size - 1}. Count nodes from 0, or give all views ids.",
        )
    return _with_edges(view, numbers.reshape(-1, 2), _weights(view), size, None)


def _from_names(view: View, ends: list[Id], views: Sequence[View]) -> View:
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
        raise InputError(
            "bad_graph",
            f"{view.place} has node {str(ends[first])[:100]!r} in edge {first // 2}, which is not "
            "among its ids. The ids of an edge list name all of its nodes.",
        )
    return _with_edges(view, rows.reshape(-1, 2), _weights(view), len(ids), ids)


def _weights(view: View) -> Array:
    table = view.table
    weighted = table.columns == (3 if table.pairs is None else 1)
    return dense(table.values)[:, -1] if weighted else np.ones(table.rows)


def _with_edges(
    view: View, ends: Array, weights: Array, size: int, ids: Sequence[Id] | None
) -> View:
    """Edges have no direction, and the shortest of parallel edges counts."""
    check_lengths(size, view.place, ids=ids, labels=view.table.labels)
    real = ends[:, 0] != ends[:, 1]
    if view.options.edge_weights == "affinities":
        real &= weights != 0
    if not real.any():
        raise InputError("no_spread", f"{view.place} has no edges between different nodes.")
    ends = np.sort(ends[real], axis=1).astype(np.int64)
    lengths = _edge_lengths(view, ends, weights[real].astype(np.float64))
    order = np.argsort(lengths, kind="stable")
    _, first = np.unique(ends[order] @ np.array([size, 1]), return_index=True)
    kept = order[first]
    matrix = csr_array((lengths[kept], (ends[kept, 0], ends[kept, 1])), shape=(size, size))
    return replace(view, table=replace(view.table, values=matrix, ids=ids, pairs=None))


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
