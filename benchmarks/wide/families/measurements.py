"""Tables of measurements: digits' features, sensors, neurons, mice, and adjacency rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import turned
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_anchors, with_clutter, with_near_copies, with_zero_rows
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Nodes


def _views(data: DataFolder, rng: Rng, file: str, first: str, second: str, **more: Any) -> Trial:
    stored = data.arrays(f"multiview/{file}")
    x, y = stored[first], stored[second]
    if second == "reference":
        y = y[:, ["C6H6" not in name and "NMHC" not in name for name in stored["reference_names"]]]
    whole = np.isfinite(x).all(axis=1) & np.isfinite(y).all(axis=1)
    return draws.paired(x[whole], y[whole], rng, turn=first == second, **more)


def _classes(
    data: DataFolder, rng: Rng, file: str, first: str, second: str, label: str, **more: Any
) -> Trial:
    stored = data.arrays(f"multiview/{file}")
    x, y = stored[first], stored[second]
    whole = np.isfinite(x).all(axis=1) & np.isfinite(y).all(axis=1)
    return draws.labelled(*draws.halves(x[whole], y[whole], stored[label][whole], rng), rng, **more)


def _other_digits(data: DataFolder, rng: Rng) -> Trial:
    stored = data.arrays("multiview/mfeat")
    return draws.unrelated(
        stored["kar"][stored["y"] < 5], stored["kar"][stored["y"] >= 5], rng, 400
    )


def _recordings(data: DataFolder, rng: Rng, axes: int, **more: Any) -> Trial:
    stored = data.arrays("multiview/motor_cortex")
    sides = []
    for name in "ab":
        rates = stored[name] - stored[name].mean(axis=0)
        leading = np.linalg.svd(rates, full_matrices=False)[2][:axes]
        sides.append((turned(rates @ leading.T, rng), stored[f"y_{name}"]))
    return draws.labelled(*sides, rng, 400, **more)


def _adjacency(data: DataFolder, rng: Rng, name: str) -> Trial:
    """A graph's rows given as features, as a user might by mistake."""
    stored = data.arrays(f"graphs/{name}")
    x, y = (stored[side].astype(np.float32) for side in "LR")
    y = y[:, rng.permutation(len(y))]
    return Trial(x, y, Nodes(x, y), partners=np.arange(len(x)))


def _mfeat() -> Iterator[Case]:
    for pair in (("pix", "kar"), ("fac", "kar"), ("fou", "zer"), ("kar", "zer")):
        name = f"mfeat/{' to '.join(pair)}"
        yield case(f"{name}, same digits", _views, "mfeat", *pair, rows=400)
        yield case(f"{name}, different digits", _classes, "mfeat", *pair, "y", rows=500)
    name = "mfeat/pix to kar"
    for share in (0.2, 0.5):
        title = f"{name}, without {share:.0%} of the classes"
        yield case(title, _classes, "mfeat", "pix", "kar", "y", rows=400, without=share)
    small = case(f"{name}, 150 rows", _views, "mfeat", "pix", "kar", rows=150)
    yield small.then("near copies", with_near_copies)
    yield small.then("zero rows", with_zero_rows)
    yield small.then("clutter", with_clutter)
    yield small.then("8 wrong anchors", with_anchors, 8, 8)
    yield case(f"{name}, 40 rows", _views, "mfeat", "pix", "kar", rows=40, shared=0)
    yield case(f"{name}, half shared", _views, "mfeat", "pix", "kar", rows=400, shared=200)
    few = case("mfeat/fac to fou", _views, "mfeat", "fac", "fou", rows=400, normalize="standard")
    yield few.then("30 anchors", with_anchors, 30)
    yield case("mfeat/unrelated, digits 0-4 and 5-9", _other_digits)


def cases() -> Iterator[Case]:
    yield from _mfeat()
    standard = {"normalize": "standard"}
    for other in ("reference", "weather", "sensors"):
        name, views = f"air_quality/sensors to {other}", ("air_quality", "sensors", other)
        options = {} if other == "sensors" else standard
        yield case(f"{name}, different hours", _views, *views, rows=500, shared=0, **options)
        same = case(f"{name}, same hours", _views, *views, rows=300, **options)
        yield same.then("20 anchors", with_anchors, 20) if other == "reference" else same
    for axes in (3, 10):
        yield case(f"motor_cortex/two days, {axes} axes", _recordings, axes)
        yield case(f"motor_cortex/three reaches, {axes} axes", _recordings, axes, without=0.25)
    for other in ("morph", "iso"):
        views = "penguins", "morph", other, "species"
        yield case(f"penguins/morph to {other}", _classes, *views, **standard)
        yield case(f"penguins/morph to {other}, two species", _classes, *views, without=0.4)
    mice = case("nutrimouse/genes to lipids", _views, "nutrimouse", "gene", "lipid", **standard)
    yield mice
    yield mice.then("10 anchors", with_anchors, 10)
    for name in ("maggot", "worm", "mouse"):
        yield case(f"{name}/adjacency rows as features", _adjacency, name)
