"""Planted pairs of graphs, and a short way to match them."""

import numpy as np

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.sets import align_sets
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions


def random_graph(size=80, degree=8, seed=0, directed=False):
    links = np.random.default_rng(seed).random((size, size)) < degree / size
    links = links & ~np.eye(size, dtype=bool) if directed else np.triu(links, 1)
    return (links if directed else links | links.T).astype(float)


def shuffled(graph, lost=0.0, seed=1):
    """A copy that has lost this share of its edges, and each node's place in it."""
    rng = np.random.default_rng(seed)
    kept = np.triu(rng.random(graph.shape) >= lost)
    order = rng.permutation(len(graph))
    return (graph * (kept | kept.T))[np.ix_(order, order)], np.argsort(order)


def side(values, features=None, ids=None, labels=None, pairs=None, **options):
    features = Table(features) if isinstance(features, np.ndarray) else features
    return Table(values, ids, labels, pairs=pairs), features, options


def match(source, target, anchors=None, **options):
    given = [item if isinstance(item, tuple) else side(item) for item in (source, target)]
    views = [
        View(table, ViewOptions(name=name, kind="graph", **fields), features)
        for name, (table, features, fields) in zip(("source", "target"), given, strict=True)
    ]
    ties = {} if anchors is None else {("source", "target"): Table(np.array(anchors, float))}
    return align_sets(views, AlignmentOptions(**options), ties)


def outcome(solution, truth):
    """The share of source nodes that is matched rightly, and the verdict."""
    return np.mean(solution.arrays["source.match"] == truth), solution.report.quality.verdict
