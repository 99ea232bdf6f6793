"""Three or more sets in one job. The run is graded by its worst pair of sets that belong."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import posed, turned
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng
from benchmarks.wide.families.scans import in_place
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Graded, Labels, NoAnswer, Pairs, Pose, Truth
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.sets import align_sets
from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution

_GRADES = ("wrong", "between", "good")


@dataclass(frozen=True)
class ManyTrial(Trial):
    """`truths[a, b]` grades sets a and b. A set that is in no truth is a stranger.

    The verdict is the worst of the sets that belong, or `reliable` if a stranger is called that,
    which also makes the run wrong.
    """

    sets: Sequence[Array] = ()
    truths: Mapping[tuple[int, int], Truth] = field(default_factory=dict)

    def solve(self, **options: Any) -> Solution:
        views = [View(Table(it), ViewOptions(name=f"set{at}")) for at, it in enumerate(self.sets)]
        solution = align_sets(views, AlignmentOptions(**{**self.options, **options}), {})
        quality = solution.report.quality
        own = [quality.views[f"set{at}"] for pair in self.truths for at in pair]
        verdict = next(it for it in ("unreliable", "ambiguous", "reliable") if it in own)
        verdict = "reliable" if "reliable" in self._strangers(solution) else verdict
        quality = quality.model_copy(update={"verdict": verdict})
        return replace(solution, report=solution.report.model_copy(update={"quality": quality}))

    def _strangers(self, solution: Solution) -> list[str]:
        verdicts = enumerate(solution.report.quality.views.values())
        return [it for at, it in verdicts if not any(at in pair for pair in self.truths)]

    def assess(self, solution: Solution, oracle: float | None = None) -> Graded:
        graded, views = [], list(solution.model.views.values())
        for (a, b), truth in self.truths.items():
            two = replace(solution.model, views={"source": views[a], "target": views[b]})
            graded.append(truth.grade(two, truth.oracle()))
        grade = min((it.grade for it in graded), key=_GRADES.index)
        measures = {name: fmean(it.measures[name] for it in graded) for name in graded[0].measures}
        if strangers := self._strangers(solution):
            measures["strangers_named"] = 100 * fmean(it == "unreliable" for it in strangers)
        grade = "wrong" if "reliable" in strangers else grade
        return Graded(fmean(it.score for it in graded), grade, measures)


def _trial(sets: Sequence[Array], truths: Mapping[tuple[int, int], Truth], **options: Any) -> Trial:
    return ManyTrial(
        sets[0], sets[1], NoAnswer(), options, keep_order=True, sets=sets, truths=truths
    )


def _with_stranger(trial: ManyTrial, rng: Rng, place: int) -> Trial:
    noise = draws.gaussian_like(trial.source, len(trial.source), rng)
    truths = {(a + (a >= place), b + (b >= place)): it for (a, b), it in trial.truths.items()}
    return replace(trial, sets=[*trial.sets[:place], noise, *trial.sets[place:]], truths=truths)


def _of_views(views: Sequence[Array], rng: Rng, rows: int, same: bool = False) -> Trial:
    """Samples of paired views, of different items unless `same`, tested on the last quarter."""
    order = rng.permutation(len(views[0]))
    tested = order[-min(len(order) // 4, 600) :]
    sets = [
        it[rng.permutation(order[rows * at * (not same) :][:rows])] for at, it in enumerate(views)
    ]
    taught = order[: -len(tested)][:1500]
    truths = {
        (a, b): Pairs(views[a][tested], views[b][tested], (views[a][taught], views[b][taught]))
        for a, b in combinations(range(len(views)), 2)
    }
    return _trial(sets, truths)


def _models(data: DataFolder, rng: Rng, family: str, names: str, rows: int) -> Trial:
    views = [turned(data.vectors(f"{family}/{name}")[:12_000], rng) for name in names.split()]
    return _of_views(views, rng, rows)


def _digits(data: DataFolder, rng: Rng, same: bool) -> Trial:
    stored = data.arrays("multiview/mfeat")
    return _of_views([stored[name] for name in ("pix", "kar", "fac")], rng, 500, same)


def _ensemble(data: DataFolder, rng: Rng, name: str, count: int, **options: Any) -> Trial:
    models = [posed(it, 1, rng) for it in data.arrays(f"protein/{name}")["coords"][:count]]
    truths = {(a, b): Pairs(models[a], models[b]) for a, b in combinations(range(count), 2)}
    return _trial([rng.permutation(it) for it in models], truths, **options)


def _slices(data: DataFolder, rng: Rng, name: str, count: int, **options: Any) -> Trial:
    """Sectors of one scan, each of which shares half of itself with the next, in a ring."""
    scan = in_place(data, name)[1].astype(np.float64)
    plane = (scan - np.median(scan, axis=0)) @ np.linalg.eigh(np.cov(scan.T))[1][:, 1:]
    turns = np.arctan2(*plane.T) / (2 * np.pi)
    tested, sets, places = draws.sample(scan, 500, rng), [], []
    for at in range(count):
        part = draws.sample(scan[(turns - at / count) % 1 < 2 / count], 2000, rng)
        moved = posed(np.vstack([tested, part]), 1, rng)
        places.append(moved[:500])
        sets.append(moved[500:])
    return _trial(sets, {(0, b): Pose(places[0], places[b]) for b in range(1, count)}, **options)


def _batches(data: DataFolder, rng: Rng, file: str, names: Sequence[Any], **options: Any) -> Trial:
    stored = data.arrays(f"batches/{file}")
    batch = stored.get("batch", stored.get("domain"))
    rows = [draws.sample(np.flatnonzero(batch == name), 600, rng) for name in names]
    sets, labels = (
        [stored["X"][at].astype(np.float32) for at in rows],
        [stored["label"][at] for at in rows],
    )
    truths = {
        (a, b): Labels(sets[a], labels[a], sets[b], labels[b], same_columns=True)
        for a, b in combinations(range(len(names)), 2)
        if set(labels[a]) & set(labels[b])
    }
    return replace(_trial(sets, truths, shared_features=True, **options), at_least={"gain": -0.02})


def cases() -> Iterator[Case]:
    four = case(
        "captions/many, four models",
        _models,
        "captions",
        "minilm e5 mpnet german",
        2800,
        large=True,
    )
    yield four
    yield four.then("and a stranger", _with_stranger, 2)
    yield case(
        "sentences/many, three models", _models, "sentences", "minilm e5 mpnet", 2500, large=True
    )
    for same in (True, False):
        yield case(f"mfeat/many, {'same' if same else 'different'} digits", _digits, same)
    three = case("1g7o/many, three models", _ensemble, "1g7o", 3)
    yield three
    yield three.then("and a stranger", _with_stranger, 0)
    yield case("2k39/many, eight models, rigid", _ensemble, "2k39", 8, map="rigid")
    yield case("bunny/many, five sectors, rigid", _slices, "bunny", 5, map="rigid")
    yield case("kitchen/many, four sectors", _slices, "kitchen", 4)
    for file, names in (
        ("cell_lines", ("jurkat", "t293", "half")),
        ("pbmc_chemistries", ("3pv1", "3pv2", "5p")),
        ("gas_drift", (1, 2, 3, 4, 5)),
        ("reviews", ("books", "dvd", "electronics", "kitchen")),
    ):
        yield case(f"{file}/many, all batches", _batches, file, names)
        yield case(f"{file}/many, all batches, flexible", _batches, file, names, map="flexible")
