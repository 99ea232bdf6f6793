"""Solves cases, and keeps each outcome as a line of JSON."""

import json
import time
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import DataFolder, MissingDataError
from benchmarks.wide.cases import all_cases
from benchmarks.wide.trial import Trial
from cospace_core.alignment.align import warm_up

Outcome = dict[str, Any]


def read(path: Path) -> dict[str, Outcome]:
    """The last outcome under each name."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {outcome["name"]: outcome for outcome in map(json.loads, lines)}


def append(path: Path, outcome: Outcome) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(outcome) + "\n")


@cache
def _prepare() -> None:
    threadpool_limits(1)
    warm_up()


def _oracle(trial: Trial, name: str, path: Path) -> float:
    """Cached under the name and a checksum of the draw, so a changed case is fitted again."""
    key = f"{name} {zlib.crc32(np.ascontiguousarray(trial.source[:50]).tobytes()):08x}"
    known = read(path)
    if key not in known:
        known[key] = {"name": key, "oracle": trial.truth.oracle()}
        append(path, known[key])
    return float(known[key]["oracle"])


def run(
    name: str, data: Path | None, oracles: Path, seed: int, options: dict[str, Any]
) -> Outcome | None:
    """One case's outcome, or None if its data is missing. A solver's exception is a wrong run."""
    _prepare()
    case = all_cases()[name]
    try:
        trial = case.build(DataFolder(data), seed)
    except MissingDataError:
        return None
    outcome = {"name": name, "family": case.family, "options": {**trial.options, **options}}
    start = time.process_time()
    try:
        solution = trial.solve(seed=seed, **options)
    except Exception as error:
        failed = {"score": 0.0, "grade": "wrong", "verdict": "error", "missed": [repr(error)]}
        return outcome | failed | {"measures": {}, "cpu": time.process_time() - start}
    cpu = time.process_time() - start
    oracle, report = _oracle(trial, name, oracles), solution.report
    graded = trial.assess(solution, oracle)
    return outcome | {
        "score": None if np.isnan(graded.score) else graded.score,
        "grade": graded.grade,
        "verdict": report.quality.verdict,
        "missed": trial.missed_targets(graded.measures, report.quality.verdict),
        "measures": graded.measures,
        "cpu": cpu,
        "oracle": oracle,
        "shapes": [np.shape(trial.source), np.shape(trial.target)],
        "evidence": report.quality.evidence,
        "settings": report.settings.model_dump(mode="json"),
        "anchors": report.anchors and report.anchors.model_dump(mode="json"),
    }
