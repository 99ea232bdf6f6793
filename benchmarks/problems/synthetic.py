"""Generated data of any size."""

from collections.abc import Iterator

import numpy as np

from benchmarks import scores
from benchmarks.figure import Figure
from benchmarks.problems import Problem
from cospace_client import Result
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.parallel import blocks

_CLUSTERS = 200
_LATENT_AXES = 128


class World:
    """Uneven clusters with a falling spectrum, as real embeddings have, and noisy views of them."""

    def __init__(self, columns: tuple[int, ...], rng: np.random.Generator) -> None:
        self._rng = rng
        axes = min(*columns, _LATENT_AXES)
        self._spectrum = (np.arange(1, axes + 1) ** -0.5).astype(np.float32)
        self._centres = rng.standard_normal((_CLUSTERS, axes), np.float32)
        sizes = np.arange(1, _CLUSTERS + 1) ** -0.7
        self._shares = sizes / sizes.sum()
        self._bases = [np.linalg.qr(rng.standard_normal((n, axes)))[0].T for n in columns]

    def objects(self, count: int) -> Array:
        points = self._rng.standard_normal((count, len(self._spectrum)), np.float32)
        points *= 0.6
        points += self._centres[self._rng.choice(_CLUSTERS, count, p=self._shares)]
        return np.asarray(points * self._spectrum)

    def view(self, index: int, objects: Array) -> Array:
        rows = np.asarray(objects @ self._bases[index].astype(np.float32))
        noise = 0.1 * float(np.linalg.norm(self._spectrum)) / rows.shape[1] ** 0.5
        for block in blocks(len(rows), 10_000):
            rows[block] += noise * self._rng.standard_normal(rows[block].shape, np.float32)
        return rows


def independent_samples(rows: tuple[int, int], columns: int, rng: np.random.Generator) -> Problem:
    """Two views of different objects, scored on 2,000 fresh pairs."""
    world = World((columns, columns), rng)
    source, target = (world.view(side, world.objects(count)) for side, count in enumerate(rows))
    fresh = world.objects(2000)
    counts = f"{rows[0]:,}" if rows[0] == rows[1] else f"{rows[0]:,} against {rows[1]:,}"
    name = f"{counts} x {columns:,}"

    def score(result: Result) -> Iterator[Figure]:
        top1 = scores.heldout_top1(result, world.view(0, fresh), world.view(1, fresh))
        yield Figure(f"{name}: top-1 of 2,000 fresh pairs", top1, "%")

    return Problem(name, source, target, score)
