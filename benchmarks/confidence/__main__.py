"""Fit the coefficients of `assess.confidence`, and test them with each family left out.

python -m benchmarks.confidence --data FOLDER --cache FOLDER [--seed 0]
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.confidence.cases import cases
from benchmarks.data import DataFolder
from benchmarks.wide.families import r_tables
from benchmarks.wide.trial import Trial, calibration_error
from cospace_core.alignment.assess.confidence import COEFFICIENTS
from cospace_core.alignment.correspondence import inputs_of, match_rows
from cospace_core.alignment.fit.final import fit
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.search.attempts import search
from cospace_core.alignment.task import prepare
from cospace_core.data.table import Table
from cospace_core.model.matching import best_matches
from cospace_core.numerics.arrays import Array, thinned
from cospace_core.solution import no_progress

# Sets that are too alike for one to test what another was fitted on.
_KINS = {
    "proteins": "1g7o 2k39 hinge",
    "shapes": "bunny lidar kitchen face fish moons",
    "noisy copies": "noisy_cells noisy_gases noisy_digits noisy_scans",
    "cells": "snareseq scgem citeseq patchseq scicar scnmt pbmc_assays pbmc68k pbmc_chemistries "
    "cell_lines stem_cells",
    "tables": " ".join(r_tables.FAMILIES),
    **{name: name for name in ("sentences", "captions", "images", "tokens", "topics")},
}
# A run counts by its rows, within these bounds. A generated one counts for a part of that.
_COUNTS, _GENERATED = (500, 3000), {"noisy copies": 0.3, "topics": 0.5}
_ROWS_A_RUN, _RIDGE, _NEWTON_STEPS, _TARGET = 1000, 2e-5, 15, 0.05


class Run(NamedTuple):
    name: str
    family: str
    kind: str
    names: list[str]
    terms: Array
    right: Array


def measure(trial: Trial, seed: int) -> dict[str, Array]:
    """The terms of each source row that is not an anchor, and whether its match is right."""
    anchors = None if trial.anchors is None else Table(trial.anchors.astype(float))
    options = AlignmentOptions(**trial.options, seed=seed)
    task = prepare(Table(trial.source), Table(trial.target), options, anchors)
    space = fit(task, search(task, no_progress))
    (x, y), hubs = space.coordinates, space.has_hubs
    inputs = inputs_of(task.tables, hubs, options, space.fitted)
    matches, evidence = match_rows(x, y, best_matches(x, y, hubs), hubs, inputs)
    terms, rows = evidence.sides[0], np.setdiff1d(np.arange(len(x)), task.anchors.pairs[:, 0])
    return {
        "kind": np.array(evidence.kind),
        "names": np.array(list(terms)),
        "terms": np.column_stack(np.broadcast_arrays(*terms.values()))[rows],
        "right": (matches[0].match == trial.partners)[rows],
    }


def gather(data: DataFolder, cache: Path, seed: int) -> list[Run]:
    cache.mkdir(parents=True, exist_ok=True)
    runs = []
    for one in cases():
        path = cache / f"{one.name.replace('/', ' ')} {seed}.npz"
        if not path.exists():
            trial = one.build(data, seed)
            np.savez(path, **({} if trial.partners is None else measure(trial, seed)))
        stored = dict(np.load(path))
        if len(stored.get("right", ())):
            family = next((kin for kin, it in _KINS.items() if one.family in it.split()), "others")
            kind, names = str(stored["kind"]), stored["names"].tolist()
            runs.append(Run(one.name, family, kind, names, stored["terms"], stored["right"]))
    return runs


def fitted(runs: list[Run]) -> Array:
    """Ridge logistic regression."""
    parts = [thinned(np.column_stack([it.terms, it.right]), _ROWS_A_RUN) for it in runs]
    counts = [np.clip(len(it.right), *_COUNTS) * _GENERATED.get(it.family, 1) for it in runs]
    sizes = [len(it) for it in parts]
    weights, rows = np.repeat(np.divide(counts, sizes), sizes), np.vstack(parts)
    terms, right, weights = rows[:, :-1], rows[:, -1], weights / weights.sum()
    found, ridge = np.zeros(terms.shape[1]), _RIDGE * terms.var(axis=0) + 1e-9
    for _ in range(_NEWTON_STEPS):
        chances = expit(terms @ found)
        curvature = (terms.T * weights * chances * (1 - chances)) @ terms + np.diag(ridge)
        found += np.linalg.solve(curvature, terms.T @ (weights * (right - chances)) - ridge * found)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", action="store_true", help="list the runs that miss the target")
    given = parser.parse_args()
    every = gather(DataFolder(given.data), given.cache, given.seed)
    print(f"Mean calibration error (runs over {_TARGET}): as shipped, refitted, family left out")
    for kind, shipped in COEFFICIENTS.items():
        runs = [it for it in every if it.kind == kind]
        names, refitted = runs[0].names, fitted(runs)
        print(kind, json.dumps(dict(zip(names, refitted.round(2).tolist(), strict=True))))
        for family in sorted({it.family for it in runs}):
            own = [it for it in runs if it.family == family]
            unseen = fitted([it for it in runs if it.family != family])
            fits = np.array([shipped.get(name, 0) for name in names]), refitted, unseen
            errors = np.array(
                [[calibration_error(expit(it.terms @ w), it.right) for w in fits] for it in own]
            )
            cells = (f"{it.mean():.3f} ({np.sum(it > _TARGET):2})" for it in errors.T)
            print(f"  {family:13}{len(own):3} runs", *cells, sep="   ")
            for run, row in zip(own, errors, strict=True):
                if given.runs and row.max() > _TARGET:
                    print(f"      {run.name}: {run.right.mean():.0%} right", *row.round(2))


if __name__ == "__main__":
    main()
