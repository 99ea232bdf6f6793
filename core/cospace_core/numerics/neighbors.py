"""Exact nearest neighbours, one cache-sized block of scores at a time.

A float32 matrix product is fast, but `|q|^2 - 2 q.y + |y|^2` loses a distance that is small beside
the rows' lengths. So the product only screens: it gives a bound that no distance is below, and
whichever row that bound does not rule out is measured from its differences, in float64.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cospace_core.numerics.arrays import Array, read_only, squared_lengths, thinned
from cospace_core.numerics.codes import Codes
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.parallel import blocks, parallel_map

_QUERY_BLOCK = 512
_CORPUS_BLOCK = 2048
_STRIDE = 64
_VALUES_A_LINE = 16
_WORTH_SHARING = 1 << 27
# Work can be stopped between blocks, and this many multiplications take a tenth of a second.
_LONGEST_BLOCK = 1 << 32
# Squares of values up to this size, and sums of them, fit in float32.
_LARGEST = 1e15
# More than all that underflow can lose in a product of rows of about unit size.
_UNDERFLOW = 1e-30
# So few queries in so many values wait for memory, and are screened on a copy in 8 bits.
_FEW_QUERIES, _MANY_VALUES = 2, 1 << 23


class Neighbors(NamedTuple):
    """For each query, its best corpus rows and their scores, best first."""

    indices: Array
    scores: Array


def _query_blocks(queries: int, corpus_values: int) -> list[slice]:
    # Even a few hundred queries are worth two cores, against a large corpus.
    halves = queries * corpus_values >= _WORTH_SHARING
    size = min(_QUERY_BLOCK, -(-queries // 2)) if halves else _QUERY_BLOCK
    return blocks(queries, min(size, max(_LONGEST_BLOCK // max(corpus_values, 1), 128)))


def nearest(queries: Array, corpus: Array, k: int) -> Neighbors:
    """The k nearest rows by Euclidean distance. Scores are minus the squared distances.

    >>> nearest(np.array([[4e6 + 0.25]]), np.array([[0], [4e6], [4e6 + 1]]), 2)
    Neighbors(indices=array([[1, 2]]), scores=array([[-0.0625, -0.5625]]))
    """
    return Screen(corpus).nearest(queries, k)


class Screen:
    """A corpus (n, d), ready for exact searches by `|q - y_j|^2 - discounts[j]`.

    `rows` is the corpus in float32, less `centre` and over `size`. `slack` bounds the rounding of
    a product of d terms (Higham, "Accuracy and Stability of Numerical Algorithms", section 3.1).
    """

    def __init__(self, corpus: Array, discounts: Array | None = None) -> None:
        self.corpus = corpus = read_only(corpus)
        self.discounts = np.zeros(len(corpus)) if discounts is None else discounts.astype(float)
        self.searches = 0
        self.slack = (corpus.shape[1] + 16) * 2.0**-23
        # A median, so that one wild row does not move every other far from the origin.
        sample = thinned(corpus, 101)
        self.centre = np.median(sample, axis=0)
        with np.errstate(over="ignore"):
            self.rows, self.size, self.squares = corpus, 1.0, squared_lengths(corpus)
            near_origin = self.centre @ self.centre <= 0.9 * np.median(squared_lengths(sample))
        if corpus.dtype == np.float32 and near_origin and 1e-6 < self.squares.max() < 1e12:
            self.centre = np.zeros_like(self.centre)  # Saves a copy of a large corpus.
        else:
            self.size = float(max(corpus.max() - corpus.min(), 0)) or 1.0
            self.rows = self._scaled(corpus)
            self.squares = squared_lengths(self.rows)
        scaled = self.discounts / self.size / self.size
        least = self.squares - scaled - self.slack * (self.squares + np.abs(scaled))
        self.bonus = (-least / 2).astype(np.float32)

    def nearest(self, queries: Array, k: int) -> Neighbors:
        """Scores are `discounts[j] - |q - y_j|^2`. Ties go to the first row."""
        queries, shape = read_only(queries), (len(queries), min(k, len(self.corpus)))
        found = Neighbors(np.zeros(shape, np.int64), np.full(shape, -np.inf))
        coded = len(queries) <= _FEW_QUERIES and self.searches > 0 and self.rows.size > _MANY_VALUES
        self.searches += 1

        def search(block: slice) -> None:
            rows, floors = self.prepare(queries[block])
            exact, best = queries[block].astype(float), (found[0][block], found[1][block])
            bounds = np.stack([self.codes.ceilings(row) for row in rows]) if coded else rows
            # Few queries take longer stretches, or calls would cost more than arithmetic.
            for part in blocks(len(self.rows), _CORPUS_BLOCK * max(1, 64 // len(rows))):
                products = bounds[:, part].copy() if coded else rows @ self.rows[part].T
                screen = products, self.bonus[part], floors, self.size**-2
                _keep_nearest(*screen, exact, self.corpus, self.discounts, part.start, *best)

        parallel_map(search, _query_blocks(len(queries), self.corpus.size))
        return found

    def ranks(self, queries: Array, partners: Array) -> Array:
        """How many rows are closer to each query than its partner; a tie counts half."""
        queries = read_only(queries)
        bars = squared_distances(queries, self.corpus, partners[:, None])[:, 0]
        counts = np.full(len(queries), -0.5)  # The partner ties with itself.
        margins = (self.slack * self.squares).astype(np.float32)

        def count(block: slice) -> None:
            rows, floors = self.prepare(queries[block])
            exact, scaled = queries[block].astype(float), bars[block] / self.size / self.size
            doubt = 3 * self.slack * (np.abs(floors) + scaled) + 2 * _UNDERFLOW
            with np.errstate(invalid="ignore", over="ignore"):
                low = (floors - scaled * (1 + self.slack)) / 2
                band = np.column_stack([low, low + doubt]).astype(np.float32)
            for part in blocks(len(self.rows), _CORPUS_BLOCK):
                screen = rows @ self.rows[part].T, self.bonus[part], margins[part], band
                _count_closer(*screen, exact, self.corpus[part], bars[block], counts[block])

        parallel_map(count, _query_blocks(len(queries), self.corpus.size))
        return counts

    def prepare(self, queries: Array) -> tuple[Array, Array]:
        """The queries in the terms of `rows`, and a lower bound on their squared lengths."""
        rows = self._scaled(queries)
        squares = squared_lengths(rows).astype(float)
        floors = (1 - self.slack) * squares - _UNDERFLOW
        return rows, np.where(squares < _LARGEST**2 / 2, floors, -np.inf)

    @cached_property
    def codes(self) -> Codes:
        return Codes.of(self.rows)

    def _scaled(self, rows: Array) -> Array:
        as_given = rows.dtype == np.float32 and self.size == 1 and not self.centre.any()
        if as_given and rows.size and max(rows.max(), -rows.min()) < _LARGEST:
            return rows
        scaled = np.empty(rows.shape, np.float32)
        for block in blocks(len(rows), 4096):
            with np.errstate(over="ignore"):
                scaled[block] = ((rows[block] - self.centre) / self.size).clip(-_LARGEST, _LARGEST)
        return scaled


def squared_distances(queries: Array, corpus: Array, indices: Array) -> Array:
    """`|queries[i] - corpus[indices[i, j]]|^2`, from the differences, in float64."""
    corpus, squares = read_only(corpus), np.empty(indices.shape)

    def measure(block: slice) -> None:
        wanted = np.ascontiguousarray(indices[block], np.int64)
        _measure(np.array(queries[block], float, order="C"), corpus, wanted, squares[block])

    parallel_map(measure, blocks(len(queries), 2048))
    return squares


def load_kernels() -> None:
    """Compile or load what queries need, so that none of them has to."""
    for dtype in (np.float32, np.float64):
        screen = Screen(rows := np.eye(2, dtype=dtype))
        screen.nearest(rows, 1)
        screen.codes.ceilings(screen.prepare(rows)[0][0])


@kernel
def _square(query: Array, corpus: Array, row: int) -> float:
    total = 0.0
    for axis in range(len(query)):
        total += (query[axis] - corpus[row, axis]) ** 2
    return total


@kernel
def _measure(queries: Array, corpus: Array, indices: Array, squares: Array) -> None:
    for i in range(indices.shape[0]):
        # Touching all of a query's rows first lets their waits for memory overlap.
        for j in range(indices.shape[1]):
            squares[i, j] = corpus[indices[i, j], ::_VALUES_A_LINE].sum()
        for j in range(indices.shape[1]):
            squares[i, j] = _square(queries[i], corpus, indices[i, j])


@kernel
def _keep_nearest(
    products: Array,
    bonus: Array,
    floors: Array,
    scale: float,
    queries: Array,
    corpus: Array,
    discounts: Array,
    first: int,
    indices: Array,
    scores: Array,
) -> None:
    """Merges a block into the best so far. A product that passes earns an exact measurement."""
    last = scores.shape[1] - 1
    for i in range(products.shape[0]):
        line, best, names, query = products[i], scores[i], indices[i], queries[i]
        bar = np.float32((floors[i] + best[last] * scale) / 2)
        for start in range(0, len(line), _STRIDE):
            stop, better = min(start + _STRIDE, len(line)), np.int32(0)
            for j in range(np.uint64(start), np.uint64(stop)):
                better = np.int32(better + np.int32(line[j] + bonus[j] >= bar))
            if better == 0:
                continue
            for j in range(start, stop):
                if line[j] + bonus[j] >= bar:
                    score = discounts[first + j] - _square(query, corpus, first + j)
                    if score > best[last]:
                        _insert(best, names, score, first + j)
                        bar = np.float32((floors[i] + best[last] * scale) / 2)


@kernel
def _count_closer(
    products: Array,
    bonus: Array,
    margins: Array,
    band: Array,
    queries: Array,
    corpus: Array,
    bars: Array,
    counts: Array,
) -> None:
    """Rows that score above a query's `band` are closer, and those inside it are measured."""
    for i in range(products.shape[0]):
        line, low, high = products[i], band[i, 0], band[i, 1]
        for start in range(0, len(line), _STRIDE):
            stop, sure, possible = min(start + _STRIDE, len(line)), np.int32(0), np.int32(0)
            for j in range(np.uint64(start), np.uint64(stop)):
                sure = np.int32(sure + np.int32(line[j] + bonus[j] - margins[j] > high))
                possible = np.int32(possible + np.int32(line[j] + bonus[j] >= low))
            if sure == possible:
                counts[i] += sure
                continue
            for j in range(start, stop):
                if line[j] + bonus[j] - margins[j] > high:
                    counts[i] += 1
                elif line[j] + bonus[j] >= low:
                    square = _square(queries[i], corpus, j)
                    counts[i] += (square < bars[i]) + (square == bars[i]) / 2


@kernel
def _insert(best: Array, names: Array, score: float, name: int) -> None:
    place = len(best) - 1
    while place > 0 and best[place - 1] < score:
        best[place], names[place] = best[place - 1], names[place - 1]
        place -= 1
    best[place], names[place] = score, name
