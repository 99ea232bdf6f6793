"""Tests the tree against the links and anchors that it leaves out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cospace_core.alignment.many.links import Link, Pair, Sets
from cospace_core.alignment.many.tree import Tree, mapped_sample
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.metrics import partner_ranks

# A cycle is broken if this share of rows comes closer than a partner does. Chance gives 0.5.
# Anchors are allowed more than matches, since no map may be able to bring them together.
_BROKEN_FOR_MATCHES, _BROKEN_FOR_ANCHORS = 0.1, 0.25
_MOST_TESTED = 300
# Partners are ranked among each other and this many more rows.
_OTHER_ROWS = 2000


@dataclass(frozen=True)
class Cycle:
    """A `pair` outside the tree, whose anchors or own `link` test the way round through the tree.

    `error` is the share of rows that the tree's maps put closer than the partner. `views` are
    those whose branches the cycle runs through.
    """

    pair: Pair
    link: Link | None
    error: float
    views: set[int]

    @property
    def broken(self) -> bool:
        return self.error > (_BROKEN_FOR_MATCHES if self.link else _BROKEN_FOR_ANCHORS)


def cycles(
    sets: Sets, tree: Tree, links: Sequence[Link], error: Callable[[Pair, Array], float]
) -> list[Cycle]:
    """A link counts only if it is as trusted as the weakest branch that it would contradict.

    `error(pair, rows)` tests the tree on some of that pair's partners (k, 2).
    """
    searched, found = {link.pair: link for link in links}, []
    for (a, b), anchors in sets.anchors.items():
        views = set(tree.path(a)) ^ set(tree.path(b))
        weakest, link = min(tree.branches[view].trust for view in views), searched.get((a, b))
        link = link if link and link.trust >= weakest else None
        pairs = thinned(link.matches if link else anchors, _MOST_TESTED)
        if len(views) > 1 and weakest > 0 and len(pairs):
            found.append(Cycle((a, b), link, error((a, b), pairs), views))
    return found


def rank_error(sets: Sets, maps: Mapping[int, ViewMap], pair: Pair, rows: Array) -> float:
    x, y = (
        maps[view].apply(sets.tables[view].values[at], np.float64)
        for view, at in zip(pair, rows.T, strict=True)
    )
    corpus = np.vstack([y, mapped_sample(sets.tables[pair[1]], maps[pair[1]], _OTHER_ROWS)])
    return float(partner_ranks(x, corpus).mean() / len(corpus))
