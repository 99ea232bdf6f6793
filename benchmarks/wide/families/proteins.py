"""C-alpha atoms: models of one protein, homologues, and a hinge."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import posed
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_anchors, with_clutter, with_near_copies
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import NoAnswer, Pairs
from cospace_core.model.queries.transform import transform
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution

GLOBINS = [
    "d1asha_",
    "d1b0ba_",
    "d1cg5a_",
    "d1cg5b_",
    "d1cqxa1",
    "d1ecaa_",
    "d1h97a_",
    "d1hlba_",
    "d1it2a_",
    "d1itha_",
    "d1jl7a_",
    "d1naza_",
    "d1or4a_",
    "d1q1fa_",
    "d1tu9a_",
    "d1urva_",
    "d1x9fc_",
    "d1x9fd_",
    "d2gdma_",
    "d2nrla_",
    "d2w72b_",
    "d3boma_",
    "d3g46a_",
    "d3lb2a_",
    "d3mkbb_",
]
# In angstroms: TM-score's distance scale at 150 residues, and the farthest pair that it keeps.
_TM_SCALE, _TM_CUTOFF = 4.5, 5.0


def chain_alignment(x: Array, y: Array) -> Array:
    """Equivalent residues (pairs, 2), using the chains' order as TM-align does.

    From each of a few shifts of one chain along the other, it alternates a superposition with
    dynamic programming, and keeps the alignment with the best TM-score.
    """
    found = []
    for shift in range(-24, 25, 4):
        rows = np.arange(max(0, -shift), min(len(x), len(y) - shift))
        pairs, weights = np.column_stack([rows, rows + shift]), np.ones(len(rows))
        for _ in range(6):
            a, b = x[pairs[:, 0]], y[pairs[:, 1]]
            from_centre, to_centre = (np.average(side, 0, weights) for side in (a, b))
            turn, _ = Rotation.align_vectors(b - to_centre, a - from_centre, weights)
            gaps = cdist(turn.apply(x - from_centre) + to_centre, y)
            gains = 1 / (1 + (gaps / _TM_SCALE) ** 2)
            pairs = _best_path(gains)
            weights = gains[*pairs.T] ** 2
        found.append((gains[*pairs.T].sum(), pairs[gaps[*pairs.T] < _TM_CUTOFF]))
    return max(found, key=lambda one: one[0])[1]


def _best_path(gains: Array) -> Array:
    totals = np.zeros((len(gains) + 1, gains.shape[1] + 1))
    for i, row in enumerate(gains):
        totals[i + 1, 1:] = np.maximum.accumulate(np.maximum(totals[i, :-1] + row, totals[i, 1:]))
    (i, j), pairs = gains.shape, []
    while i and j:
        if totals[i, j] == totals[i - 1, j]:
            i -= 1
        elif totals[i, j] == totals[i, j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return np.array(pairs[::-1])


def _homologues(data: DataFolder, rng: Rng, first: str, second: str) -> Trial:
    stored = data.arrays("protein/globins")
    x, y = stored[first].astype(np.float64), posed(stored[second], 1, rng)
    pairs = chain_alignment(x, y)
    a, b = x[pairs[:, 0]], y[pairs[:, 1]]

    def rmsd(solution: Solution) -> dict[str, float]:
        gaps = transform(solution.model, "source", a, "target") - b
        return {"rmsd": np.sqrt(np.square(gaps).sum(axis=1).mean())}

    return Trial(x, y, Pairs(a, b), more=rmsd)


def _models(
    data: DataFolder, rng: Rng, name: str, other: int, kept: float = 1.0, **options: Any
) -> Trial:
    """The first model against another, enlarged, which keeps only a share of its chain."""
    models = data.arrays(f"protein/{name}")["coords"].astype(np.float64)
    factor = 1 if options.get("map") == "rigid" else rng.choice([2, 4])
    x, y = models[0], posed(models[other], factor, rng)
    lost = round((1 - kept) * len(x))
    present = np.roll(np.arange(len(x)) >= lost, rng.integers(len(x) - lost + 1))
    return Trial(
        x,
        y[present],
        Pairs(x[present], y[present]),
        options,
        partners=np.where(present, np.cumsum(present) - 1, -1),
        absent=~present if lost else None,
        more=lambda solution: {"scale_error": 100 * abs(solution.report.scale * factor - 1)},
    )


def _hinge(data: DataFolder, rng: Rng, **more: Any) -> Trial:
    stored = data.arrays("protein/hinge")
    return draws.paired(stored["ca_1ake"], posed(stored["ca_4ake"], 1, rng), rng, **more)


def _unrelated(data: DataFolder, rng: Rng, name: str, other: str | None) -> Trial:
    x = data.arrays(f"protein/{name}")["coords"][0]
    y = data.arrays("protein/globins")[other] if other else draws.gaussian_like(x, len(x), rng)
    return draws.unrelated(x, y, rng)


def _ring(data: DataFolder, rng: Rng, copies: int) -> Trial:
    chain = data.arrays("protein/2k39")["coords"][0]
    turns = Rotation.from_rotvec(np.outer(np.arange(copies), [0, 0, 2 * np.pi / copies]))
    ring = np.vstack((chain - chain.mean(axis=0) + [18, 0, 0]) @ turns.as_matrix())
    x, y = ring + rng.normal(0, 0.3, (2, *ring.shape))
    return Trial(x, posed(y, 1, rng), NoAnswer())


def cases() -> Iterator[Case]:
    for other in (1, 2):
        whole = case(f"1g7o/model {other}", _models, "1g7o", other)
        yield whole.aiming(at_least={"top1": 96.2}, at_most={"scale_error": 2, "calibration": 0.05})
        name, floor = f"1g7o/model {other}, 30% cut", {"top1": 95, "absent_unsupported": 90}
        yield case(name, _models, "1g7o", other, 0.7).aiming(at_least=floor)
        declared = case(f"{name}, overlap set", _models, "1g7o", other, 0.7, overlap=(0.7, 1.0))
        yield declared.aiming(at_least=floor)
    yield case("1g7o/half cut, rigid", _models, "1g7o", 1, 0.5, map="rigid")
    yield case("1g7o/two axes", _models, "1g7o", 1, dimension=2)
    for other in (10, 49, 80):
        yield case(f"2k39/model {other}", _models, "2k39", other)
    yield case("2k39/30% cut", _models, "2k39", 30, 0.7)
    for name in ("1g7o", "2k39"):
        whole = case(f"{name}/whole", _models, name, 1)
        yield whole.then("clutter", with_clutter)
        yield whole.then("near copies", with_near_copies, 3)
        yield whole.then("zero rows", draws.with_zero_rows)
        yield whole.then("6 anchors, 2 wrong", with_anchors, 6, 2)
        yield whole.then("5 wrong anchors", with_anchors, 5, 5)
        yield case(f"{name}/unrelated globin", _unrelated, name, "d1mbaa_")
        yield case(f"{name}/unrelated Gaussian", _unrelated, name, None)
    for copies in (2, 3, 5):
        yield case(f"2k39/symmetric ring of {copies}", _ring, copies)
    for name in GLOBINS:
        yield case(f"globins/{name}", _homologues, name, "d1mbaa_")
    yield case("globins/two isomerases", _homologues, "1tim", "8tim")
    hinge = case("hinge/whole", _hinge)
    yield hinge
    yield hinge.then("5 anchors", with_anchors, 5)
    yield case("hinge/rigid", _hinge, map="rigid")
