"""More kinds of graph: trees, teams, meshes, nearest neighbours, contacts and citations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.distance import pdist

from benchmarks.data import DataFolder
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng
from benchmarks.wide.families.graphs import (
    GraphTrial,
    generated,
    of_edges,
    parts,
    preferential,
    symmetric,
    thinned,
    uniform,
)
from cospace_core.numerics.arrays import Array


def _tree(size: int, degree: int, rng: Rng) -> Array:
    nodes = np.arange(1, size)
    return np.column_stack([nodes, rng.integers(nodes)])


def _bipartite(size: int, degree: int, rng: Rng) -> Array:
    """Buyers, and a quarter as many goods of very unequal popularity."""
    goods, count = size // 5, size * degree // 2
    return np.column_stack([rng.integers(goods, size, count), goods * rng.random(count) ** 2 // 1])


def _regular(size: int, degree: int, rng: Rng) -> Array:
    return rng.permutation(np.repeat(np.arange(size), degree)).reshape(-1, 2)


def _cliques(size: int, degree: int, rng: Rng) -> Array:
    """Teams whose members all know each other, as in a graph of co-authors."""
    teams = [rng.choice(size, count, False) for count in rng.geometric(1 / 3, size * degree // 12)]
    return np.vstack([team[np.transpose(np.triu_indices(len(team), 1))] for team in teams])


def _blocks(size: int, degree: int, rng: Rng) -> Array:
    """Blocks of unequal size and density, the same in every draw."""
    blocks = (10 * np.linspace(0, 1, size, endpoint=False) ** 2).astype(int)
    chances = np.random.default_rng(0).random((10, 10)) ** 6 + np.eye(10)
    chances = chances[np.ix_(blocks, blocks)]
    return np.argwhere(
        np.triu(rng.random(chances.shape) < chances * degree / chances.mean() / size)
    )


def _nested(size: int, degree: int, rng: Rng) -> Array:
    """Two nodes are linked if their ranks are high enough together, so all draws look alike."""
    ranks = rng.random(size)
    return np.argwhere(ranks[:, None] + ranks > 2 - np.sqrt(2 * degree / size))


def _cube(size: int, degree: int, rng: Rng) -> Array:
    return np.array([(i, i ^ 1 << bit) for i in range(size) for bit in range(int(np.log2(size)))])


def _binary_tree(size: int, degree: int, rng: Rng) -> Array:
    return np.column_stack([np.arange(1, size), np.arange(size - 1) // 2])


def _mirrored(size: int, degree: int, rng: Rng) -> Array:
    """Two like halves with edges between them, as in a brain."""
    half, across = uniform(size // 2, degree, rng), uniform(size // 2, 1, rng)
    one = np.vstack([half, across + np.array([0, size // 2])])
    return np.vstack([one, (one + size // 2) % size])


def _neighbours(rows: Array, count: int) -> Array:
    nearest = KDTree(rows).query(rows, count + 1)[1][:, 1:]
    return np.column_stack([np.repeat(np.arange(len(rows)), count), nearest.ravel()])


def _mesh(points: Array) -> Array:
    sides = Delaunay(points).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    return np.unique(np.sort(sides, axis=1), axis=0)


def _weighted(points: Array) -> Array:
    return np.column_stack([*np.triu_indices(len(points), 1), np.exp(-pdist(points))])


def _strangers(trial: GraphTrial) -> GraphTrial:
    return replace(trial, partners=np.full(trial.sizes[0], -1))


def _of_points(
    data: DataFolder, rng: Rng, graph: str, size: int, width: int, noise: float | None
) -> GraphTrial:
    """The graphs of some points before and after a jitter, or of two draws of points."""
    points, others = rng.random((2, size, width))
    moved = others if noise is None else points + noise * rng.normal(size=points.shape)
    trial = of_edges(*map({"mesh": _mesh, "weighted": _weighted}[graph], (points, moved)), size)
    return _strangers(trial) if noise is None else trial


def _digits(
    data: DataFolder, rng: Rng, second: str, size: int, shared: float, directed: bool = False
) -> GraphTrial:
    """Ten neighbours of each digit by its pixels, and by a second description."""
    views, rows, common = data.arrays("multiview/mfeat"), rng.permutation(2000), int(shared * size)
    sides = views["pix"][rows[:size]], views[second][np.append(rows[:common], rows[size:])[:size]]
    partners = np.where(np.arange(size) < common, np.arange(size), -1)
    edges = (_neighbours(side.astype(float), 10) for side in sides)
    return of_edges(*edges, size, directed=directed, partners=partners)


def _contacts(data: DataFolder, rng: Rng, name: str, model: int) -> GraphTrial:
    """Residues within 8 angstroms, in two models of one protein."""
    models = data.arrays(f"protein/{name}")["coords"][[0, model]]
    edges = (KDTree(it).query_pairs(8, output_type="ndarray") for it in models)
    return of_edges(*edges, models.shape[1])


def _citations(data: DataFolder, rng: Rng, related: bool) -> GraphTrial:
    first, second = (np.unique(preferential(800, 8, rng), axis=0) for _ in range(2))
    trial = of_edges(first, first if related else second, 800, directed=True)
    return trial if related else _strangers(trial)


def _same_core(data: DataFolder, rng: Rng, core: int) -> GraphTrial:
    """Two networks that grew apart from the same first nodes."""
    start, ends = uniform(core, 10, rng), np.repeat(np.arange(core, 600), 2)
    edges = (np.vstack([start, np.column_stack([ends, rng.integers(ends)])]) for _ in range(2))
    return of_edges(*edges, 600)


def _with_block_features(trial: GraphTrial, rng: Rng) -> GraphTrial:
    """Attributes that tell a node's tenth of the graph, and no more."""
    tenths = np.eye(10)[np.arange(trial.sizes[0]) * 10 // trial.sizes[0]]
    first, second = tenths + 0.1 * rng.normal(size=(2, *tenths.shape))
    return replace(trial, features=(first, second))


def cases() -> Iterator[Case]:
    models = {"tree": _tree, "bipartite": _bipartite, "regular": _regular, "cliques": _cliques}
    for name, model in (models | {"blocks": _blocks, "nested": _nested}).items():
        for size, noise in (60, 0.02), (400, 0.02), (400, 0.15):
            title = f"{name}-graphs/{size} nodes, {noise:.0%} moved"
            yield case(title, generated, model, size, 6, noise)
        for size, degree in (25, 4), (100, 20), (400, 6):
            title = f"{name}-graphs/unrelated, {size} nodes"
            yield (last := case(title, generated, model, size, degree, None))
        yield last.then("features of blocks", _with_block_features)
    for name, model, size in (
        ("cube", _cube, 128),
        ("tree", _binary_tree, 255),
        ("halves", _mirrored, 300),
    ):
        for noise in 0, 0.01, 0.05:
            yield case(f"symmetric-graphs/{name}, {noise:.0%} moved", symmetric, model, size, noise)
    for graph, size, width in (
        ("mesh", 60, 2),
        ("mesh", 500, 2),
        ("weighted", 30, 1),
        ("weighted", 150, 3),
    ):
        for noise in 0.003, 0.02, None:
            title = f"jitter of {noise}" if noise else "unrelated"
            yield case(
                f"{graph}-graphs/{size} points, {title}", _of_points, graph, size, width, noise
            )
    for second, shared in (
        ("kar", 1),
        ("fac", 1),
        ("fou", 1),
        ("pix", 0.8),
        ("pix", 0.4),
        ("pix", 0),
    ):
        title = f"neighbours-graphs/pix to {second}, {shared:.0%} shared"
        yield case(title, _digits, second, 500, shared)
        yield case(f"{title}, directed", _digits, second, 200, shared, True)
    for name, model in ("1g7o", 1), ("1g7o", 2), ("2k39", 50):
        yield case(f"contacts-graphs/{name}, model {model}", _contacts, name, model)
    for share in 0.9, 0.7:
        whole = case("citations-graphs/one graph", _citations, True)
        yield whole.then(f"{share:.0%} of the edges", thinned, share)
    for share in 0.6, 0.3, 0.1:
        yield whole.then(f"{share:.0%} of the source's nodes", parts, share, 1)
    yield case("citations-graphs/unrelated", _citations, False)
    for core in 60, 120, 400:
        yield case(f"cores-graphs/{core} of 600 nodes in common", _same_core, core)
