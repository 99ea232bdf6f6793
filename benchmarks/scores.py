"""Scores in plain numpy and scipy, so that the product does not mark its own work."""

import numpy as np
from scipy.spatial.distance import cdist

from cospace_client import Result
from cospace_core.numerics.arrays import Array


def percent(hits: Array | list[bool]) -> float:
    return 100 * float(np.mean(hits))


def nearest_rows(queries: Array, corpus: Array) -> Array:
    return np.asarray(cdist(queries, corpus, "sqeuclidean").argmin(axis=1))


def partner_accuracy(source: Array, target: Array, partners: Array) -> float:
    """How often a source row's nearest target row is its partner, where it has one."""
    paired = partners >= 0
    return percent(nearest_rows(source[paired], target) == partners[paired])


def cosine_top1(queries: Array, corpus: Array) -> float:
    """How often row i of the corpus has the highest cosine with query i."""
    corpus = corpus / np.linalg.norm(corpus, axis=1, keepdims=True)
    return percent((queries @ corpus.T).argmax(axis=1) == np.arange(len(queries)))


def heldout_top1(result: Result, source: Array, target: Array) -> float:
    """`cosine_top1` of paired rows that the job never saw, through `transform`."""
    model = result.model
    return cosine_top1(model.transform("source", source), model.transform("target", target))


def foscttm(source: Array, target: Array) -> float:
    """The share of rows closer than the partner, over both directions. Row i pairs with row i."""
    distances = cdist(source, target)
    own = distances.diagonal()
    closer = (distances < own[:, None]).sum() + (distances < own[None, :]).sum()
    return float(closer / (2 * len(own) * (len(own) - 1)))


def unmatched_sources(result: Result) -> Array:
    return np.asarray(result.array("source.match") < 0)
