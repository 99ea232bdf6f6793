"""Proteins and moons."""

from collections.abc import Iterator

import numpy as np

from benchmarks import scores
from benchmarks.data import DataFolder
from benchmarks.figure import Figure
from benchmarks.problems import Problem
from benchmarks.problems.disguise import posed, shuffled
from cospace_client import Result
from cospace_core.numerics.arrays import Array

_POSITION_OF_MODEL = {1: 0, 10: 1, 21: 2}


def protein(
    data: DataFolder,
    model: int,
    factor: float,
    rng: np.random.Generator,
    dimension: int | None = None,
) -> Problem:
    """1G7O's model 1 against another of its models, in a random pose."""
    target, partners = shuffled(posed(_residues(data, model), factor, rng), rng)
    name = "protein" if dimension is None else f"protein at d = {dimension}"

    def score(result: Result) -> Iterator[Figure]:
        right = _right_residues(result, partners)
        yield Figure(f"{name}: right residue", right, "%", None if dimension else 95)
        if dimension is None:
            error = 100 * abs(result.report["scale"] * factor - 1)
            yield Figure(f"{name}: error of the scale", error, "%", at_most=2)

    options = {} if dimension is None else {"dimension": dimension}
    return Problem(name, _residues(data, 1), target, score, options, partners)


def cut_protein(data: DataFolder, model: int, declared: bool, rng: np.random.Generator) -> Problem:
    """The target has lost a random stretch of 30% of the chain."""
    whole = posed(_residues(data, model), 2, rng)
    lost = round(0.3 * len(whole))
    kept = np.roll(np.arange(len(whole)) >= lost, rng.integers(len(whole) - lost + 1))
    partners = np.full(len(whole), -1)
    target, partners[kept] = shuffled(whole[kept], rng)
    name = f"protein with 30% cut, overlap {'set' if declared else 'unset'}"
    options = {"overlap": (0.7, 1.0)} if declared else {}

    def score(result: Result) -> Iterator[Figure]:
        right = _right_residues(result, partners)
        unmatched = scores.unmatched_sources(result)
        yield Figure(f"{name}: right residue", right, "%")
        yield Figure(f"{name}: cut residues left unmatched", scores.percent(unmatched[~kept]), "%")
        yield Figure(f"{name}: kept residues matched", scores.percent(~unmatched[kept]), "%")

    return Problem(name, _residues(data, 1), target, score, options, partners)


def moons(degrees: float, noisy: bool, rng: np.random.Generator) -> Problem:
    """Two moons against the same points turned. A noisy source gains a N(0, 1) column."""
    arc = np.linspace(0, np.pi, 150)
    upper = np.column_stack([np.cos(arc), np.sin(arc)])
    points = np.vstack([upper, [1, 0.5] - upper]) + rng.normal(0, 0.05, (300, 2))
    labels = np.repeat([0, 1], 150)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    target, partners = shuffled(points @ np.array([[cos, sin], [-sin, cos]]), rng)
    source = np.column_stack([points, rng.standard_normal(300)]) if noisy else points
    name = "noisy moons" if noisy else "moons"

    def score(result: Result) -> Iterator[Figure]:
        found = scores.nearest_rows(result.embedding("target"), result.embedding("source"))
        right = scores.percent(labels[found[partners]] == labels)
        yield Figure(f"{name}: 1-NN label", right, "%", at_least=100)

    return Problem(name, source, target, score, {"dimension": 2}, partners)


def _right_residues(result: Result, partners: Array) -> float:
    return scores.partner_accuracy(result.embedding("source"), result.embedding("target"), partners)


def _residues(data: DataFolder, model: int) -> Array:
    return np.asarray(data.arrays("protein/1g7o")["coords"][_POSITION_OF_MODEL[model]], np.float64)
