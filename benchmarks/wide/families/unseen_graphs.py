"""Kinds of graph to which neither the confidence nor the verdict was fitted."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.spatial import KDTree

from benchmarks.data import DataFolder
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng
from benchmarks.wide.families.graphs import GraphTrial, generated, of_edges, parts, uniform
from cospace_core.numerics.arrays import Array


def _duplications(size: int, degree: int, rng: Rng) -> Array:
    """Each node copies some links of an older one, as a duplicated gene does."""
    linked = np.zeros((size, size), bool)
    for node in range(1, size):
        parent = rng.integers(node)
        linked[node] = linked[parent] & (rng.random(size) < 0.45)
        linked[node, parent] = True
        linked[:, node] = linked[node]
    return np.argwhere(linked)


def _kronecker(size: int, degree: int, rng: Rng) -> Array:
    bits = int(np.log2(size))
    corners = rng.choice(4, (size * degree // 2, bits), p=[0.45, 0.2, 0.2, 0.15])
    return np.column_stack([half @ 2 ** np.arange(bits) for half in np.divmod(corners, 2)])


def _roads(size: int, degree: int, rng: Rng) -> Array:
    """Gabriel's graph: two towns are linked if no other lies nearer to their midpoint."""
    tree = KDTree(towns := rng.random((size, 2)))
    pairs = tree.query_pairs(4 / np.sqrt(size), output_type="ndarray")
    return pairs[(np.sort(tree.query(towns[pairs].mean(axis=1), 2)[1]) == pairs).all(axis=1)]


def _line_graph(size: int, degree: int, rng: Rng) -> Array:
    ends = uniform(size // 2, 4, rng)
    meets = csr_array((np.ones(ends.size), (np.repeat(np.arange(size), 2), ends.ravel())))
    return np.column_stack(triu(meets @ meets.T, 1).nonzero())


def _league(data: DataFolder, rng: Rng, size: int, replayed: float) -> GraphTrial:
    """All play all, and the stronger mostly win. Only games that are not replayed name teams."""
    pairs = np.transpose(np.triu_indices(size, 1))
    luck, again = rng.logistic(size=(2, len(pairs), 1))
    lucks = luck, np.where(rng.random(luck.shape) < replayed, again, luck)
    games = (np.where(np.diff(pairs) * 3 / size > it, pairs, pairs[:, ::-1]) for it in lucks)
    return of_edges(*games, size, directed=True)


def _correlations(data: DataFolder, rng: Rng, views: tuple[str, str], rows: int) -> GraphTrial:
    """A table's columns are the nodes, and their correlations on some rows are signed weights."""
    tables, drawn = data.arrays("multiview/mfeat"), rng.permutation(2000)[: 2 * rows].reshape(2, -1)
    size = min(tables[view].shape[1] for view in views)
    ends = np.triu_indices(size, 1)
    weights = (np.corrcoef(tables[it][at, :size].T) for it, at in zip(views, drawn, strict=True))
    edges = [np.column_stack([*ends, it[ends]]) for it in weights]
    trial = of_edges(*(np.vstack([it, it[:, [1, 0, 2]]]) for it in edges), size)
    return trial if views[0] == views[1] else replace(trial, partners=np.full(size, -1))


def cases() -> Iterator[Case]:
    models = {
        "genes": _duplications,
        "kronecker": _kronecker,
        "roads": _roads,
        "lines": _line_graph,
    }
    for name, model in models.items():
        for size in 64, 512:
            title = f"unseen-{name}/{size} nodes"
            yield (near := case(f"{title}, 3% moved", generated, model, size, 8, 0.03))
            yield near.then("70% of each side's nodes", parts, 0.7, 0.7)
            yield case(f"{title}, 15% moved", generated, model, size, 8, 0.15)
            yield case(f"{title}, unrelated", generated, model, size, 8, None)
    for size in 20, 80:
        for share in 0.1, 0.4, 1:
            yield case(f"unseen-leagues/{size} teams, {share:.0%} replayed", _league, size, share)
    for views in ("fou", "fou"), ("fac", "fac"), ("zer", "zer"), ("pix", "fac"), ("fou", "zer"):
        for rows in 60, 1000:
            title = f"unseen-correlations/{' to '.join(views)}, {rows} rows"
            yield case(title, _correlations, views, rows)
