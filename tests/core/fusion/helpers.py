"""Planted views, and a short way to embed them."""

import numpy as np

from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.fusion.embed import embed
from cospace_core.fusion.options import EmbeddingOptions


def planted(rows=200, columns=(6, 8), rank=3, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(rows, rank))
    return [
        shared @ rng.normal(size=(rank, width)) + noise * rng.normal(size=(rows, width))
        for width in columns
    ]


def view(values, ids=None, labels=None, pairs=None, **options):
    return Table(values, ids, labels, pairs=pairs), options


def solve(*given, **options):
    """The views are named a, b, c and so on."""
    described = [item if isinstance(item, tuple) else view(item) for item in given]
    views = [
        View(table, ViewOptions(name=name, **fields))
        for name, (table, fields) in zip("abcdefghij", described, strict=False)
    ]
    return embed(views, EmbeddingOptions(**options))


def embeddings(solution):
    return [fitted.embedding for fitted in solution.model.views.values()]


def assert_equal_up_to_sign(found, expected, tolerance=1e-8):
    signs = np.sign((found * expected).sum(axis=0))
    np.testing.assert_allclose(found * signs, expected, atol=tolerance * np.abs(expected).max())
