"""Single cells under two assays."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import scores
from benchmarks.data import DataFolder
from benchmarks.wide import draws
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_anchors, with_clutter, with_near_copies, with_zero_rows
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Labels, Pairs
from cospace_core.model.queries.transform import embed_rows
from cospace_core.solution import Solution

# The two assays, the labels, and the options that the sets' authors use.
_PAIRED = {
    "snareseq": ("atac", "rna", "y", {"normalize": "unit"}),
    "scgem": ("expression", "methylation", "y", {"normalize": "unit"}),
    "citeseq": ("adt", "rna", None, {"normalize": "unit"}),
    "patchseq": ("rna", "ephys", "label", {}),
    "scicar": ("rna", "atac", "label", {}),
}


def _same_cells(
    data: DataFolder, rng: Rng, name: str, rows: int | None = None, without: Any = (), **more: Any
) -> Trial:
    first, second, label, options = _PAIRED[name]
    stored = data.arrays(f"single_cell/{name}")
    drawn = draws.sample(np.arange(len(stored[first])), rows, rng)
    x, y = stored[first][drawn], stored[second][drawn]
    labels = stored[label][drawn] if label else np.zeros(len(x))
    kept = ~np.isin(labels, without)

    def foscttm(solution: Solution) -> dict[str, float]:
        sides = zip(("source", "target"), (x[kept], y[kept]), strict=True)
        return {"foscttm": scores.foscttm(*(embed_rows(solution.model, *side) for side in sides))}

    return Trial(
        x,
        y[kept],
        Labels(x, labels, y[kept], labels[kept]) if label else Pairs(x, y),
        options | more,
        partners=np.where(kept, np.cumsum(kept) - 1, -1),
        absent=None if kept.all() else ~kept,
        more=foscttm,
    )


def _declared(trial: Trial, rng: Rng) -> Trial:
    return replace(trial, options={**trial.options, "overlap": (1 - trial.absent.mean(), 1.0)})


def _different_cells(data: DataFolder, rng: Rng, name: str) -> Trial:
    *keys, options = _PAIRED[name]
    stored = data.arrays(f"single_cell/{name}")
    return draws.labelled(*draws.halves(*(stored[key] for key in keys), rng), rng, 500, **options)


def _assays(data: DataFolder, rng: Rng, name: str, first: str, second: str, **more: Any) -> Trial:
    stored = data.arrays(f"single_cell/{name}")
    sides = ((stored[assay], stored[f"y_{assay}"]) for assay in (first, second))
    return draws.labelled(*sides, rng, **more)


def _shared_types(data: DataFolder, rng: Rng, rows: int) -> Trial:
    stored = data.arrays("single_cell/pbmc_atac_rna")
    kept = {assay: stored[f"y_{assay}"] < 4 for assay in ("atac", "rna")}
    sides = ((stored[assay][rows], stored[f"y_{assay}"][rows]) for assay, rows in kept.items())
    return draws.labelled(*sides, rng, rows)


def _unrelated(data: DataFolder, rng: Rng, first: str, second: str | None) -> Trial:
    def rows(name: str) -> Any:
        file, _, key = name.partition(":")
        return data.arrays(file)[key]

    x = draws.sample(rows(f"single_cell/{first}"), 300, rng)
    return draws.unrelated(
        x, rows(second) if second else draws.gaussian_like(x, 300, rng), rng, 300
    )


def _paired_sets() -> Iterator[Case]:
    for name, floor in (("snareseq", 0.154), ("scgem", 0.201), ("citeseq", 0.09)):
        yield case(f"{name}/whole", _same_cells, name).aiming(at_most={"foscttm": floor})
        rows = 120 if name == "scgem" else 300
        small = case(f"{name}/{rows} cells", _same_cells, name, rows)
        yield small
        yield small.then("10 anchors", with_anchors, 10)
        yield small.then("10 wrong anchors", with_anchors, 10, 10)
        yield small.then("clutter", with_clutter, 0.1)
        yield small.then("zero rows", with_zero_rows)
        yield case(f"{name}/80 cells", _same_cells, name, 80).then("near copies", with_near_copies)
    for removed in (1, 2, 3, 4):
        cut = case(f"snareseq/without type {removed}", _same_cells, "snareseq", 400, [removed])
        yield cut
        declared = cut.then("overlap set", _declared)
        declared = declared.then("10 anchors", with_anchors, 10) if removed % 2 else declared
        yield declared.aiming(at_least={"transfer_1nn": 0.92, "absent_unsupported": 89})
    for removed in (1, 5):
        yield case(f"scgem/without type {removed}", _same_cells, "scgem", None, [removed])
    for name in ("snareseq", "scgem", "patchseq", "scicar"):
        yield case(f"{name}/different cells", _different_cells, name)
    for name in ("patchseq", "scicar"):
        small = case(f"{name}/400 cells", _same_cells, name, 400)
        yield small
        yield small.then("30 anchors", with_anchors, 30)
        yield small.then("200 anchors", with_anchors, 200)
        yield case(f"{name}/400 cells, standard", _same_cells, name, 400, normalize="standard")


def cases() -> Iterator[Case]:
    yield from _paired_sets()
    for pair in (("acc", "met"), ("rna", "met"), ("rna", "acc")):
        name = f"scnmt/{' to '.join(pair)}"
        rows = None if pair[0] == "acc" else 350
        yield case(name, _assays, "scnmt", *pair, rows=rows)
        yield case(f"{name}, without stage 3", _assays, "scnmt", *pair, rows=rows, without=[3])
        yield case(f"{name}, without stage 0", _assays, "scnmt", *pair, rows=300, without=[0])
    for rows in (200, 700):
        name = f"pbmc_assays/{rows} cells"
        yield case(f"{name}, all types", _assays, "pbmc_atac_rna", "atac", "rna", rows=rows)
        yield case(f"{name}, shared types", _shared_types, rows)
    yield case("snareseq/unrelated digits", _unrelated, "snareseq:rna", "multiview/mfeat:kar")
    yield case("snareseq/unrelated Gaussian", _unrelated, "snareseq:rna", None)
    yield case("scgem/unrelated cells", _unrelated, "scgem:expression", "single_cell/snareseq:rna")
    yield case("scnmt/unrelated neurons", _unrelated, "scnmt:rna", "single_cell/patchseq:rna")
    noise = case("citeseq/unrelated gases", _unrelated, "citeseq:adt", "batches/gas_drift:X")
    yield noise
    yield noise.then("zero rows", with_zero_rows)
    yield noise.then("near copies", with_near_copies, 2)
