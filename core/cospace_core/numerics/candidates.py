"""The rows with the highest float32 products, for both of two sets from one pass.

A rough pass is an inverted file (Jegou, Douze and Schmid, TPAMI 2011) on the leading principal
axes: y is cut into clusters, and a row of x meets only the clusters nearest to it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from cospace_core.numerics.arrays import Array, squared_lengths, thinned
from cospace_core.numerics.clustering import k_means
from cospace_core.numerics.neighbors import Neighbors
from cospace_core.numerics.parallel import blocks, parallel_map
from cospace_core.numerics.tiles import TILE_COLUMNS, Tiles, top_products

# A rough pass compares a row with at least this many others, on this many axes. For fewer rows
# than fill its budget of multiplications, which is about 3 s, it takes more of both.
_ROWS_COMPARED = 6000
_AXES = 128
_BUDGET = 1.5e11
# Each set is cut in this many parts, so up to this many cores never write to the same rows.
_PARTS, _PAIRS_FOR_PARTS = 8, 1 << 24
# Clusters need not be the best ones: a few rounds on this many rows for each will do.
_ROWS_A_CLUSTER, _ROUNDS = 30, 5

Schedule = Callable[[int, int], Iterator[tuple[Array, Array]]]


def candidates(
    x: Array,
    y: Array,
    bonuses: tuple[Array | None, Array],
    count: int,
    rough: bool,
    compared: int | None = None,
) -> tuple[Neighbors, Neighbors]:
    """For each row of x, the rows of y with the highest `x . y + bonuses[1]`, and the reverse.

    x (m, d) and y (n, d) are float32. The reverse is left empty without `bonuses[0]`. A place that
    a rough pass did not fill has the score minus infinity. With `compared`, a row meets that many
    others, on every axis.
    """
    effort = np.sqrt(max(_BUDGET / (len(x) * _ROWS_COMPARED * _AXES), 1))
    if rough and compared is None and x.shape[1] > effort * _AXES:
        sample = thinned(y, 5000)
        axes = np.linalg.eigh(sample.T @ sample)[1][:, -int(effort * _AXES) :]
        x, y = parallel_map(lambda rows: rows @ axes, (x, y))
    parts = _PARTS if len(x) * len(y) > _PAIRS_FOR_PARTS else 2

    found = Tiles(x, y, bonuses, count, rough)

    def compare(tiles: Iterator[tuple[Array, Array]]) -> None:
        for rows, columns in tiles:
            found.compare(rows, columns)

    share = min((compared or effort * _ROWS_COMPARED) / len(y), 1)
    for tiles in _near_clusters(x, y, parts, share) if rough else [_all_pairs(x, y, parts)]:
        for shift in range(parts):
            parallel_map(compare, [tiles(part, (part + shift) % parts) for part in range(parts)])
    return found.best()


def _all_pairs(x: Array, y: Array, parts: int) -> Schedule:
    firsts, seconds = (np.array_split(np.arange(len(rows)), parts) for rows in (x, y))

    def tiles(first: int, second: int) -> Iterator[tuple[Array, Array]]:
        for block in blocks(len(seconds[second]), TILE_COLUMNS):
            yield firsts[first], seconds[second][block]

    return tiles


def _near_clusters(x: Array, y: Array, parts: int, share: float) -> list[Schedule]:
    """A row's own cluster goes first, so that little from the others displaces its finds."""
    centres, members = _clusters(y)
    probed = _nearest_centres(x, centres, int(np.ceil(len(centres) * share)))
    cuts = blocks(len(x), -(-len(x) // parts))

    def visiting(visits: Array) -> Schedule:
        visitors = parallel_map(lambda cut: _groups(visits[cut].ravel(), len(centres)), cuts)

        def tiles(first: int, second: int) -> Iterator[tuple[Array, Array]]:
            for cluster in range(second, len(centres), parts):
                rows = visitors[first][cluster] // max(visits.shape[1], 1) + cuts[first].start
                yield rows, members[cluster]

        return tiles

    return [visiting(probed[:, :1]), visiting(probed[:, 1:])]


def _clusters(corpus: Array) -> tuple[Array, list[Array]]:
    count = int(np.sqrt(len(corpus)))
    sample = corpus[np.random.default_rng(0).permutation(len(corpus))[: _ROWS_A_CLUSTER * count]]
    centres, _ = k_means(sample, np.ones(len(sample)), sample[:count], _ROUNDS)
    members = _groups(_nearest_centres(corpus, centres, 1)[:, 0], len(centres))
    used = [cluster for cluster, rows in enumerate(members) if len(rows)]
    return centres[used], [members[cluster] for cluster in used]


def _nearest_centres(rows: Array, centres: Array, count: int) -> Array:
    return top_products(rows, centres, count, -squared_lengths(centres) / 2, rough=True).indices


def _groups(labels: Array, count: int) -> list[Array]:
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels, minlength=count))[:-1])
