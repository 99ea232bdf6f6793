"""Sentences, captions and images under different models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import turned
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_anchors, with_near_copies, with_zero_rows
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Pairs
from cospace_core.numerics.arrays import Array

_DISTINCT_CAPTIONS = 12_000
_CALIBRATED = {"calibration": 0.05}


def _vectors(data: DataFolder, family: str, model: str, axes: int | None) -> Array:
    """With `axes`, turned onto that many leading axes, which makes a run far cheaper."""
    rows = data.vectors(f"{family}/{model}")[: _DISTINCT_CAPTIONS if family == "captions" else None]
    if axes is None:
        return rows
    some = rows[::8]
    basis = some[:axes].T
    for _ in range(3):
        basis = np.linalg.qr(some.T @ (some @ basis))[0]
    return rows @ basis


def _models(data: DataFolder, rng: Rng, name: str, axes: int | None = None, **more: Any) -> Trial:
    family, _, models = name.partition("/")
    x, y = (_vectors(data, family, model, axes) for model in models.split(" to "))
    return draws.paired(x, y, rng, turn=True, **more)


def _pair(name: str, rows: Any, shared: int, axes: int | None = None, **more: Any) -> Case:
    title = f"{name}, {rows} rows, {shared} shared" + (f", {axes} axes" if axes else "")
    large = axes is None and np.max(rows) > 1000
    return case(title, _models, name, axes, rows=rows, shared=shared, large=large, **more)


def _missing_topics(data: DataFolder, rng: Rng, name: str, rows: int, axes: int) -> Trial:
    """The target lacks the items nearest to a third of thirty random ones."""
    family, _, models = name.partition("/")
    x, y = (_vectors(data, family, model, axes) for model in models.split(" to "))
    order = rng.permutation(len(x))
    x, y = x[order], turned(y[order], rng)
    gone = ((x - x.mean(axis=0)) @ (x[-30:] - x.mean(axis=0)).T).argmax(axis=1) < 10
    kept = rows + np.flatnonzero(~gone[rows:])
    truth = Pairs(x[kept[-1000:]], y[kept[-1000:]], (x[:rows], y[:rows]))
    return Trial(x[:rows], y[kept[:rows]], truth, partners=np.full(rows, -1), absent=gone[:rows])


def _unrelated(data: DataFolder, rng: Rng, first: str, second: str | None, rows: int) -> Trial:
    x = draws.sample(_vectors(data, *first.split("/"), 48), rows, rng)
    y = _vectors(data, *second.split("/"), 48) if second else draws.gaussian_like(x, rows, rng)
    return draws.unrelated(x, y, rng, rows)


def _only_anchors(trial: Trial, rng: Rng) -> Trial:
    every = with_anchors(trial, rng, len(trial.source))
    return replace(every, verdicts=("ambiguous", "unreliable"))


def _sentences() -> Iterator[Case]:
    near, far = "sentences/minilm to e5", "sentences/e5 to mpnet"
    yield _pair(near, 15_000, 0, tests=4000).aiming(at_least={"top1": 98.8}, at_most=_CALIBRATED)
    yield _pair(far, 15_000, 0, tests=4000).aiming(at_least={"top1": 97.7})
    yield _pair(near, 1500, 0, tests=4000).aiming(at_least={"top1": 72})
    yield _pair(near, 3000, 300).aiming(at_most=_CALIBRATED)
    yield _pair(near, 3000, 1500).aiming(at_most=_CALIBRATED)
    anchored = _pair(near, 1000, 20, tests=4000).then("20 anchors", with_anchors, 20)
    yield anchored.aiming(at_least={"top1": 78.4})
    copies = _pair(near, 400, 400).then("12 near copies", with_near_copies, 12)
    yield replace(copies, large=True).aiming(verdicts=("reliable",))
    yield _pair(near, 20, 20).then("all anchors", _only_anchors)
    yield _pair(near, 500, 500)
    yield _pair(far, 100, 0)
    yield _pair(far, 300, 0, 64)
    yield _pair("sentences/minilm to mpnet", 2000, 0, 64)
    yield _pair("sentences/minilm to mpnet", (600, 3000), 0, 64)
    yield _pair(near, 600, 300, 64).then("zero rows", with_zero_rows)
    yield _pair(near, 200, 0, 64).then("zero rows", with_zero_rows)
    yield _pair(near, 150, 0, 64).then("near copies", with_near_copies)
    yield _pair(far, 600, 40, 64).then("40 anchors, 10 wrong", with_anchors, 40, 10)
    yield _pair(far, 400, 20, 64).then("20 wrong anchors", with_anchors, 20, 20)
    yield _pair(near, 1000, 500, 64).then("500 anchors", with_anchors, 500)
    name = "sentences/minilm to mpnet"
    yield case(f"{name}, a third of the topics missing", _missing_topics, name, 2500, 64)
    yield case("sentences/unrelated words", _unrelated, "sentences/e5", "words/de", 600)
    yield case("sentences/unrelated Gaussian", _unrelated, "sentences/minilm", None, 600)
    for rows in (600, 1000):
        yield replace(_pair(near, rows, 0, tests=4000), large=True)


def _captions() -> Iterator[Case]:
    near, unlike = "captions/minilm to e5", "captions/minilm to t5"
    yield _pair(near, 5500, 0)
    anchored = _pair(unlike, 6000, 20, tests=2000).then("20 anchors", with_anchors, 20)
    yield anchored.aiming(at_least={"top1": 60})
    yield _pair("captions/e5 to mpnet", 3000, 0)
    yield _pair(near, 1500, 0, 64)
    yield _pair(near, 300, 0, 64)
    yield _pair("captions/minilm to mpnet", 800, 0, 48)
    yield _pair("captions/e5 to mpnet", 600, 300, 64)
    yield _pair("captions/minilm to german", 1500, 0, 48)
    yield _pair("captions/mpnet to german", 600, 600, 48)
    yield _pair(unlike, 800, 0, 48)
    yield _pair(unlike, 800, 100, 64).then("100 anchors", with_anchors, 100)
    yield _pair(near, 500, 10, 48).then("10 anchors, 5 wrong", with_anchors, 10, 5)
    yield _pair(near, 300, 300, 48).then("near copies", with_near_copies)
    yield _pair(near, 1000, 0, 48).then("clutter", draws.with_clutter, 0.1)
    name = "captions/minilm to mpnet"
    yield case(f"{name}, a third of the topics missing", _missing_topics, name, 1500, 48)
    noise = case("captions/unrelated images", _unrelated, "captions/mpnet", "images/dino", 500)
    yield noise
    yield noise.then("zero rows", with_zero_rows)


def _images() -> Iterator[Case]:
    name = "images/dino to resnet50"
    yield _pair(name, 4500, 0).aiming(at_least={"top1": 70})
    yield _pair(name, 1500, 0, 48)
    yield _pair(name, 400, 0, 32)
    yield _pair(name, 600, 600, 48)
    yield _pair(name, 600, 20, 48).then("20 anchors", with_anchors, 20)
    for removed in (0.1, 0.4):
        yield case(f"{name}, without {removed:.0%} of the classes", _image_classes, removed)


def _image_classes(data: DataFolder, rng: Rng, removed: float) -> Trial:
    x, y = (_vectors(data, "images", model, 32) for model in ("dino", "resnet50"))
    sides = draws.halves(x, turned(y, rng), data.arrays("images/labels")["y"], rng)
    return draws.labelled(*sides, rng, 800, removed)


def cases() -> Iterator[Case]:
    yield from _sentences()
    yield from _captions()
    yield from _images()
