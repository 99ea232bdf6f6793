"""The page's examples, generated as the CSV files that a user might bring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from cospace_core.numerics.arrays import Array


@dataclass(frozen=True)
class Example:
    """`options` are those of the job, and `view` those of each of its views."""

    kind: Literal["alignment", "embedding"]
    title: str
    about: str
    make: Callable[[Generator], dict[str, str]]
    options: dict[str, Any] = field(default_factory=dict)
    view: dict[str, Any] = field(default_factory=dict)

    @property
    def outline(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "make"}

    def files(self) -> dict[str, str]:
        """Each file's name and text, the same every time."""
        return self.make(np.random.default_rng(0))


def _shell(rng: Generator) -> dict[str, str]:
    along = np.linspace(0, 1, 400) ** 0.75
    angle, radius = 7 * np.pi * along, 0.25 + along**1.5
    points = np.column_stack([radius * np.cos(angle), 2.8 * along, 0.8 * radius * np.sin(angle)])
    parts = [("tip", "whorl", "body", "lip")[row // 100] for row in range(400)]
    turn = _axes(3, 3, rng)
    turn *= np.linalg.det(turn)
    moved = 1.5 * (points + rng.normal(0, 0.003, points.shape)) @ turn + [4.5, 2, 0]
    return {
        "shell.csv": _csv(points + rng.normal(0, 0.003, points.shape), "a", parts),
        "shell-turned.csv": _csv(moved, "b", parts, rng.permutation(400)),
    }


def _two_models(rng: Generator) -> dict[str, str]:
    centres = _centres(rng)
    files = {}
    for name, columns in (("a", 24), ("b", 40)):
        points, topics = _draw(centres, 1500, rng)
        files[f"model-{name}.csv"] = _csv(_seen(points, columns, 0.03, rng), name, topics)
    return files


def _unrelated(rng: Generator) -> dict[str, str]:
    clusters, _ = _draw(_centres(rng), 400, rng)
    return {"clusters.csv": _csv(clusters, "a"), "noise.csv": _csv(rng.random((400, 8)), "b")}


def _three_views(rng: Generator) -> dict[str, str]:
    points, topics = _draw(_centres(rng), 500, rng)
    files = {}
    for name, columns in (("text", 30), ("image", 20), ("audio", 14)):
        own = np.hstack([points, rng.normal(0, 1.6, (500, 3))])
        files[f"{name}.csv"] = _csv(_seen(own, columns, 0.1, rng), "item", topics)
    return files


def _batches(rng: Generator) -> dict[str, str]:
    centres, files = _centres(rng), {}
    for day in ("monday", "tuesday", "friday"):
        points, kinds = _draw(centres, 400, rng, "type")
        drifted = points * rng.uniform(0.85, 1.15, 10) + rng.normal(0, 0.7, 10)
        files[f"{day}.csv"] = _csv(drifted, day[0], kinds)
    return files


def _networks(rng: Generator) -> dict[str, str]:
    places = rng.random((150, 2))
    gaps = np.linalg.norm(places[:, None] - places, axis=2)
    edges = np.argwhere(np.triu(rng.random(gaps.shape) < 0.7 * np.exp(-8 * gaps), 1))
    files = {}
    for name in ("friends", "contacts"):
        kept = rng.permutation(edges[rng.random(len(edges)) < 0.97])
        lines = (f"{name[0]}{first},{name[0]}{second}\n" for first, second in kept)
        files[f"{name}.csv"] = "source,target\n" + "".join(lines)
    return files


def _centres(rng: Generator) -> Array:
    return np.asarray(rng.normal(size=(8, 10)) * 0.85 ** np.arange(10))


def _draw(
    centres: Array, count: int, rng: Generator, noun: str = "topic"
) -> tuple[Array, list[str]]:
    sizes = np.linspace(3, 1, len(centres))
    topics = rng.choice(len(centres), count, p=sizes / sizes.sum())
    spread = rng.normal(size=(count, centres.shape[1])) * 0.2 * centres.std(axis=0)
    return centres[topics] + spread, [f"{noun} {topic + 1}" for topic in topics]


def _seen(points: Array, columns: int, noise: float, rng: Generator) -> Array:
    """The points along other axes, in more columns, with noise."""
    turned = points @ _axes(points.shape[1], columns, rng)
    return np.asarray(turned + rng.normal(0, noise, turned.shape))


def _axes(count: int, columns: int, rng: Generator) -> Array:
    return np.asarray(np.linalg.qr(rng.normal(size=(columns, count)))[0].T)


def _csv(
    points: Array, prefix: str, labels: Sequence[str] | None = None, order: Array | None = None
) -> str:
    columns = [f"x{column}" for column in range(points.shape[1])]
    lines = [["id", *(["label"] if labels else []), *columns]]
    for row in range(len(points)) if order is None else order:
        values = [f"{value:.4f}" for value in points[row]]
        lines.append([f"{prefix}{row}", *([labels[row]] if labels else []), *values])
    return "".join(",".join(line) + "\n" for line in lines)


EXAMPLES = {
    "shell": Example(
        "alignment",
        "A shape in two poses",
        "A spiral and a noisy copy that is turned, enlarged and shuffled.",
        _shell,
    ),
    "two-models": Example(
        "alignment",
        "Two embedding models",
        "Different items on the same topics, in 24 and in 40 dimensions.",
        _two_models,
    ),
    "batches": Example(
        "alignment",
        "Three batches of cells",
        "Different cells of the same types, measured on three days that each drifted.",
        _batches,
        options={"shared_features": True},
    ),
    "networks": Example(
        "alignment",
        "Two networks of the same people",
        "Two lists of edges, each with a few missing, and no name in common.",
        _networks,
        view={"kind": "graph"},
    ),
    "three-views": Example(
        "embedding",
        "Three views of one catalogue",
        "The same 500 items, measured three ways, each with noise of its own.",
        _three_views,
    ),
    "unrelated": Example(
        "alignment",
        "Nothing in common",
        "Clusters against uniform noise. There is no answer; see what the verdict says.",
        _unrelated,
    ),
}
