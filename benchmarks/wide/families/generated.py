"""Moons, and shapes whose symmetry leaves several answers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems import shapes
from benchmarks.problems.disguise import posed
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_anchors
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Labels, NoAnswer, Nodes
from cospace_core.numerics.arrays import Array


def _moons(data: DataFolder, rng: Rng, degrees: int, noisy: bool) -> Trial:
    problem = shapes.moons(degrees, noisy, rng)
    x, y, labels = problem.source, problem.target[problem.partners], np.repeat([0, 1], 150)
    return Trial(x, y, Labels(x, labels, y, labels), problem.options, partners=np.arange(300))


def _ellipse(data: DataFolder, rng: Rng) -> Trial:
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    x = np.column_stack([2 * np.cos(angles), np.sin(angles)])
    y = posed(x, 1, rng)
    return Trial(x, y, Nodes(x, y), partners=np.arange(60))


def _unanchored(trial: Trial, rng: Rng) -> Trial:
    return replace(trial, truth=NoAnswer())


def _counted_from_one(trial: Trial, rng: Rng) -> Trial:
    trial = with_anchors(trial.shuffled(rng), rng, 3)
    return replace(trial, anchors=(trial.anchors + 1) % 60, keep_order=True)


def _symmetric(data: DataFolder, rng: Rng, shape: str) -> Trial:
    def points() -> Array:
        cube, ball = rng.uniform(-1, 1, (500, 3)), rng.normal(size=(500, 3))
        return {
            "box": cube / np.abs(cube).max(axis=1, keepdims=True) * [3, 2, 1],
            "sphere": ball / np.linalg.norm(ball, axis=1, keepdims=True),
            "plane": cube * [2, 1, 0.01],
            "equal clusters": 0.1 * rng.normal(size=(500, 8)) + np.eye(8)[np.arange(500) % 4],
            "Gaussian": rng.normal(size=(500, 12)) / np.arange(1, 13),
        }[shape]

    return Trial(points(), posed(points(), 1, rng), NoAnswer())


def cases() -> Iterator[Case]:
    for degrees in (30, 90, 130):
        for noisy in (False, True):
            moons = case(f"moons/{degrees} degrees" + ", noisy" * noisy, _moons, degrees, noisy)
            yield moons.aiming(at_least={"transfer_1nn": 0.99})
    ellipse = case("symmetric/ellipse", _ellipse)
    yield ellipse.then("3 anchors counted from 1", _counted_from_one)
    yield ellipse.then("3 anchors", with_anchors, 3)
    yield ellipse.then("no anchors", _unanchored)
    for shape in ("box", "sphere", "plane", "equal clusters", "Gaussian"):
        yield case(f"symmetric/{shape}", _symmetric, shape)
