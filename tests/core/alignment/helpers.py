import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import special_ortho_group

from cospace_core.alignment import regimes
from cospace_core.alignment.align import align
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.problem import Constraints
from cospace_core.alignment.samples import draw_samples
from cospace_core.alignment.space import SearchSpace
from cospace_core.data.table import Table


def solve(source, target, anchors=None, **options):
    tables = [side if isinstance(side, Table) else Table(side) for side in (source, target)]
    if anchors is not None and not isinstance(anchors, Table):
        anchors = Table(np.array(anchors, float))
    return align(*tables, AlignmentOptions(**options), anchors)


def space_of(source, target, regime=regimes.EUCLIDEAN, anchors=()):
    samples = draw_samples(Table(source), Table(target), "none", AlignmentOptions())
    pairs = np.array(anchors, int).reshape(-1, 2)
    return SearchSpace.of(samples, regime.preconditioning, Constraints(), pairs)


def rotation(size, seed=0):
    return special_ortho_group.rvs(size, random_state=seed)


def chain(rows=120, seed=0):
    """A random walk of unit steps: a shape with no symmetry."""
    steps = np.random.default_rng(seed).normal(size=(rows, 3))
    return np.cumsum(steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0)


def moons(rng, rows=300):
    arc = np.linspace(0, np.pi, rows // 2)
    upper = np.column_stack([np.cos(arc), np.sin(arc)])
    return np.vstack([upper, [1, 0.5] - upper]) + rng.normal(0, 0.05, (rows, 2))


def two_models(rows, columns=(96, 128), seed=0):
    """The same objects, from 120 uneven topics, as two embedding models might see them."""
    rng = np.random.default_rng(seed)
    topics = rng.choice(120, rows, p=rng.dirichlet(np.full(120, 1)))
    objects = rng.normal(size=(120, 64))[topics] + 0.6 * rng.normal(size=(rows, 64))
    objects *= np.arange(1, 65) ** -0.3
    bases = [np.linalg.qr(rng.normal(size=(size, 64)))[0].T for size in columns]
    return [objects @ basis + 0.05 * rng.normal(size=(rows, basis.shape[1])) for basis in bases]


def embeddings(solution):
    return [view.embedding for view in solution.model.views.values()]


def accuracy(solution, source, target):
    """How often row i of `source` lands nearest to row i of `target`."""
    views = solution.model.views
    distances = cdist(views["source"].map.apply(source), views["target"].map.apply(target))
    return (distances.argmin(axis=1) == np.arange(source.shape[0])).mean()


def verdict(solution):
    return solution.report.quality.verdict
