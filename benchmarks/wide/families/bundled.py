"""Real data that comes with scikit-learn and matplotlib."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from matplotlib import cbook
from sklearn import datasets

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import posed, turned
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Pose
from cospace_core.numerics.arrays import Array


def _standardized(name: str) -> tuple[Array, Array]:
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return (rows - rows.mean(axis=0)) / rows.std(axis=0), labels


def _halves(data: DataFolder, rng: Rng, name: str, shared: bool, **more: Any) -> Trial:
    """With `shared`, one half has a batch effect. Otherwise it is turned."""
    rows, labels = _standardized(name)
    changed = rows + rng.normal(0, 1, rows.shape[1]) if shared else turned(rows, rng)
    sides = draws.halves(rows, changed, labels, rng)
    return draws.labelled(*sides, rng, shared_features=shared, **more)


def _tumour_views(data: DataFolder, rng: Rng) -> Trial:
    """The means of ten measurements of each tumour, against their worst values."""
    rows = _standardized("breast_cancer")[0]
    return draws.paired(rows[:, :10], rows[:, 20:], rng)


def _patients(data: DataFolder, rng: Rng, shared: int) -> Trial:
    rows = _standardized("diabetes")[0]
    return draws.paired(rows, rows + rng.normal(0, 0.1, rows.shape), rng, 220, shared, turn=True)


def _terrain(data: DataFolder, rng: Rng, overlap: float) -> Trial:
    """Two strips of an elevation model, in metres, with different points."""
    heights = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"][:120, :200]
    north, east = np.indices(heights.shape).reshape(2, -1)
    points = np.column_stack([75.0 * east, 92.0 * north, heights.ravel()])
    width = 200 / (2 - overlap)
    a, b = (draws.sample(points[side], 6000, rng) for side in (east < width, east > 200 - width))
    placed, target = np.split(posed(np.vstack([a, b]), 1, rng), [len(a)])
    return Trial(a, target, Pose(a[:2000], placed[:2000]))


def _patches(image: Array, size: int, rng: Rng) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(image, (size, size), (0, 1))[::size, ::size]
    return draws.sample(windows.reshape(-1, *windows.shape[2:]).astype(np.float32), 4000, rng)


def _photograph(data: DataFolder, rng: Rng, shared: int) -> Trial:
    """The red and the blue of a photograph's patches."""
    patches = _patches(datasets.load_sample_image("china.jpg"), 6, rng).reshape(-1, 3, 36)
    return draws.paired(patches[:, 0], patches[:, 2], rng, 1000, shared, turn=True)


def _two_photographs(data: DataFolder, rng: Rng) -> Trial:
    images = datasets.load_sample_images().images
    x, y = (_patches(image, 4, rng).reshape(-1, 48) for image in images)
    return draws.unrelated(x, y, rng, 800)


def _brain_slice(data: DataFolder, rng: Rng) -> Trial:
    """Two samples of the bright pixels of a magnetic resonance image, in the plane."""
    with cbook.get_sample_data("s1045.ima.gz") as file:
        image = np.frombuffer(file.read(), ">u2").reshape(256, 256)
    points = np.argwhere(image > np.quantile(image, 0.9)).astype(float)
    a, b = np.split(draws.sample(points, 3000, rng), 2)
    placed, target = np.split(posed(np.vstack([a, b]), 3, rng), 2)
    return Trial(a, target, Pose(a, placed))


def _labelled_set(family: str, rng: Rng) -> tuple[Array, Array]:
    if family == "photographs":  # Patches, labelled by their picture and its upper or lower half.
        parts = [
            half for it in datasets.load_sample_images().images for half in np.array_split(it, 2)
        ]
        rows = np.vstack([_patches(part, 3, rng)[:300].reshape(-1, 27) for part in parts])
        return rows, np.arange(len(rows)) // 300
    name = {"irises": "iris", "handwriting": "digits"}.get(family, family)
    rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return rows, np.digitize(labels, [100, 200]) if family == "diabetes" else labels


def _batches(data: DataFolder, rng: Rng, family: str, gain: float, make_up: str) -> Trial:
    """One half has a shift of about half its spread, and a log-normal gain on each column."""
    rows, labels = _labelled_set(family, rng)
    gains, shift = np.exp(rng.normal(0, gain, rows.shape[1])), rng.normal(0, 0.5, rows.shape[1])
    changed = (rows - rows.mean(axis=0)) * gains + rows.mean(axis=0) + shift * rows.std(axis=0)
    source, (y, others) = draws.halves(rows, changed, labels, rng)
    rare = np.isin(others, np.unique(others)[::2]) & (make_up == "other shares")
    kept = ~rare | (rng.random(len(y)) < 0.25)
    without = 0.5 if make_up == "half the labels" else ()
    return draws.labelled(source, (y[kept], others[kept]), rng, 600, without, shared_features=True)


def cases() -> Iterator[Case]:
    for family, gain, make_up in product(
        ("irises", "handwriting", "diabetes", "photographs"),
        (0, 0.3),
        ("same make-up", "other shares", "half the labels"),
    ):
        yield case(f"{family}/batches, gain {gain}, {make_up}", _batches, family, gain, make_up)
    for family, name in (("tumours", "breast_cancer"), ("wines", "wine")):
        for shared, how in ((True, "shifted"), (False, "turned")):
            yield case(f"{family}/halves, {how}", _halves, name, shared)
            yield case(f"{family}/halves, {how}, less a class", _halves, name, shared, without=[0])
    yield case("tumours/means to worst values", _tumour_views)
    for shared in (220, 110, 0):
        yield case(f"diabetes/noisy copies, {shared} of 220 shared", _patients, shared)
    for overlap in (1.0, 0.7, 0.4):
        yield case(f"terrain/overlap of {overlap:.0%}", _terrain, overlap)
    for shared in (1000, 0):
        yield case(f"photographs/red to blue, {shared} shared", _photograph, shared)
    yield case("photographs/unrelated", _two_photographs)
    yield case("brain_slice/two samples", _brain_slice)
