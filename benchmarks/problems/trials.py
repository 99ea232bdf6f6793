"""Runs for testing the verdict: about half can succeed, and half are made to fail."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import scores
from benchmarks.data import DataFolder
from benchmarks.problems.disguise import posed, turned
from cospace_core.numerics.arrays import Array

_SENTENCE_MODELS = ("minilm", "e5", "mpnet")
_TESTS = 1000
_GOOD_ACCURACY, _GOOD_FOSCTTM = 50, 0.2


@dataclass(frozen=True)
class Trial:
    """`pairs` holds rows that belong together, or None where no answer is right.

    Where `by_type`, only the kind of each row can be recovered, not its identity.
    """

    name: str
    source: Array
    target: Array
    pairs: tuple[Array, Array] | None = None
    by_type: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    def succeeded(self, source: Array, target: Array) -> bool:
        """Judge the embeddings of `pairs`."""
        if self.by_type:
            return scores.foscttm(source, target) <= _GOOD_FOSCTTM
        return scores.partner_accuracy(source, target, np.arange(len(source))) >= _GOOD_ACCURACY


def trials(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    for kind in (_proteins, _sentences, _vocabularies, _assays, _unrelated, _twins, _symmetric):
        for trial in kind(data, rng):
            target = rng.permutation(trial.target)
            yield Trial(trial.name, trial.source, target, trial.pairs, trial.by_type, trial.options)


def _same_items(name: str, source: Array, target: Array, **more: Any) -> Trial:
    return Trial(name, source, target, (source[:_TESTS], target[:_TESTS]), **more)


def _chain(data: DataFolder, name: str, rng: np.random.Generator) -> Array:
    return np.asarray(rng.choice(data.arrays(f"protein/{name}")["coords"]), np.float64)


def _proteins(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    for name in ("1g7o", "1g7o", "2k39", "2k39"):
        first, second = rng.permutation(data.arrays(f"protein/{name}")["coords"])[:2]
        yield _same_items(f"two models of {name}", first, posed(second, 2, rng))


def _sentences(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    for rows in (100, 300, 600, 1000, 2000, 3000, 4000, 5000):
        first, second = rng.permutation(_SENTENCE_MODELS)[:2]
        drawn = rng.permutation(34_000)[: 2 * rows + _TESTS]
        source = data.vectors(f"sentences/{first}")[drawn]
        target = turned(data.vectors(f"sentences/{second}")[drawn], rng)
        tests = source[-_TESTS:], target[-_TESTS:]
        yield Trial(f"{first} to {second}, {rows} rows", source[:rows], target[rows:-_TESTS], tests)
    yield _same_items(f"{first} to {second}, the same 500", source[:500], target[:500])


def _vocabularies(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    for pair, rows in (("en-es", 4000), ("en-de", 5000), ("en-es", 300)):
        names = [f"words/{language}" for language in pair.split("-")]
        yield _translations(data, pair, names, data.dictionary(f"{pair}.train"), rows)
    same = [(word, word) for word in data.ids("tokens/t5")]
    yield _translations(data, "tokens", ["tokens/t5", "tokens/bert"], same, 3000)


def _translations(
    data: DataFolder, name: str, files: list[str], entries: list[tuple[str, str]], rows: int
) -> Trial:
    source, target = (data.vectors(file)[:rows] for file in files)
    first, second = ({word: i for i, word in enumerate(data.ids(file)[:rows])} for file in files)
    known = {first[a]: second[b] for a, b in reversed(entries) if a in first and b in second}
    tests = source[list(known)[:_TESTS]], target[list(known.values())[:_TESTS]]
    return Trial(f"{name}, {rows} rows", source, target, tests)


def _assays(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    digits, drawn = data.arrays("multiview/mfeat"), rng.permutation(2000)[:_TESTS]
    for first, second in (("pix", "kar"), ("fac", "pix"), ("fac", "kar"), ("fou", "zer")):
        views = (digits[view][drawn].astype(np.float64) for view in (first, second))
        yield _same_items(f"digits, {first} to {second}", *views, by_type=True)
    for name, assays in (("citeseq", ("adt", "rna")), ("snareseq", ("atac", "rna"))):
        cells = (data.arrays(f"single_cell/{name}")[assay] for assay in assays)
        yield _same_items(name, *cells, by_type=True, options={"normalize": "unit"})


def _drawn(rows: Array, count: int, rng: np.random.Generator) -> Array:
    return np.asarray(rows[rng.permutation(len(rows))[:count]], np.float64)


def _unrelated(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    yield Trial("two different proteins", _chain(data, "1g7o", rng), _chain(data, "2k39", rng))
    words, sentences = data.vectors("words/de"), data.vectors("sentences/e5")
    yield Trial("words and sentences", _drawn(words, 2000, rng), _drawn(sentences, 2000, rng))
    cells, digits = data.arrays("single_cell/snareseq")["rna"], data.arrays("multiview/mfeat")
    yield Trial("cells and digits", _drawn(cells, 600, rng), _drawn(digits["kar"], 600, rng))
    others = data.arrays("single_cell/scgem")["expression"]
    yield Trial("two cell studies", _drawn(cells, 500, rng), others, options={"normalize": "unit"})
    low, high = (digits["pix"][half] for half in (digits["y"] < 5, digits["y"] >= 5))
    yield Trial("digits 0-4 and 5-9", _drawn(low, 600, rng), _drawn(high, 600, rng))


def _twins(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    sets = {
        "protein": _chain(data, "1g7o", rng),
        "cells": _drawn(data.arrays("single_cell/snareseq")["rna"], 500, rng),
        "words": _drawn(data.vectors("words/en"), 1500, rng),
    }
    for name, rows in sets.items():
        twin = rng.multivariate_normal(rows.mean(axis=0), np.cov(rows.T), len(rows), method="eigh")
        yield Trial(f"{name} and a Gaussian twin", rows, twin)


def _symmetric(data: DataFolder, rng: np.random.Generator) -> Iterator[Trial]:
    for copies in (2, 3):
        chain = _chain(data, "2k39", rng)
        chain = chain - chain.mean(axis=0) + [18, 0, 0]
        turns = Rotation.from_rotvec(np.outer(np.arange(copies), [0, 0, 2 * np.pi / copies]))
        ring = np.vstack(chain @ turns.as_matrix())
        shaken = [ring + rng.normal(0, 0.3, ring.shape) for _ in range(2)]
        yield Trial(f"a ring of {copies} equal chains", shaken[0], posed(shaken[1], 1, rng))
