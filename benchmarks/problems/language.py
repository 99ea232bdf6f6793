"""Sentence embeddings, token tables and word vectors."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import orthogonal_procrustes

from benchmarks import scores
from benchmarks.data import DataFolder
from benchmarks.figure import Figure, Peer
from benchmarks.problems import Problem
from benchmarks.problems.disguise import shuffled, turned
from cospace_client import Result
from cospace_core.numerics.arrays import Array

_SOURCE_ROWS, _TARGET_ROWS, _TEST_ROWS = slice(15_000), slice(15_000, 30_000), slice(30_000, None)


def sentences(
    data: DataFolder,
    models: tuple[str, str],
    rng: np.random.Generator,
    goal: float | None = None,
    peer: Peer | None = None,
) -> Problem:
    """Two models' embeddings of different sentences, scored on sentences that neither side has."""
    source, target = _sentence_vectors(data, models, rng)
    name = " to ".join(models)

    def score(result: Result) -> Iterator[Figure]:
        top1 = scores.heldout_top1(result, source[_TEST_ROWS], target[_TEST_ROWS])
        yield Figure(f"{name}: top-1", top1, "%", at_least=goal, peer=peer)

    return Problem(name, source[_SOURCE_ROWS], shuffled(target[_TARGET_ROWS], rng)[0], score)


def captions(data: DataFolder, model: str, rng: np.random.Generator) -> Problem:
    """minilm against another model, on 6,000 different captions a side and 2,000 for the test."""
    source, target = data.vectors("captions/minilm"), turned(data.vectors(f"captions/{model}"), rng)
    name = f"captions, minilm to {model}"

    def score(result: Result) -> Iterator[Figure]:
        top1 = scores.heldout_top1(result, source[12_000:], target[12_000:])
        yield Figure(f"{name}: top-1", top1, "%")

    return Problem(name, source[:6000], shuffled(target[6000:12_000], rng)[0], score)


def blended_sentences(data: DataFolder, rows: int, rng: np.random.Generator) -> Problem:
    """Any number of realistic rows: each is a sentence plus half of another from its side."""
    source, target = _sentence_vectors(data, ("minilm", "e5"), rng)
    name = f"{rows:,} blended sentences"

    def blended(vectors: Array) -> Array:
        blend = rng.choice(vectors, rows)
        blend += 0.5 * rng.choice(vectors - vectors.mean(axis=0), rows)
        return np.asarray(blend / np.linalg.norm(blend, axis=1, keepdims=True))

    def score(result: Result) -> Iterator[Figure]:
        top1 = scores.heldout_top1(result, source[_TEST_ROWS], target[_TEST_ROWS])
        yield Figure(f"{name}: top-1", top1, "%")

    return Problem(name, blended(source[_SOURCE_ROWS]), blended(target[_TARGET_ROWS]), score)


def anchored_sentences(
    data: DataFolder, rng: np.random.Generator, rows: int = 1000, anchors: int = 20
) -> Problem:
    """Small sets that share only the anchors. The peer is Procrustes on the anchors alone."""
    source, target = _sentence_vectors(data, ("minilm", "e5"), rng)
    drawn = rng.permutation(_TARGET_ROWS.stop)
    first, second = source[drawn[:rows]], target[drawn[rows - anchors : 2 * rows - anchors]]
    centres = first.mean(axis=0), second.mean(axis=0)
    rotation, _ = orthogonal_procrustes(
        first[-anchors:] - centres[0], second[:anchors] - centres[1]
    )
    tests = source[_TEST_ROWS], target[_TEST_ROWS]
    baseline = scores.cosine_top1((tests[0] - centres[0]) @ rotation, tests[1] - centres[1])
    second, places = shuffled(second, rng)
    pairs = [(rows - anchors + index, int(places[index])) for index in range(anchors)]
    name = f"{anchors} anchors"

    def score(result: Result) -> Iterator[Figure]:
        peer = Peer("Procrustes on the anchors", baseline)
        yield Figure(f"{name}: top-1", scores.heldout_top1(result, *tests), "%", peer=peer)

    return Problem(name, first, second, score, {"anchors": pairs})


def tokens(data: DataFolder, shuffle: bool, rng: np.random.Generator) -> Problem:
    """t5's token table against bert's, scored on the words that both have."""
    target = data.vectors("tokens/bert")
    target, places = shuffled(target, rng) if shuffle else (target, np.arange(len(target)))
    row_of = dict(zip(data.ids("tokens/bert"), places, strict=True))
    partners = np.array([row_of.get(word, -1) for word in data.ids("tokens/t5")])
    name = "tokens, shuffled" if shuffle else "tokens, in file order"

    def score(result: Result) -> Iterator[Figure]:
        same = scores.percent((_best_matches(result) == partners)[partners >= 0])
        peer = Peer("vecmap", 98.4, stated=True)
        yield Figure(f"{name}: same word", same, "%", at_least=98.5, peer=peer)

    return Problem(name, data.vectors("tokens/t5"), target, score, partners=partners)


def words(
    data: DataFolder, pair: str, goal: float | None = None, peer: Peer | None = None
) -> Problem:
    """Two languages' word vectors, such as `en-es`. Any listed translation counts."""
    names = [f"words/{language}" for language in pair.split("-")]
    source_row, target_row = [{word: row for row, word in enumerate(data.ids(n))} for n in names]
    translations: dict[int, set[int]] = {}
    for word, translation in data.dictionary(f"{pair}.test"):
        if word in source_row and translation in target_row:
            translations.setdefault(source_row[word], set()).add(target_row[translation])

    def score(result: Result) -> Iterator[Figure]:
        found = _best_matches(result)
        right = scores.percent([found[row] in rows for row, rows in translations.items()])
        yield Figure(f"{pair}: precision@1", right, "%", at_least=goal, peer=peer)

    return Problem(pair, data.vectors(names[0]), data.vectors(names[1]), score)


def _sentence_vectors(
    data: DataFolder, models: tuple[str, str], rng: np.random.Generator
) -> tuple[Array, Array]:
    """Related models share axes, so one side is turned."""
    source, target = (data.vectors(f"sentences/{model}") for model in models)
    return source, turned(target, rng)


def _best_matches(result: Result) -> Array:
    return result.model.match("source", "target", k=1).indices[:, 0]
