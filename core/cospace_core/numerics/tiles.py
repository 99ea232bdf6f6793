"""Compares some rows of one set with some of another, and keeps each row's best so far.

A find is one integer: the bits of its float32 score, and then its row number, inverted so that the
first row wins a tie. A sorted list of those takes a new one without a branch.
"""

import numkong
import numpy as np

from cospace_core.numerics.arrays import Array, participation_ratio, read_only
from cospace_core.numerics.codes import Codes
from cospace_core.numerics.jit import kernel
from cospace_core.numerics.neighbors import Neighbors
from cospace_core.numerics.parallel import blocks, parallel_map

# A tile of this many products stays in the cache while it is read.
_TILE, TILE_COLUMNS = 1 << 17, 1024
_ROWS_A_TASK = 4096
# A multiple of 8.
_FIRST_STRETCH = 32
# Codes pay for rows of this width that spread over this many directions. In fewer directions,
# too many pairs are closer than the codes' error.
_CODED_AXES, _CODED_DIRECTIONS = 64, 12.0
_LOW = 0xFFFFFFFF
# Row 0, with a score of minus infinity.
_NOTHING = (-0x7F800001 << 32) | _LOW


def top_products(
    queries: Array, corpus: Array, k: int, bonus: Array | None = None, rough: bool = False
) -> Neighbors:
    """The k rows j with the highest `query . corpus[j] + bonus[j]`. Ties go to the first row."""
    x, y = (np.asarray(rows, np.float32) for rows in (queries, corpus))
    found = Tiles(x, y, (None, np.zeros(len(y)) if bonus is None else bonus), k, rough)

    def search(rows: slice) -> None:
        for columns in blocks(len(y), TILE_COLUMNS):
            found.compare(np.r_[rows], np.r_[columns])

    parallel_map(search, blocks(len(x), _ROWS_A_TASK))
    return found.best()[0]


class Tiles:
    """Finds, for each row of x, the rows of y with the highest `x . y + bonuses[1]`.

    With `bonuses[0]` it also finds the reverse. x (m, d) and y (n, d) are float32, and so are the
    scores. Where codes screen the pairs, a `rough` search takes their products as they are.
    """

    def __init__(
        self, x: Array, y: Array, bonuses: tuple[Array | None, Array], count: int, rough: bool
    ) -> None:
        self._sets = x, y = read_only(x), read_only(y)
        coded = x.shape[1] >= _CODED_AXES and participation_ratio(y) >= _CODED_DIRECTIONS
        self._codes = [Codes.of(x), Codes.of(y)] if coded else []
        self._finds = (
            np.full((len(x), min(count, len(y))), _NOTHING),
            np.full((0 if bonuses[0] is None else len(y), min(count, len(x))), _NOTHING),
        )
        self._measures = coded and not rough
        # For each row: its bonus, and its code's step, error and length.
        self._terms = [np.zeros((len(rows), 4), np.float32) for rows in (x, y)]
        for side, (terms, bonus) in enumerate(zip(self._terms, bonuses, strict=True)):
            terms[:, 0] = 0 if bonus is None else bonus
            terms[:, 1] = self._codes[side].steps if coded else 1
            if self._measures:
                terms.T[2:] = self._codes[side].errors, self._codes[side].lengths

    def compare(self, rows: Array, columns: Array) -> None:
        """Calls may run side by side if they share no row and, with the reverse, no column."""
        (x, y), codes = self._sets, self._codes
        packed = numkong.dots_pack(codes[1].values.take(columns, 0)) if codes else None
        corpus = y[:0] if codes else y.take(columns, 0)
        terms = self._terms[0], self._terms[1].take(columns, 0).T.copy()
        for tile in blocks(len(rows), max(16, _TILE // max(len(columns), 1))):
            own = rows[tile]
            if packed is None:
                products = x.take(own, 0) @ corpus.T
            else:
                products = np.asarray(numkong.dots_packed(codes[0].values.take(own, 0), packed))
            _merge(products, own, columns, *terms, x, y, self._measures, *self._finds)

    def best(self) -> tuple[Neighbors, Neighbors]:
        """A place that nothing has filled has the score minus infinity."""

        def unpacked(finds: Array) -> Neighbors:
            bits = (finds[:, ::-1] >> 32).astype(np.int32)
            bits ^= (bits >> 31) & 0x7FFFFFFF
            return Neighbors(~finds[:, ::-1] & _LOW, bits.view(np.float32))

        return unpacked(self._finds[0]), unpacked(self._finds[1])


@kernel
def _flipped(bits: np.int64) -> np.int64:
    """Between a float32's bits and an integer that sorts as the float does, either way."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@kernel
def _add(finds: Array, row: int, score: float, name: int) -> None:
    """A row's finds are in rising order, and the worst drops out."""
    find = (_flipped(np.int64(np.float32(score).view(np.int32))) << 32) | (_LOW - name)
    last = finds.shape[1] - 1
    for place in range(np.uint64(last)):
        finds[row, place] = max(finds[row, place], min(finds[row, place + np.uint64(1)], find))
    finds[row, last] = max(finds[row, last], find)


@kernel
def _bar(finds: Array, row: int) -> np.float32:
    return np.int32(_flipped(finds[row, 0] >> 32)).view(np.float32)


@kernel
def _merge(
    products: Array,
    rows: Array,
    columns: Array,
    of_rows: Array,
    of_columns: Array,
    x: Array,
    y: Array,
    measures: bool,
    forward: Array,
    backward: Array,
) -> None:
    width = len(columns)
    bonuses, steps, errors, lengths = of_columns[0], of_columns[1], of_columns[2], of_columns[3]
    bars, ceilings = np.full(width, np.inf, np.float32), np.empty(width, np.float32)
    for j in range(width if len(backward) else 0):
        bars[j] = _bar(backward, columns[j])
    # Marking vectorises, and most words of eight marks are then 0.
    words = np.zeros(-(-width // 8), np.uint64)
    marks, marked, hits = (
        words.view(np.uint8),
        np.empty(len(words), np.uint32),
        np.empty(width + 8, np.uint32),
    )
    for i in range(len(rows)):
        row, stop = rows[i], 0
        bonus, step, error, length = of_rows[row]
        bar = _bar(forward, row)
        # With no bar yet every product would be marked, so a first few set one.
        stretch = width if bar > -np.inf else _FIRST_STRETCH
        while stop < width:
            start, stop, stretch = stop, min(stop + stretch, width), 4 * stretch
            line, some, count = products[i], np.uint64(0), np.uint64(0)
            for j in range(np.uint64(start), np.uint64(stop)):
                top = np.float32(line[j]) * steps[j] * step + error * lengths[j]
                top += length * errors[j]
                ceilings[j], marks[j] = top, (top + bonuses[j] > bar) | (top + bonus > bars[j])
            for word in range(np.uint64(start // 8), np.uint64(-(-stop // 8))):
                marked[some] = 8 * word
                some += np.uint64(words[word] != 0)
            for at in range(some):
                for bit in range(8):
                    hits[count] = marked[at] + bit
                    count += np.uint64(marks[np.uint64(marked[at] + bit)])
            for at in range(count):
                hit = hits[at]
                product, column = ceilings[hit], columns[hit]
                if measures and (product + bonuses[hit] > bar) | (product + bonus > bars[hit]):
                    product = np.float32(0)
                    for axis in range(np.uint64(x.shape[1])):
                        product += x[row, axis] * y[column, axis]
                if product + bonuses[hit] > bar:
                    _add(forward, row, product + bonuses[hit], column)
                    bar = _bar(forward, row)
                if product + bonus > bars[hit]:
                    _add(backward, column, product + bonus, row)
                    bars[hit] = _bar(backward, column)
