"""Sets whose columns mean the same on both sides: batches, drift and domains."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import turned
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_clutter, with_zero_rows
from benchmarks.wide.trial import Trial
from cospace_core.model.queries.classify import classify
from cospace_core.model.queries.options import ClassifyOptions
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution

_MYELOID = ["CD14+ Monocyte", "Dendritic"]


def _batch(data: DataFolder, file: str, name: Any) -> tuple[Array, Array]:
    stored = data.arrays(f"batches/{file}")
    if "X" not in stored:
        return stored[name], stored[f"y_{name}"]
    rows = stored.get("batch", stored.get("domain")) == name
    return stored["X"][rows], stored["label"][rows]


def _pair(
    data: DataFolder, rng: Rng, file: str, *names: Any, shared: bool = True, **more: Any
) -> Trial:
    """Without `shared`, the target is turned, so that its columns tell nothing."""
    if names:
        source, target = (_batch(data, file, name) for name in names)
    else:
        stored = data.arrays(f"batches/{file}")
        source, target = draws.halves(stored["X"], stored["X"], stored["label"], rng)
    if not shared:
        target = turned(target[0].astype(np.float32), rng), target[1]
    return draws.labelled(source, target, rng, shared_features=shared, **more)


def _variants(file: str, *names: Any, rows: int | None = 600) -> Iterator[Case]:
    title = f"{file}/{' to '.join(map(str, names)) or 'halves'}"
    yield case(title, _pair, file, *names, rows=rows)
    yield case(f"{title}, half the labels", _pair, file, *names, rows=rows, without=0.5)


def _turned(file: str, *names: Any, **more: Any) -> Case:
    title = f"{file}/{' to '.join(map(str, names)) or 'halves'}, turned"
    title += ", fewer labels" * ("without" in more)
    return case(title, _pair, file, *names, shared=False, **{"rows": 400, **more})


def _office(data: DataFolder, rng: Rng, *names: str) -> Trial:
    """Rows are divided by their sum, and columns standardised, as in the literature."""
    sides = []
    for stored in (data.arrays(f"office_caltech/{name}") for name in names):
        shares = stored["X"] / stored["X"].sum(axis=1, keepdims=True)
        rows = (shares - shares.mean(axis=0)) / np.maximum(shares.std(axis=0), 1e-12)
        sides.append((rows, stored["y"]))
    trial = draws.labelled(*sides, rng, shared_features=True)

    def classified(solution: Solution) -> dict[str, float]:
        options = ClassifyOptions(view="target", train_on=["source"])
        labels = classify(solution.model, options, trial.truth.target).labels
        return {"classify": np.mean(trial.truth.target_labels == labels)}

    return replace(trial, source_labels=trial.truth.source_labels.tolist(), more=classified)


def _no_type_in_common(data: DataFolder, rng: Rng, file: str, *names: Any) -> Trial:
    """Leaving such sets alone is all that can be done, and no mixing of them is right."""
    (x, labels), (y, others) = (_batch(data, file, name) for name in names)
    if np.isin(labels, others).any():
        own = draws.sample(np.unique(labels), len(set(labels)) // 2, rng)
        x, y = x[np.isin(labels, own)], y[~np.isin(others, own)]
    return draws.unrelated(x, y, rng, 400, shared_features=True)


def _blobs(data: DataFolder, rng: Rng, count: int) -> Trial:
    x, y = (4 * rng.normal(size=(count, 12))[np.arange(300) % count] for _ in range(2))
    x, y = (side + rng.normal(size=side.shape) for side in (x, y))
    return draws.unrelated(x, y, rng, shared_features=True)


def _cells() -> Iterator[Case]:
    targets = {"transfer": 0.99, "absent_unsupported": 95, "present_supported": 95}
    for line in ("jurkat", "t293"):
        name = f"cell_lines/half to {line}"
        yield case(name, _pair, "cell_lines", "half", line).aiming(at_least=targets)
        yield case(f"cell_lines/{line} to half", _pair, "cell_lines", line, "half", rows=300)
        yield _turned("cell_lines", "half", line)
    small = case("cell_lines/half to jurkat, 60", _pair, "cell_lines", "half", "jurkat", rows=60)
    yield small
    yield small.then("clutter", with_clutter)
    for pair in (("3pv1", "3pv2"), ("3pv2", "5p"), ("5p", "3pv1")):
        yield from _variants("pbmc_chemistries", *pair)
        yield _turned("pbmc_chemistries", *pair)
    yield _turned("pbmc_chemistries", "3pv2", "5p", without=["B", "NK"])
    yield _turned("pbmc_chemistries", "3pv1", "5p", without=["Mono_CD14", "Mono_CD16"])
    cut = case("pbmc68k/halves, no myeloid cells", _pair, "pbmc68k", without=_MYELOID)
    yield cut.aiming(at_least={"transfer": 0.68, "gain": -0.02})
    yield from _variants("pbmc68k")
    yield case("pbmc68k/halves", _pair, "pbmc68k").then("zero rows", with_zero_rows)
    yield _turned("pbmc68k")
    yield _turned("pbmc68k", without=_MYELOID)
    whole, cut = _variants("stem_cells", "young", "old")
    yield whole.aiming(verdicts=("reliable", "ambiguous"))
    yield cut
    yield case("stem_cells/old to young, 150", _pair, "stem_cells", "old", "young", rows=150)


def cases() -> Iterator[Case]:
    yield from _cells()
    for batch in (2, 3, 4, 5, 6, 8, 9):
        yield from _variants("gas_drift", 1, batch)
    yield from _variants("gas_drift", 2, 3)
    yield _turned("gas_drift", 2, 3)
    yield _turned("gas_drift", 1, 2)
    for pair in (("books", "dvd"), ("electronics", "kitchen"), ("dvd", "kitchen")):
        yield from _variants("reviews", *pair)
    yield _turned("reviews", "electronics", "kitchen")
    yield case("digits/usps to mnist, whole", _pair, "digits", "usps", "mnist", large=True)
    yield from _variants("digits", "mnist", "usps", rows=500)
    yield _turned("digits", "usps", "mnist", rows=600)
    yield _turned("digits", "opt", "usps")
    for names in permutations(("amazon", "caltech", "dslr", "webcam"), 2):
        large = set(names) == {"amazon", "caltech"}
        yield case(f"office/{' to '.join(names)}", _office, *names, large=large)
    for file, *names in (
        ("cell_lines", "jurkat", "t293"),
        ("pbmc_chemistries", "3pv2", "5p"),
        ("gas_drift", 2, 3),
    ):
        yield case(f"{file}/unrelated, no type in common", _no_type_in_common, file, *names)
    for count in (1, 3):
        yield case(f"blobs/unrelated, {count} a side, shared features", _blobs, count)
