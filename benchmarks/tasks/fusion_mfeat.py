"""The GCCA paper's experiment, on handwritten digits.

Eight digits learn the relation between views. The other two are told apart in one view by 5-NN,
leave-one-out, trained on the mean of the other views. Every pair of digits is held out in turn,
and the Fourier and Karhunen-Loeve views take turns at being tested.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.scores import percent
from cospace_core.numerics.arrays import Array

_VIEWS = {"CCA": ("fou", "kar"), "GCCA": ("fou", "kar", "zer")}
# The paper's forms: 15 dimensions, from all MDS axes or from half of them.
_FORMS: dict[str, dict[str, Any]] = {
    "plain": {"dimension": 15, "regularization": 0},
    "regularised": {"dimension": 15, "regularization": 0, "mds_dimension": 32},
    "default": {},
}
_PEER_SHRINKAGES = (0, 0.001, 0.1, 0.5, 0.9)
_PEER_DIMENSIONS = (5, 10, 15, 30)


def mfeat(shares: Sequence[int], bench: Bench, seed: int) -> Iterator[Figure]:
    data, rng = bench.data.arrays("multiview/mfeat"), np.random.default_rng(seed)
    held = np.array([np.isin(data["y"], pair) for pair in combinations(range(10), 2)])
    testing = np.array([np.flatnonzero(mask) for mask in held])
    others = np.array([rng.permutation(np.flatnonzero(~mask)) for mask in held])
    for method, names in _VIEWS.items():
        views = {name: data[name].astype(np.float64) for name in names}
        for share in shares:
            training = others[:, : others.shape[1] * share // 100]
            peer = _best_of_cca_zoo(bench, views, training, testing, data["y"])
            for form, options in _FORMS.items():
                found = _embed(bench, views, training, testing, options)
                accuracy = _accuracy(found, data["y"][testing])
                name = f"mfeat, {share}% of the training rows: {form} {method}"
                target = peer.value if peer and form == "default" else None
                yield Figure(name, accuracy, "%", at_least=target, peer=peer)


def _embed(
    bench: Bench, views: dict[str, Array], training: Array, testing: Array, options: dict[str, Any]
) -> Iterator[Array]:
    datasets = {name: bench.client.upload(rows) for name, rows in views.items()}
    jobs = [bench.client.submit_embedding(datasets, train_rows=t, **options) for t in training]
    for job, test in zip(jobs, testing, strict=True):
        yield np.array([rows[test] for rows in job.wait().embeddings().values()])
        job.delete()


def _accuracy(splits: Iterator[Array] | Array, labels: Array) -> float:
    """Each split holds views x rows x axes."""
    hits = []
    for views, truth in zip(splits, labels == labels[:, :1], strict=True):
        for tested in (0, 1):
            distances = cdist(views[tested], np.delete(views, tested, 0).mean(0), "sqeuclidean")
            np.fill_diagonal(distances, np.inf)
            votes = truth[np.argpartition(distances, 5)[:, :5]].sum(axis=1)
            hits.append((votes >= 3) == truth)
    return percent(np.array(hits))


def _best_of_cca_zoo(
    bench: Bench, views: dict[str, Array], training: Array, testing: Array, digits: Array
) -> Peer | None:
    """Its settings are picked by the test digits' own accuracy, which ours never see."""
    tries = []
    standardised = {name: rows / rows.std(axis=0) for name, rows in views.items()}
    for columns, given in (("raw", views), ("standardised", standardised)):
        splits: dict[str, Any] = {
            "training": training,
            "testing": testing,
            "shrinkages": _PEER_SHRINKAGES,
        }
        run = bench.peer("fusion_mcca", 1, dimension=max(_PEER_DIMENSIONS), **splits, **given)
        if run is None:
            return None
        for shrinkage, scores in zip(_PEER_SHRINKAGES, run.outputs["scores"], strict=True):
            for dimension in _PEER_DIMENSIONS:
                name = f"cca-zoo ({columns}, shrinkage {shrinkage}, d = {dimension})"
                tries.append(Peer(name, _accuracy(scores[..., :dimension], digits[testing])))
    return max(tries, key=lambda peer: peer.value)


TASKS = [
    Task("mfeat", partial(mfeat, (10, 100))),
    Task("curve-mfeat", partial(mfeat, range(10, 101, 10)), long=True),
]
