"""How alike two nodes are before any pair is known: by attributes, or by their surroundings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import ndtri

from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array, Matrix, dense, squared_lengths, thinned
from cospace_core.numerics.cca import cca
from cospace_core.numerics.index import Index
from cospace_core.numerics.neighbors import squared_distances
from cospace_core.numerics.pca import pca

_AXES = 32
_NEAREST, _SAMPLED = 8, 64
# Signatures are made to survive the loss of this share of the edges.
_TRIAL_NOISE = 0.15
_LEVELS, _MIXES = 7, 96
# Counting triangles holds every path of two edges in memory, so it stops at this many.
_MOST_PATHS = 2e7
_POWERS = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 13.0, 20.0)


@dataclass(frozen=True)
class Likeness:
    """Source node i is target node j with probability `(floor + |x_i - y_j|^2)^-power / Z_i`.

    `nearest` (n, k) are each source node's most alike. `squares` holds the squared distances to
    those and then to a random few, from which Z follows.
    """

    x: Array
    y: Array
    nearest: Array
    squares: Array
    floor: float
    power: float

    @classmethod
    def between(cls, x: Array, y: Array, power: float, rng: np.random.Generator) -> "Likeness":
        x, y = np.ascontiguousarray(x, np.float32), np.ascontiguousarray(y, np.float32)
        nearest = Index(y).closest(x, _NEAREST)
        sampled = rng.integers(len(y), size=(len(x), _SAMPLED))
        squares = squared_distances(x, y, np.hstack([nearest, sampled])).astype(np.float32)
        # A sampled node that is among the nearest would count twice, and for many.
        squares[:, -_SAMPLED:] = np.maximum(squares[:, -_SAMPLED:], squares[:, [-_SAMPLED - 1]])
        floor = max(float(np.median(squares[:, 0])), 1e-3 * float(squares.mean()), 1e-12)
        return cls(x, y, nearest, squares, floor, power)

    @cached_property
    def offsets(self) -> Array:
        """`log(m / Z)`, which makes the kernel a likelihood ratio against a random target node."""
        return self._offsets(self.squares)

    @cached_property
    def ceilings(self) -> Array:
        """Each source node's highest log ratio."""
        return np.asarray(self.offsets - self.power * np.log(self.floor + self.squares[:, 0]))

    def of_pairs(self, match: Array) -> Array:
        """The log ratio of each source node and its `match` (n,)."""
        squares = squared_lengths(self.x - self.y[match])
        return np.asarray(self.offsets - self.power * np.log(self.floor + squares))

    def log_ratios(self, rows: Array, columns: Array) -> Array:
        x, y = self.x[rows], self.y[columns]
        squares = (squared_lengths(x)[:, None] + squared_lengths(y) - 2 * x @ y.T).clip(0)
        return np.asarray(self.offsets[rows, None] - self.power * np.log(self.floor + squares))

    def refitted(self, pairs: Array) -> "Likeness":
        """With the floor and power under which these pairs (p, 2) are likeliest."""
        rows, columns = thinned(pairs, 300).T
        gaps, squares = squared_lengths(self.x[rows] - self.y[columns]), self.squares[rows]
        typical = max(float(gaps.mean()), 1e-3 * float(squares.mean()), 1e-12)
        floors = [typical * share for share in (1e-3, 0.01, 0.1, 0.3, 1.0, 3.0)]

        def likelihood(it: Likeness) -> float:
            ratios = it._offsets(squares) - it.power * np.log(it.floor + gaps)
            return float(ratios.mean())

        tried = (replace(self, floor=floor, power=power) for floor in floors for power in _POWERS)
        return max(tried, key=likelihood)

    def _offsets(self, squares: Array) -> Array:
        logs = -self.power * np.log(self.floor + squares)
        heights, near = np.exp((logs - logs[:, :1]).clip(-40)), self.nearest.shape[1]
        rest = heights[:, near:].mean(axis=1) * (len(self.y) - near)
        total = heights[:, :near].sum(axis=1, dtype=np.float64) + rest
        return np.asarray(np.log(len(self.y) / total) - logs[:, 0])


def attribute_coordinates(first: Matrix, second: Matrix) -> tuple[Array, Array]:
    """Both sides' attributes on their joint principal axes, with columns of like spread."""
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        rows = np.vstack([dense(first), dense(second)]).astype(np.float64)
        both: Matrix = rows / np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    else:
        both = csr_array(vstack([first, second]))
    axes = pca(both, 2 * _AXES, exact=False)
    if not len(axes.eigenvalues):
        return np.zeros((first.shape[0], 1)), np.zeros((second.shape[0], 1))
    unit = np.sqrt(axes.eigenvalues.sum() / both.shape[0])
    coordinates = ViewMap(axes.mean, axes.basis / unit).apply(both)
    return coordinates[: first.shape[0]], coordinates[first.shape[0] :]


def signatures(
    first: csr_array, second: csr_array, directed: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """What each node's surroundings look like, in units of what noise does to them.

    CCA between a graph and a damaged copy of it finds which mixes of the descriptors last.
    """
    graphs = first, second, _damaged(first, directed, rng)
    degrees = [np.bincount(np.append(*it.nonzero())) / (2 - directed) for it in (first, second)]
    # Triangles tell nodes apart where degrees are much the same, as in a lattice or a mesh. Among
    # hubs they repeat the degrees, with more noise.
    triangles = all(own.std() < own.mean() and own @ own <= _MOST_PATHS for own in degrees)
    layers = [_layers(graph, directed, triangles) for graph in graphs]
    mixes = rng.normal(size=(_LEVELS * len(layers[0]), _MIXES))
    phases = rng.uniform(0, 2 * np.pi, _MIXES)
    x, y, damaged = (_descriptors(own, mixes, phases) for own in layers)
    width = x.shape[1]
    joint = np.cov(thinned(np.hstack([x, damaged]), 20_000).T)
    own, cross = (joint[:width, :width] + joint[width:, width:]) / 2, joint[:width, width:]
    # Few nodes cannot fix many axes, so their covariance is shrunk.
    shrinkage = min(0.5, 1e-4 + 0.1 * width / len(x))
    axes = cca(own, own, (cross + cross.T) / 2, _AXES, shrinkage)
    noise = ((x - damaged) @ axes.x).std(axis=0)
    basis = axes.x / np.maximum(noise, 1e-3)
    return x @ basis, y @ basis


def _layers(graph: csr_array, directed: bool, triangles: bool) -> list[csr_array]:
    """The edges outwards, inwards, and by the triangles that they lie on, with rooted weights."""
    roots = abs(graph).sqrt().astype(np.float32)
    layers = [roots, roots.T.tocsr()][: 1 + directed]
    if triangles:
        linked = (roots + roots.T).astype(bool).astype(np.float32)
        layers.append(csr_array((linked @ linked).multiply(linked)).sqrt())
    return layers


def _descriptors(layers: list[csr_array], mixes: Array, phases: Array) -> Array:
    """Degrees three steps deep, as a smooth form of colour refinement."""
    degrees = np.column_stack([_normal_scores(it.sum(axis=1)) for it in layers])
    levels = np.exp(-((degrees[:, :, None] - np.linspace(-2, 2.5, _LEVELS)) ** 2))
    either = csr_array(layers[0] + layers[0].T)

    def around(values: Array, edges: csr_array) -> Array:
        sums = edges @ _standard(values) / np.sqrt((edges * edges).sum(axis=1)).clip(1e-9)[:, None]
        return _standard(sums)

    own = _standard(levels.reshape(len(levels), -1))
    second = np.hstack([around(own, edges) for edges in layers])
    inputs = np.hstack([degrees, around(own, either)[:, degrees.shape[1] :]])
    third = around(np.cos(inputs @ mixes / np.sqrt(len(mixes)) + phases), either)
    return np.hstack([degrees, own, second, third]).astype(np.float32)


def _normal_scores(values: Array) -> Array:
    """By rank, so that graphs of unlike density compare."""
    _, places, counts = np.unique(values.round(5), return_inverse=True, return_counts=True)
    return np.asarray(ndtri((counts.cumsum() - counts / 2) / len(values))[places])


def _standard(values: Array) -> Array:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0).clip(1e-4), np.float32)


def _damaged(graph: csr_array, directed: bool, rng: np.random.Generator) -> csr_array:
    """A copy in which some edges have moved to random nodes."""
    edges = graph.tocoo()
    once = np.ones(edges.nnz, bool) if directed else edges.row < edges.col
    ends = np.array(edges.coords)[:, once]
    moved = rng.random((ends.shape[1],)) < _TRIAL_NOISE
    ends[:, moved] = rng.integers(graph.shape[0], size=(2, moved.sum()))
    damaged = csr_array((edges.data[once], tuple(ends)), shape=graph.shape)
    return damaged if directed else csr_array(damaged + damaged.T)
