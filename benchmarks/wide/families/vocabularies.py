"""Word vectors of different languages, and the token tables of two models."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from benchmarks.data import DataFolder
from benchmarks.problems.disguise import shuffled, turned
from benchmarks.wide.cases import Case, case
from benchmarks.wide.draws import Rng, with_anchors
from benchmarks.wide.trial import Trial
from benchmarks.wide.truths import Pairs
from cospace_core.model.queries.match import match
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution

_WORD_FLOORS = {"en-de": 73.2, "en-es": 80.9, "es-en": 84.4, "de-en": 77.2}


def _rows_of(data: DataFolder, files: list[str], entries: list[tuple[str, str]]) -> Array:
    first, second = ({word: row for row, word in enumerate(data.ids(file))} for file in files)
    return np.array([(first[a], second[b]) for a, b in entries if a in first and b in second])


def _one_each(pairs: Array) -> Array:
    """Each source word with the first translation listed."""
    return pairs[np.unique(pairs[:, 0], return_index=True)[1]]


def _truth(x: Array, y: Array, pairs: Array, rng: Rng) -> Pairs:
    tested, taught = np.split(rng.permutation(_one_each(pairs)), [min(1000, len(pairs) // 3)])
    return Pairs(x[tested[:, 0]], y[tested[:, 1]], (x[taught[:, 0]], y[taught[:, 1]]))


def _words(
    data: DataFolder, rng: Rng, pair: str, rows: int, in_order: bool = False, anchors: int = 0
) -> Trial:
    """The most frequent words. `route` and `match` accept any listed translation of a test word."""
    files = [f"words/{language}" for language in pair.split("-")]
    x, y = data.vectors(files[0]), turned(data.vectors(files[1]), rng)
    train, test = (_rows_of(data, files, data.dictionary(f"{pair}.{s}")) for s in ("train", "test"))
    target, places = (y[:rows], np.arange(rows)) if in_order else shuffled(y[:rows], rng)
    translations = defaultdict(set)
    for word, translation in test[test.max(axis=1) < rows]:
        translations[word].add(places[translation])

    def precisions(solution: Solution) -> dict[str, float]:
        finds = {
            "route": match(solution.model, "source", "target", 1).indices[:, 0],
            "match": solution.arrays["source.match"],
        }
        shares = {
            name: 100 * np.mean([found[word] in right for word, right in translations.items()])
            for name, found in finds.items()
        }
        return shares | {"match_less_route": shares["match"] - shares["route"]}

    known = rng.permutation(_one_each(train[train.max(axis=1) < rows]))[:anchors]
    return Trial(
        x[:rows],
        target,
        _truth(x, y, train, rng),
        anchors=np.column_stack([known[:, 0], places[known[:, 1]]]) if anchors else None,
        keep_order=True,
        more=precisions if rows == len(x) else None,
    )


def _tokens(data: DataFolder, rng: Rng, rows: int, in_order: bool = False) -> Trial:
    files = ["tokens/t5", "tokens/bert"]
    x, y = map(data.vectors, files)
    pairs = _rows_of(data, files, [(word, word) for word in data.ids(files[0])])
    inside = pairs[pairs.max(axis=1) < rows]
    partners = np.full(rows, -1)
    partners[inside[:, 0]] = inside[:, 1]

    def route(solution: Solution) -> dict[str, float]:
        found = match(solution.model, "source", "target", 1, x[pairs[:, 0]], y).indices[:, 0]
        return {"route": 100 * np.mean(found == pairs[:, 1])}

    truth = _truth(x, y, pairs, rng)
    return Trial(x[:rows], y[:rows], truth, partners=partners, keep_order=in_order, more=route)


def cases() -> Iterator[Case]:
    for pair, floor in _WORD_FLOORS.items():
        whole = case(f"words/{pair}, in order", _words, pair, 10_000, True, large=True)
        yield whole.aiming(at_least={"route": floor, "match_less_route": 0})
    yield case("words/en-de, 5000 shuffled", _words, "en-de", 5000, large=True)
    yield case("words/en-es, 1000 shuffled, 50 anchors", _words, "en-es", 1000, anchors=50)
    yield case("words/en-es, 300 shuffled", _words, "en-es", 300)
    for order in ("shuffled", "in order"):
        whole = case(f"tokens/{order}", _tokens, 5000, order == "in order", large=True)
        yield whole.aiming(at_least={"route": 98}, at_most={"calibration": 0.05})
    yield case("tokens/800 shuffled", _tokens, 800).then("30 anchors", with_anchors, 30)
    yield case("tokens/300 shuffled", _tokens, 300)
