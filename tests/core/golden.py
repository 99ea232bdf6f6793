"""The solvers' answers on a few generated problems, recorded under `SOLVER_VERSION`.

The version is part of every cache key. After a change that alters answers, raise it and run
`python -m tests.core.golden`, which refuses to record other answers under the same version.
"""

import json
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist

from cospace_core.data.table import Table
from cospace_core.data.views import View, ViewOptions
from cospace_core.fusion.embed import embed
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.solution import SOLVER_VERSION
from tests.core.alignment.helpers import chain, rotation, solve, two_models

RECORD = Path(__file__).with_suffix(".json")
# Processors and BLAS builds round differently.
TOLERANCE = 2e-3


def noisy(rows, spread):
    return rows + np.random.default_rng(1).normal(0, spread, rows.shape)


def mixture(seed):
    rng = np.random.default_rng(seed)
    return np.repeat(3 * np.eye(4, 6), [120, 80, 50, 30], axis=0) + rng.normal(0, 0.5, (280, 6))


def shape():
    return solve(chain(), noisy(2 * chain()[15:] @ rotation(3), 0.1)[::-1])


def samples():
    return solve(mixture(0), (mixture(1) @ rotation(6))[::-1], effort="fast")


def batches():
    return solve(mixture(0), mixture(1)[120:] + 1.5 * np.eye(6)[5], shared_features=True)


def models():
    source, target = two_models(600)
    return solve(source, target[::-1], [[row, 599 - row] for row in range(300)])


def views():
    tables = [Table(noisy(mixture(0) @ rotation(6, seed), 0.3 * seed)) for seed in range(3)]
    named = [View(table, ViewOptions(name=f"v{at}")) for at, table in enumerate(tables)]
    return embed(named, EmbeddingOptions())


PROBLEMS = {problem.__name__: problem for problem in (shape, samples, batches, models, views)}


def answer(name):
    """The verdict, and the distances between a few rows of each view in the common space."""
    solution = PROBLEMS[name]()
    rows = np.vstack([view.embedding[:90:30] for view in solution.model.views.values()])
    distances = pdist(rows)
    return {
        "verdict": solution.report.quality.verdict,
        "distances": (distances / distances.max()).round(4).tolist(),
    }


def agree(first, second):
    same = np.allclose(first["distances"], second["distances"], rtol=0, atol=TOLERANCE)
    return same and first["verdict"] == second["verdict"]


if __name__ == "__main__":
    old, new = json.loads(RECORD.read_text()), {name: answer(name) for name in PROBLEMS}
    changed = [name for name, it in old["answers"].items() if not agree(it, new.get(name, it))]
    if changed and old["version"] >= SOLVER_VERSION:
        raise SystemExit(f"The answers to {changed} have changed. Raise SOLVER_VERSION first.")
    RECORD.write_text(json.dumps({"version": SOLVER_VERSION, "answers": new}) + "\n")
