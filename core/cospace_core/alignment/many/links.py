"""Which pairs of sets to align: enough to join them all, and a few more to close cycles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TypeAlias

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import cdist

from cospace_core.alignment.align import align
from cospace_core.alignment.checks import find_anchors, same_ids
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import AlignmentReport
from cospace_core.alignment.samples import normalized
from cospace_core.alignment.spacing import gaps_to, probes
from cospace_core.data.table import Table
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array, dense, padded, thinned
from cospace_core.schema import Verdict
from cospace_core.solution import Progress

# The places of two sets in the job, the lesser first.
Pair: TypeAlias = tuple[int, int]

VERDICTS: tuple[Verdict, ...] = ("unreliable", "ambiguous", "reliable")
# A set that has failed against this many others is given up, unless it may be a scan, which
# can only meet its neighbours.
_MOST_FAILURES = 3
# Every pair is aligned where there are this few sets, of this few values each.
_FEW_SETS, _FEW_VALUES = 5, 100_000
_MOST_MATCHES = 2000
_SPECTRUM_AXES = 16


@dataclass(frozen=True)
class Sets:
    """The job's tables, and the tables of known pairs that tie some of them."""

    names: Sequence[str]
    tables: Sequence[Table]
    ties: Mapping[Pair, Table | None]
    options: AlignmentOptions

    def by_id(self, pair: Pair) -> bool:
        return self.options.anchor_ids and len(same_ids(*self.of(pair))) > 0

    def of(self, pair: Pair) -> tuple[Table, Table]:
        return self.tables[pair[0]], self.tables[pair[1]]

    @cached_property
    def anchors(self) -> dict[Pair, Array]:
        """For every pair of sets, its known pairs of rows (k, 2)."""
        return {
            pair: find_anchors(*self.of(pair), self.ties.get(pair), self.by_id(pair)).pairs
            for pair in combinations(range(len(self.tables)), 2)
        }


@dataclass(frozen=True)
class Link:
    """The alignment of one `pair`: each set's map, the report, and some `matches` (k, 2)."""

    pair: Pair
    maps: Mapping[int, ViewMap]
    report: AlignmentReport
    matches: Array

    @property
    def trust(self) -> int:
        return VERDICTS.index(self.report.quality.verdict)

    def other(self, view: int) -> int:
        return sum(self.pair) - view


def find_links(
    sets: Sets,
    progress: Progress,
    aligner: Callable[[Sets, Pair, str, Progress], Link] | None = None,
    order: Sequence[Pair] = (),
    small: bool = False,
) -> list[Link]:
    """Kruskal's algorithm, with the likeliest pairs first and only reliable links counting.

    Batches with shared features are each joined to the nearest and to no other, whatever the
    verdict: two that share no kind of row would fit each other well, and be pushed together.

    Graphs bring their own `aligner` and `order` of pairs, and say whether they are `small`.
    """
    tables, options, aligner = sets.tables, sets.options, aligner or _link
    links, joined = list[Link](), DisjointSet(range(len(tables)))
    failures, thorough = np.zeros(len(tables)), options.effort == "thorough"
    small |= all(table.rows * table.columns <= _FEW_VALUES for table in tables)
    closing = thorough or (small and len(tables) <= _FEW_SETS and options.effort != "fast")
    patient = thorough or max(table.columns for table in tables) <= 3

    def report(stage: str, fraction: float) -> None:
        done = (len(links) + fraction) / (len(tables) - 1)
        progress(stage, 0.8 * (1 - 0.25**done))

    for pair in order or _likeliest_first(sets):
        wanted = not joined.connected(*pair) or (closing and not options.shared_features)
        wanted &= patient or failures[list(pair)].max() < _MOST_FAILURES
        # The report describes the anchors of the first two sets.
        if wanted or (pair == (0, 1) and len(sets.anchors[pair])):
            # A pair that only closes a cycle may well not overlap, so it gets no long search.
            brief = joined.connected(*pair) and not thorough
            links.append(link := aligner(sets, pair, "fast" if brief else options.effort, report))
            if link.report.quality.verdict == "reliable" or options.shared_features:
                joined.merge(*pair)
                failures[list(pair)] = -np.inf
            failures[list(pair)] += 1
    return links + [
        aligner(sets, pair, options.effort, report) for pair in _bridges(links, len(tables))
    ]


def _bridges(links: Sequence[Link], count: int) -> list[Pair]:
    """Pairs that join whatever groups were all given up before they met."""
    groups = DisjointSet(range(count))
    for link in links:
        groups.merge(*link.pair)
    return [(0, view) for view in range(1, count) if groups.merge(0, view)]


def _link(sets: Sets, pair: Pair, effort: str, progress: Progress) -> Link:
    """Every axis is kept and nothing bends, since those are for all sets together."""
    kind = "auto" if sets.options.map == "flexible" else sets.options.map
    changes = {"dimension": None, "anchor_ids": sets.by_id(pair), "map": kind, "effort": effort}
    options = sets.options.model_copy(update=changes)
    solution = align(*sets.of(pair), options, sets.ties.get(pair), progress, as_link=True)
    maps = {
        view: fitted.map for view, fitted in zip(pair, solution.model.views.values(), strict=True)
    }
    match = solution.arrays["source.match"]
    rows = thinned(np.flatnonzero(match >= 0), _MOST_MATCHES)
    return Link(pair, maps, solution.report, np.column_stack([rows, match[rows]]))


def _likeliest_first(sets: Sets) -> list[Pair]:
    """By their anchors, and then by what the sets are.

    Batches go by how near they lie, and shapes, which tend to come in sequence, by their order.
    Any others meet the set with the most typical spectrum first, since a star has no long chains.
    """
    tables, pairs = sets.tables, list(sets.anchors)
    if sets.options.shared_features:
        rows = [_some_rows(table, sets.options) for table in tables]
        apart = [_gap(rows[a], rows[b]) for a, b in pairs]
    elif max(table.columns for table in tables) <= 3:
        apart = [float(b - a) for a, b in pairs]
    else:
        spectra = [_spectrum(_some_rows(table, sets.options)) for table in tables]
        unlike = cdist(spectra, spectra)
        ranks = np.argsort(np.argsort(unlike.sum(axis=1)))
        apart = [float(2 * min(ranks[a], ranks[b]) + unlike[a, b]) for a, b in pairs]
    counts = [-len(sets.anchors[pair]) for pair in pairs]
    return [pair for *_, pair in sorted(zip(counts, apart, pairs, strict=True))]


def _some_rows(table: Table, options: AlignmentOptions) -> Array:
    rows = table.values[probes(table.weighted_rows())]
    return dense(normalized(rows.astype(np.float32), options.normalize))


def _gap(x: Array, y: Array) -> float:
    """The median squared distance to the other set, from the better covered one."""
    return float(min(np.median(gaps_to(x, y)), np.median(gaps_to(y, x))))


def _spectrum(rows: Array) -> Array:
    """The roots of the leading axes' shares of the variance."""
    rows = rows - rows.mean(axis=0, dtype=np.float64)
    variances = np.linalg.eigvalsh(rows @ rows.T)[::-1].clip(0)
    return np.sqrt(padded(variances / max(variances.sum(), 1e-300), (_SPECTRUM_AXES,)))
