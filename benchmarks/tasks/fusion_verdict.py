"""The verdict of embeddings whose rows depend on each other, have gaps, or are few."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure
from cospace_client import View


def _trials(bench: Bench, rng: np.random.Generator) -> Iterator[tuple[str, list, bool]]:
    """Each trial's name, its views, and whether `reliable` is the right verdict."""
    cortex, air, penguins = (
        bench.data.arrays(f"multiview/{name}")
        for name in ("motor_cortex", "air_quality", "penguins")
    )
    for width in 2, 5, 20, 60:
        series = cortex["a"], rng.normal(size=cortex["a"].shape)
        smooth = [gaussian_filter1d(rows, width, axis=0) for rows in series]
        yield f"motor cortex against noise, smoothed over {width} rows", smooth, False
    yield "motor cortex against the hand's movement", [cortex["a"], cortex["kin_a"]], True
    yield "two random walks", list(rng.normal(size=(2, 1000, 40)).cumsum(axis=1)), False
    # Benzene is a function of one sensor.
    reference = air["reference"][:, air["reference_names"] != "C6H6(GT)"]
    yield "air quality, with gaps", [air["sensors"], reference, air["weather"]], True
    yield "penguins, sorted and with gaps", [penguins["morph"], penguins["iso"]], True
    donors = rng.integers(20, size=400)
    samples = rng.normal(size=(2, 20, 30))[:, donors] + 0.3 * rng.normal(size=(2, 400, 30))
    yield "noise from 20 donors", [View(rows, groups=donors) for rows in samples], False
    sentences = [bench.data.vectors(f"sentences/{name}") for name in ("minilm", "mpnet")]
    for count in 20, 200:
        rows = rng.choice(len(sentences[0]), count, replace=False)
        yield f"{count} pairs of sentences", [model[rows] for model in sentences], count > 20


def embedding_verdicts(bench: Bench, seed: int) -> Iterator[Figure]:
    for name, views, related in _trials(bench, np.random.default_rng(seed)):
        result = bench.client.embed(views, seed=seed)
        right = (result.verdict == "reliable") == related
        note = f"{result.verdict}, holding out {result.report['held_out']}"
        yield Figure(f"{name}: verdict is right", 100 * right, "%", at_least=100, note=note)
        bench.discard(result)


TASKS = [Task("embedding-verdicts", embedding_verdicts)]
