"""Pairs of graphs: connectomes, protein and social networks, links, and random models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from benchmarks.data import DataFolder
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Graded, NoAnswer
from cospace_core.alignment.graphs.align import align_graphs
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution


@dataclass(frozen=True)
class GraphTrial(Trial):
    """`source` and `target` hold (node, node, weight) a row. Without true `partners`, or where
    several answers are `symmetric`, every run is wrong."""

    sizes: tuple[int, int] = (0, 0)
    directed: bool = False
    features: tuple[Array, Array] | None = None
    symmetric: bool = False

    def adjacency(self, side: int) -> csr_array:
        edges = (self.source, self.target)[side]
        matrix = csr_array(
            (edges[:, 2], tuple(edges[:, :2].T.astype(int))), (self.sizes[side],) * 2
        )
        return matrix if self.directed else matrix.maximum(matrix.T)

    def inputs(self) -> tuple[View, View, Table | None]:
        source, target = (
            View(
                Table(self.adjacency(side)),
                ViewOptions(name=name, kind="graph", directed=self.directed),
                self.features and Table(self.features[side]),
            )
            for side, name in enumerate(("source", "target"))
        )
        return source, target, None if self.anchors is None else Table(self.anchors.astype(float))

    def solve(self, **options: Any) -> Solution:
        source, target, anchors = self.inputs()
        return align_graphs(
            source, target, AlignmentOptions(**{**self.options, **options}), anchors
        )

    def assess(self, solution: Solution, oracle: float | None = None) -> Graded:
        measures = {name: float(value) for name, value in self._row_measures(solution.arrays)}
        if self.symmetric or "match" not in measures:
            return Graded(float("nan"), "wrong", measures)
        right = measures["match"]
        return Graded(
            right, "good" if right > 50 else "wrong" if right < 25 else "between", measures
        )

    def shuffled(self, rng: Rng) -> "GraphTrial":
        order = rng.permutation(self.sizes[1])
        places = np.append(np.argsort(order), -1)
        target = np.column_stack([places[self.target[:, :2].astype(int)], self.target[:, 2]])
        anchors = self.anchors
        if anchors is not None:
            anchors = np.column_stack([anchors[:, 0], places[anchors[:, 1]]])
        features = self.features and (self.features[0], self.features[1][order])
        partners = places[self.partners]
        return replace(self, target=target, anchors=anchors, partners=partners, features=features)


def of_edges(first: Array, second: Array, size: int, **fields: Any) -> GraphTrial:
    source, target = (np.column_stack([it, np.ones(len(it))])[:, :3] for it in (first, second))
    fields = {"sizes": (size, size), "partners": np.arange(size)} | fields
    return GraphTrial(source, target, NoAnswer(), **fields)


def matrices(data: DataFolder, rng: Rng, name: str, keys: tuple[str, str] = ("L", "R")) -> Trial:
    first, second = (data.arrays(name)[key].astype(float) for key in keys)
    directed = not np.array_equal(first, first.T)
    kept = (it if directed else np.triu(it) for it in (first, second))
    edges = [np.column_stack([np.argwhere(it), it[it != 0]]) for it in kept]
    return of_edges(*edges, len(first), directed=directed)


def lists(data: DataFolder, rng: Rng, name: str, version: str = "") -> Trial:
    arrays = data.arrays(f"graphs/{name}")
    sizes = tuple(int(arrays["n" if version else f"n_{side}"]) for side in "ab")
    truth, partners = arrays[f"truth_b{version}" if version else "truth"], np.full(sizes[0], -1)
    partners[truth[:, 0]] = truth[:, 1]
    features = (
        None if version else (1.0 * arrays["attr_a"].astype(float), arrays["attr_b"].astype(float))
    )
    edges = arrays["edges_a"], arrays[f"edges_b{version}"]
    return of_edges(*edges, sizes[0], sizes=sizes, partners=partners, features=features)


def uniform(size: int, degree: int, rng: Rng) -> Array:
    return rng.integers(size, size=(size * degree // 2, 2))


def preferential(size: int, degree: int, rng: Rng) -> Array:
    ends = [0, 1]
    for node, draws in enumerate(rng.random((size - 2, degree // 2)).tolist(), 2):
        chosen = [ends[int(draw * len(ends))] for draw in draws]
        ends += [end for other in chosen for end in (node, other)]
    return np.reshape(ends, (-1, 2))


def _geometric(size: int, degree: int, rng: Rng) -> Array:
    radius = np.sqrt(degree / size / np.pi)
    return KDTree(rng.random((size, 2))).query_pairs(radius, output_type="ndarray")


def _ring(size: int, degree: int, rng: Rng, shortcuts: float = 0.0) -> Array:
    nodes = np.repeat(np.arange(size), degree // 2)
    others = (nodes + np.tile(np.arange(degree // 2), size) + 1) % size
    moved = rng.random(len(nodes)) < shortcuts
    return np.column_stack([nodes, np.where(moved, rng.integers(size, size=len(nodes)), others)])


def _communities(size: int, degree: int, rng: Rng) -> Array:
    nodes, others = uniform(size, degree, rng).T
    inside = (nodes // 50 * 50 + others % 50) % size
    return np.column_stack([nodes, np.where(rng.random(len(nodes)) < 0.8, inside, others)])


def _grid(size: int, degree: int, rng: Rng) -> Array:
    nodes = np.arange(size).reshape(int(size**0.5), -1)
    return np.vstack(
        [np.column_stack([it[:-1].ravel(), it[1:].ravel()]) for it in (nodes, nodes.T)]
    )


def _copies(size: int, degree: int, rng: Rng, count: int) -> Array:
    one = preferential(size // count, degree, rng)
    return np.vstack([one + copy * (size // count) for copy in range(count)])


Model = Callable[[int, int, Rng], Array]
_MODELS: dict[str, Model] = {
    "uniform": uniform,
    "preferential": preferential,
    "geometric": _geometric,
    "small-world": lambda *given: _ring(*given, shortcuts=0.2),
    "communities": _communities,
}


def _moved(edges: Array, size: int, share: float, rng: Rng) -> Array:
    moved = rng.random((len(edges), 1)) < share
    return np.where(moved, rng.integers(size, size=edges.shape), edges)


def _simple(edges: Array) -> Array:
    return np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]], axis=1), axis=0)


def generated(
    data: DataFolder, rng: Rng, model: Model, size: int, degree: int, noise: float | None
) -> Trial:
    """A graph against a copy with this share of its edges moved, or against another draw."""
    first = _simple(model(size, degree, rng))
    if noise is None:
        return of_edges(first, _simple(model(size, degree, rng)), size, partners=np.full(size, -1))
    return of_edges(first, _simple(_moved(first, size, noise, rng)), size)


def symmetric(data: DataFolder, rng: Rng, model: Model, size: int, noise: float) -> Trial:
    """Both sides have noise of their own, so that no symmetry is exact."""
    edges = _simple(model(size, 6, rng))
    first, second = (_simple(_moved(edges, size, noise, rng)) for _ in range(2))
    return of_edges(first, second, size, symmetric=True)


def rewired(trial: GraphTrial, rng: Rng) -> Trial:
    """The source against itself with its edges' far ends shuffled, which keeps the degrees."""
    edges = trial.source.copy()
    edges[:, 1] = rng.permutation(edges[:, 1])
    size = trial.sizes[0]
    return replace(
        trial, target=edges, sizes=(size, size), partners=np.full(size, -1), features=None
    )


def thinned(trial: GraphTrial, rng: Rng, share: float) -> Trial:
    source, target = (it[rng.random(len(it)) < share] for it in (trial.source, trial.target))
    return replace(trial, source=source, target=target)


def parts(trial: GraphTrial, rng: Rng, first: float, second: float) -> Trial:
    """The source keeps this share of the items from one end, and the target from the other."""
    places = rng.random(trial.sizes[0])
    kept = [places < first, np.zeros(trial.sizes[1], bool)]
    kept[1][trial.partners[places >= 1 - second]] = True
    numbers = [np.where(mask, mask.cumsum() - 1, -1) for mask in kept]
    sides = []
    for edges, number in zip((trial.source, trial.target), numbers, strict=True):
        ends = number[edges[:, :2].astype(int)]
        sides.append(np.column_stack([ends, edges[:, 2]])[(ends >= 0).all(axis=1)])
    sizes, partners = (kept[0].sum(), kept[1].sum()), numbers[1][trial.partners[kept[0]]]
    return replace(trial, source=sides[0], target=sides[1], sizes=sizes, partners=partners)


def anchored(trial: GraphTrial, rng: Rng, count: int, right: bool = True) -> Trial:
    rows = rng.choice(np.flatnonzero(trial.partners >= 0), count, replace=False)
    return replace(trial, anchors=np.column_stack([rows, trial.partners[np.roll(rows, not right)]]))


def without_features(trial: GraphTrial, rng: Rng) -> Trial:
    return replace(trial, features=None)


def _real() -> Iterator[Case]:
    links = "multiview/wikipedia", ("GEAdj", "GFAdj")
    wholes = [
        (case("worm/left to right", matrices, "graphs/worm"), 76),
        (case("maggot-graph/left to right", matrices, "graphs/maggot"), 86),
        (case("mouse/left to right", matrices, "graphs/mouse"), 96),
        (case("school/80% of the edges", lists, "school", "80"), 100),
        (case("yeast/25% more edges", lists, "yeast", "25"), 76),
        (case("wikipedia-graph/English to French", matrices, *links), 55),
    ]
    for whole, goal in wholes:
        yield whole.aiming(at_least={"match": goal})
        yield whole.then("rewired", rewired)
        yield whole.then("80% of the edges again", thinned, 0.8)
        yield whole.then("half of the edges", thinned, 0.5)
        yield whole.then("70% of the source's nodes", parts, 0.7, 1)
        yield whole.then("80% of each side's nodes", parts, 0.8, 0.8)
        yield whole.then("no node in common", parts, 0.5, 0.5)
        yield whole.then("half of the edges", thinned, 0.5).then("20 anchors", anchored, 20)
    yield case("yeast/5% more edges", lists, "yeast", "05").aiming(at_least={"match": 84})
    yield wholes[0][0].then("10 wrong anchors", anchored, 10, False)
    authors = case("authors/ACM to DBLP", lists, "authors", large=True)
    yield authors.aiming(at_least={"match": 70})
    yield authors.then("no features", without_features)


def cases() -> Iterator[Case]:
    yield from _real()
    draws = [(20, 4, 0), (40, 6, 0.1), (300, 4, 0.1), (300, 12, 0.3), (600, 8, 0.1), (600, 8, 0.25)]
    for name, model in _MODELS.items():
        family = f"{name}-graphs"
        for size, degree, noise in draws:
            title = f"{family}/{size} nodes of degree {degree}, {noise:.0%} moved"
            yield case(title, generated, model, size, degree, noise)
        for size, degree in (10, 2), (12, 4), (20, 4), (30, 2), (50, 6), (200, 2), (500, 8):
            yield case(f"{family}/unrelated, {size} nodes", generated, model, size, degree, None)
        yield case(f"{family}/4,000 nodes", generated, model, 4000, 8, 0.1, large=True)
    for name in "uniform", "preferential":
        title = f"{name}-graphs/100,000 nodes"
        huge = case(title, generated, _MODELS[name], 100_000, 8, 0.1, large=True)
        yield huge.aiming(at_least={"match": 90})
    shapes = ("grid", _grid, 144), ("ring", _ring, 60)
    shapes += tuple((f"{n} copies", partial(_copies, count=n), 120 * n) for n in (2, 3, 5))
    for name, model, size in shapes:
        for noise in 0, 0.02, 0.06:
            title = f"symmetric-graphs/{name}, {noise:.0%} moved"
            yield case(title, symmetric, model, size, noise).aiming(verdicts=("ambiguous",))
