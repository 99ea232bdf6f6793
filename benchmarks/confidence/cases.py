"""Runs in which every row's partner is known, or known not to exist."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, product

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case, select
from benchmarks.wide.draws import Rng, with_anchors
from benchmarks.wide.families.vocabularies import _tokens as token_tables
from benchmarks.wide.trial import Trial

_DIFFERENT_ITEMS = [
    "^(cell_lines|pbmc_chemistries|pbmc68k|stem_cells|reviews|pbmc_assays)/",
    "^(gas_drift/2|digits/mnist)",
    "different (cells|digits)$",
    r"^(bunny|lidar|kitchen)/\d+ points",
]
_TABLES = {
    "noisy_cells": ("batches/pbmc_chemistries", "X"),
    "noisy_gases": ("batches/gas_drift", "X"),
    "noisy_digits": ("multiview/mfeat", "kar"),
    "noisy_scans": ("scans/kitchen", "source"),
}


def _models(data: DataFolder, rng: Rng, name: str, rows: int, shared: int) -> Trial:
    family, _, models = name.partition("/")
    # Later captions describe earlier pictures again.
    count = 12_000 if family == "captions" else None
    x, y = (data.vectors(f"{family}/{model}")[:count] for model in models.split(" to "))
    return draws.paired(x, y, rng, rows, shared, turn=True)


def _noisy_copy(data: DataFolder, rng: Rng, family: str, noise: float, share: float) -> Trial:
    """Two measurements of a table's rows. The noise is a share of the gap between neighbours."""
    file, key = _TABLES[family]
    rows = draws.sample(np.unique(data.arrays(file)[key], axis=0), 2000, rng).astype(float)
    rows = rows[:, : rng.choice([2, 5, 12, 30]) + (rows.shape[1] == 3)]
    m = rng.choice([80, 300, 900])
    gaps = np.sort(np.linalg.norm(rows[:50, None] - rows[:m], axis=2))[:, 1]
    sigma = noise * np.median(gaps) * rows.shape[1] ** -0.3
    x, y = rows + sigma * rng.normal(size=(2, *rows.shape)) * rng.lognormal(0, 0.25, (len(rows), 1))
    n = m // rng.choice([1, 1, 2])
    return draws.paired(x, y, rng, (m, n), int(share * n), shared_features=True)


def _topics(data: DataFolder, rng: Rng, rows: int, share: float) -> Trial:
    """Generated embeddings whose topics are tight and often tiny, so that strangers look alike."""
    count, axes = rng.choice([40, 150, 400]), rng.choice([40, 80])
    topics = rng.choice(count, 2 * rows, p=rng.dirichlet(np.ones(count)))
    items = rng.normal(size=(count, axes))[topics]
    items += rng.uniform(0.5, 1.2) * rng.normal(size=items.shape)
    items *= np.arange(1, axes + 1) ** -0.3
    x, y = np.pad(items, ((0, 0), (0, 32))) + rng.uniform(0.03, 0.25) * rng.normal(
        size=(2, 2 * rows, axes + 32)
    )
    return draws.paired(x, y, rng, rows, int(share * rows), turn=True, effort="fast")


def _without_partners(trial: Trial, rng: Rng) -> Trial:
    return replace(trial, partners=np.full(len(trial.source), -1))


def _embeddings() -> Iterator[Case]:
    pairs = {
        "sentences": ["minilm to e5", "e5 to mpnet", "mpnet to minilm"],
        "captions": ["minilm to e5", "mpnet to t5", "e5 to mpnet", "minilm to german"],
        "images": ["dino to resnet50"],
    }
    for family, names in pairs.items():
        sizes = product((400, 1000, 2000), (0, 0.1, 0.5, 1) if len(names) > 1 else (0.1, 0.7))
        for (rows, share), models in zip(sizes, cycle(names + names[:1] * (len(names) == 4))):
            name, shared = f"{family}/{models}", int(share * rows)
            one = case(f"{name}, {share:.0%} of {rows}", _models, name, rows, shared)
            unlike = models.endswith(("t5", "german", "resnet50"))
            yield one.then("anchors", with_anchors, min(shared, 60)) if unlike and shared else one


def _sentences_and_tokens() -> Iterator[Case]:
    models = cycle(["minilm to e5", "minilm to mpnet", "e5 to mpnet", "e5 to minilm"])
    for rows, share in product((700, 1200, 1500, 2500, 3000, 4000, 6000), (0, 0.1, 0.5)):
        name = f"sentences/{next(models)}"
        yield case(f"{name}, {share:.0%} of {rows}", _models, name, rows, int(share * rows))
    name = "sentences/minilm to e5"
    for rows, share in product((10_000, 16_000), (0.1, 0.5)):
        yield case(f"{name}, {share:.0%} of {rows}", _models, name, rows, int(share * rows))
    for rows in (1200, 2500):
        yield case(f"tokens/first {rows}", token_tables, rows)


def cases() -> Iterator[Case]:
    """Those of the wide benchmark, which count if they know their partners, and more."""
    yield from _embeddings()
    yield from _sentences_and_tokens()
    for family, noise, share in product(_TABLES, (0.05, 0.15, 0.3, 0.5, 0.8), (0, 0.15, 0.5, 1)):
        name = f"{family}/noise {noise}, {share:.0%} shared"
        yield case(name, _noisy_copy, family, noise, share)
    for rows, share in product((150, 300, 600, 1000), (0, 0.1, 0.5, 0.9)):
        yield case(f"topics/{share:.0%} of {rows}", _topics, rows, share)
    apart = {one.name for one in select(_DIFFERENT_ITEMS)}
    for one in select():
        if one.name in apart:
            yield replace(one.then("", _without_partners), name=one.name)
        elif one.family != "symmetric":  # There, the rival maps set the confidence.
            yield one
