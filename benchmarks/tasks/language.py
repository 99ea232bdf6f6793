"""Sentences, tokens and words. vecmap and mini-vec2vec are not packages, so theirs are stated."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.problems import language
from benchmarks.running import solve

# Our top-1 and CPU seconds to reach, then mini-vec2vec's.
_SENTENCES = {("minilm", "e5"): (99.5, 3.5, 98.5, 100), ("e5", "mpnet"): (98, None, 90.7, 175)}
# Our precision@1 to reach, then vecmap's where it was measured.
_WORDS = {"en-es": (80, None), "es-en": (85, None), "en-de": (74, 66.8), "de-en": (77.5, 71.0)}
# Seven times the first release's 6.2 s on the same rows.
_CAPTIONS_PEER_SECONDS = 7 * 6.2


def sentences(models: tuple[str, str], bench: Bench, seed: int) -> Iterator[Figure]:
    goal, seconds, peer_top1, peer_seconds = _SENTENCES[models]
    peer = Peer("mini-vec2vec", peer_top1, stated=True)
    problem = language.sentences(bench.data, models, np.random.default_rng(seed), goal, peer)
    solved = solve(bench, problem, seed)
    yield from solved.figures
    peer_time = bench.stated(peer.name, peer_seconds)
    yield from bench.job_figures(problem.name, solved.run, seconds, peer_time)


def tokens(shuffle: bool, bench: Bench, seed: int) -> Iterator[Figure]:
    problem = language.tokens(bench.data, shuffle, np.random.default_rng(seed))
    solved = solve(bench, problem, seed)
    yield from solved.figures
    seconds, peer = (5.5, None) if shuffle else (5.5, bench.stated("vecmap", 512))
    yield from bench.job_figures(problem.name, solved.run, seconds, peer)


def words(pair: str, bench: Bench, seed: int) -> Iterator[Figure]:
    goal, vecmap = _WORDS[pair]
    peer = None if vecmap is None else Peer("vecmap", vecmap, stated=True)
    solved = solve(bench, language.words(bench.data, pair, goal, peer), seed)
    yield from solved.figures
    yield from bench.job_figures(pair, solved.run, 3.5, bench.stated("vecmap", 2407))


def anchors(bench: Bench, seed: int) -> Iterator[Figure]:
    problem = language.anchored_sentences(bench.data, np.random.default_rng(seed))
    solved = solve(bench, problem, seed)
    (anchored,) = solved.figures
    (unaided,) = solve(bench, replace(problem, options={}), seed).figures
    assert anchored.peer is not None
    lead = anchored.value - max(unaided.value, anchored.peer.value)
    yield anchored
    yield replace(unaided, name="no anchors: top-1", peer=None)
    yield Figure(f"{problem.name}: points ahead of both", lead, at_least=0.01)
    yield from bench.job_figures(problem.name, solved.run)


def captions(bench: Bench, seed: int) -> Iterator[Figure]:
    problem = language.captions(bench.data, "e5", np.random.default_rng(seed))
    solved = solve(bench, problem, seed)
    yield from solved.figures
    peer = bench.stated("mini-vec2vec", _CAPTIONS_PEER_SECONDS)
    yield from bench.job_figures(problem.name, solved.run, _CAPTIONS_PEER_SECONDS / 15, peer)


def doubt(bench: Bench, seed: int) -> Iterator[Figure]:
    """The longest kind of search: models so unlike that no start finds the map."""
    problem = language.captions(bench.data, "t5", np.random.default_rng(seed))
    solved = solve(bench, problem, seed)
    yield from solved.figures
    yield from bench.job_figures(problem.name, solved.run, 7)


TASKS = [
    *(Task(f"sentences-{'-'.join(models)}", partial(sentences, models)) for models in _SENTENCES),
    Task("tokens-ordered", partial(tokens, False)),
    Task("tokens-shuffled", partial(tokens, True)),
    *(Task(f"words-{pair}", partial(words, pair)) for pair in _WORDS),
    Task("captions", captions),
    Task("doubt", doubt),
    Task("anchors", anchors),
]
