"""Two assays of the same single cells."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import scores
from benchmarks.data import DataFolder
from benchmarks.figure import Figure, Peer
from benchmarks.problems import Problem
from benchmarks.problems.disguise import shuffled
from cospace_client import Result

_ASSAYS = {
    "snareseq": ("atac", "rna"),
    "scgem": ("expression", "methylation"),
    "citeseq": ("adt", "rna"),
}


def cells(
    data: DataFolder,
    name: str,
    rng: np.random.Generator,
    goal: float | None = None,
    peer: Peer | None = None,
) -> Problem:
    stored = data.arrays(f"single_cell/{name}")
    source, target = (stored[assay] for assay in _ASSAYS[name])
    target, partners = shuffled(target, rng)

    def score(result: Result) -> Iterator[Figure]:
        value = scores.foscttm(result.embedding("source"), result.embedding("target")[partners])
        yield Figure(f"{name}: FOSCTTM", value, at_most=goal, peer=peer)

    return Problem(name, source, target, score, {"normalize": "unit"}, partners)


def cells_without_type(
    data: DataFolder, removed: int, anchors: int, rng: np.random.Generator
) -> Problem:
    """SNARE-seq, with one of its cell types (1 to 4) removed from the target."""
    stored = data.arrays("single_cell/snareseq")
    types = stored["y"]
    kept = types != removed
    partners = np.full(len(types), -1)
    target, partners[kept] = shuffled(stored["rna"][kept], rng)
    name = f"snareseq without type {removed}, {anchors} anchors"

    def score(result: Result) -> Iterator[Figure]:
        paired = result.embedding("source")[kept], result.embedding("target")[partners[kept]]
        right = types[kept][scores.nearest_rows(*paired)] == types[kept]
        unmatched = scores.unmatched_sources(result)
        yield Figure(f"{name}: 1-NN type", scores.percent(right), "%")
        yield Figure(f"{name}: its cells left unmatched", scores.percent(unmatched[~kept]), "%")

    options: dict[str, Any] = {"normalize": "unit", "overlap": (float(kept.mean()), 1.0)}
    if anchors:
        known = rng.permutation(np.flatnonzero(kept))[:anchors]
        options["anchors"] = np.column_stack([known, partners[known]]).tolist()
    return Problem(name, stored["atac"], target, score, options, partners)
