"""The search for a matching: a few starts, each ended by the same sampler, and then a decoy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from cospace_core.alignment.graphs.annealing import anneal, normalised
from cospace_core.alignment.graphs.checks import DENSE_NODES, GraphPair
from cospace_core.alignment.graphs.edges import edges_of, fit_edge_model, kept_edges
from cospace_core.alignment.graphs.likeness import Likeness, attribute_coordinates, signatures
from cospace_core.alignment.graphs.sampling import Hints, Posterior
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Progress

# In nats. An anchor holds against anything but many edges; a forbidden pair against everything.
_ANCHOR_BONUS, _FORBIDDEN = 20.0, -1e4
# The weight of likeness in each annealing. It finds sparse graphs that edges alone do not, and
# misleads where one graph has many edges that the other lacks.
_ANNEALINGS = {"annealing": 0.0, "guided annealing": 0.3}
# At 0 hubs draw everything to themselves; at 0.5 the degrees no longer give a first hint.
_DEGREE_POWER = 0.25
# Once a plan is this sure of its pairs, the sampler finishes it sooner than annealing would.
_FROZEN = 0.65
# Edges are not independent, as the likelihood takes them to be, so the final draws temper it.
# Attributes keep their full weight.
_TEMPERED, _FLAT = 0.6, 0.3
_PLAN_VOTE = 0.4
# For each effort: the steps of an annealing, and the most rounds of growth.
_EFFORTS = {"fast": (25, 12), "auto": (40, 40), "thorough": (120, 150)}
# On so few nodes luck decides which start wins, so the decoy gets them all.
_FEW_NODES = 500
# A run that shares fewer of its pairs than this with the answer serves as a decoy too.
_UNLIKE = 0.05
# Growth ends after this many rounds that keep less than this share more edges.
_PATIENCE, _LEAST_GAIN = 4, 0.01
_REFITS = 3
# Draws around a settled run keep about as many edges as it does, and never this many times more.
_BREAKTHROUGH = 1.1
_GROWTH_SWEEPS, _FLAT_SWEEPS = 4, 20
# The final draws take more sweeps where those are cheap: as many as walk this many paths.
_FINAL_SWEEPS, _FINAL_PATHS = (40, 400), 10**8
# Likeness starts as a Student kernel with these powers, and is refitted once there are matches.
_SIGNATURE_POWER, _ATTRIBUTE_POWER = 8.0, 3.0


@dataclass(frozen=True)
class Run:
    """`match` (n,) holds target nodes or -1, and `scores` (n,) their log-likelihood ratios."""

    start: str
    match: Array
    scores: Array
    posterior: Posterior
    plan: csr_array | None = None

    @property
    def total(self) -> float:
        return float(self.scores.sum())


@dataclass(frozen=True)
class Found:
    """The best run, each pair's `shares` (n, m) of draws around it, and their best `match` (n,).

    `firmness` (n,) is how often a node keeps its match under a much flatter likelihood.
    `others` are the remaining runs. `decoy` is the best that the search finds when no node may take
    its match: about as good as the answer if the graphs are unrelated or symmetric, else far worse.
    """

    match: Array
    shares: csr_array
    firmness: Array
    best: Run
    others: list[Run]
    decoy: Run


def find_matching(pair: GraphPair, options: AlignmentOptions, progress: Progress) -> Found:
    stage = ("prepare", 0.0)
    search = _Search(pair, options.effort, options.seed, lambda: progress(*stage))
    starts, runs = search.starts, []
    for done, start in enumerate(starts):
        stage = ("search", 0.05 + 0.6 * done / len(starts))
        runs.append(search.run(start))
    best, *others = sorted(runs, key=lambda run: -run.total)
    stage = ("couple", 0.65)
    shares = search.marginals(best)
    match = assignment(shares)
    # The long draws can break through to an answer that the run had only begun to find.
    kept = [kept_edges(*search.graphs, it).sum() for it in (match, best.match)]
    if broke_through := kept[0] > _BREAKTHROUGH * kept[1]:
        best = search.ended(best.start, match, best.posterior.hints, best.plan)
        shares = search.marginals(best)
        match = assignment(shares)
    firmness = search.firmness(best, match)
    stage = ("assess", 0.75)
    tried = starts if len(match) <= _FEW_NODES else [best.start]
    decoys = [search.run(start, match) for start in tried]
    decoys += [run for run in others if np.mean((run.match == match)[match >= 0]) < _UNLIKE]
    decoy = max(decoys, key=lambda run: run.total)
    if broke_through:
        drawn = assignment(search.marginals(decoy))
        later = search.ended(decoy.start, drawn, decoy.posterior.hints, decoy.plan)
        decoy = max(decoy, later, key=lambda run: run.total)
    return Found(match, shares, firmness, best, others, decoy)


class _Search:
    def __init__(self, pair: GraphPair, effort: str, seed: int, tick: Callable[[], None]) -> None:
        self.pair, self._tick, self._rng = pair, tick, np.random.default_rng(seed)
        self._steps, self._rounds = _EFFORTS[effort]
        first, second = pair.adjacency
        self.graphs = edges_of((first, second), pair.directed)
        spaces = [(signatures(first, second, pair.directed, self._rng), _SIGNATURE_POWER)]
        if pair.attributes is not None:
            spaces.append((attribute_coordinates(*pair.attributes), _ATTRIBUTE_POWER))
        self._likenesses = [Likeness.between(*space, power, self._rng) for space, power in spaces]
        self.anchored = np.full(first.shape[0], -1)
        self.anchored[pair.anchors.pairs[:, 0]] = pair.anchors.pairs[:, 1]
        # With too many edges for the sampler, and no weights to thin them by, only annealing runs.
        self._moves = not any(edges.is_crowded for edges in self.graphs)
        self._is_whole = max(first.shape[0], second.shape[0]) <= DENSE_NODES or not self._moves
        self.starts = ["growth"] * self._moves + list(_ANNEALINGS)[0 if self._is_whole else 1 :]
        self._longest_growth = 0

    def run(self, start: str, forbidden: Array | None = None) -> Run:
        """With `forbidden` (n,), no node but an anchor may take its entry there."""
        free = self.anchored < 0
        nodes = self.anchored if forbidden is None else np.where(free, forbidden, self.anchored)
        hints = Hints(nodes, np.where(nodes < 0, 0, np.where(free, _FORBIDDEN, _ANCHOR_BONUS)))
        plan = None if start == "growth" else self._anneal(_ANNEALINGS[start], hints)
        match = np.full(len(nodes), -1) if plan is None else assignment(plan)
        if plan is None or not self._is_whole:
            match = self._grow(match, hints, forbidden is not None)
        return self.ended(start, match, hints, plan if self._is_whole else None)

    def ended(self, start: str, match: Array, hints: Hints, plan: csr_array | None) -> Run:
        """The run that completes `match`, with the likelihood fitted to it."""
        for _ in range(_REFITS if self._moves else 1):
            posterior = self._posterior(match, hints)
            draws = posterior.sample(match, _GROWTH_SWEEPS * self._moves, self._rng, True)
            match = draws.matches[-1].astype(np.int64)
        return Run(start, match, draws.scores, posterior, plan)

    def marginals(self, run: Run) -> csr_array:
        """Each pair's share of draws around the run's matching, (n, m).

        Annealing sees every edge and averages over all matchings, so its plan gets a vote too,
        as far as the run has kept to it.
        """
        self._tick()
        if run.plan is not None and not self._moves:
            return run.plan
        paths = sum(int((edges.degrees**2).sum()) + 100 * edges.size for edges in self.graphs)
        count = int(np.clip(_FINAL_PATHS // paths, *_FINAL_SWEEPS))
        alike, *attributes = run.posterior.likenesses
        untempered = [replace(it, power=it.power / _TEMPERED) for it in attributes]
        posterior = replace(run.posterior, likenesses=[alike, *untempered])
        draws = posterior.sample(run.match, count, self._rng, True, _TEMPERED).matches
        sweeps, rows = np.nonzero(draws >= 0)
        shape = self.graphs[0].size, self.graphs[1].size
        shares = csr_array((np.full(len(rows), 1 / len(draws)), (rows, draws[sweeps, rows])), shape)
        if run.plan is None:
            return shares
        vote = _PLAN_VOTE * np.mean((run.plan.argmax(axis=1) == run.match)[run.match >= 0])
        return csr_array((1 - vote) * shares + vote * run.plan)

    def firmness(self, run: Run, match: Array) -> Array:
        self._tick()
        if run.plan is not None and not self._moves:
            return np.asarray(run.plan[np.arange(len(match)), match.clip(0)].clip(0, 1))
        draws = run.posterior.sample(match, _FLAT_SWEEPS, self._rng, True, _FLAT)
        return np.asarray((draws.matches == match).mean(axis=0))

    def _posterior(self, match: Array, hints: Hints) -> Posterior:
        """With its model fitted to `match`."""
        self._tick()
        pairs = np.column_stack([np.arange(len(match)), match])[match >= 0]
        alike: Sequence[Likeness] = self._likenesses
        alike = [it.refitted(pairs) for it in alike] if len(pairs) else alike
        return Posterior(self.graphs, fit_edge_model(*self.graphs, match), alike, hints)

    def _grow(self, match: Array, hints: Hints, is_decoy: bool) -> Array:
        """Let pairs spread, drop the half whose surroundings agree least, and go again.

        Wrong patches grow too, but keep fewer edges, so the right ones take their ground. Wrong
        ones alone creep on for ever, so a decoy gets only twice the rounds that the answer took.
        """
        best, record, waited = match, 0, 0
        rounds = min(self._rounds, 2 * self._longest_growth) if is_decoy else self._rounds
        for done in range(rounds):
            self._longest_growth = max(self._longest_growth, 0 if is_decoy else done + 1)
            draws = self._posterior(match, hints).sample(match, _GROWTH_SWEEPS, self._rng, False)
            match = draws.matches[-1].astype(np.int64)
            kept, agreement = self._agreement(match)
            waited = 0 if kept > (1 + _LEAST_GAIN) * record else waited + 1
            if kept >= record:
                best, record = match, kept
            if waited == _PATIENCE or match.max() < 0:
                break
            match = np.where(agreement >= np.median(agreement[match >= 0]), match, -1)
        return best

    def _agreement(self, match: Array) -> tuple[int, Array]:
        """How many edges are kept, and the share that is kept around each node (n,)."""
        first, second = self.graphs
        kept = kept_edges(first, second, match)
        edges = np.where(match >= 0, (first.degrees + second.degrees[match]) / 2, first.degrees)
        # One edge more, so that a lone kept edge is not perfect agreement.
        return int(kept.sum()), first.smoothed(kept) / (first.smoothed(edges) + 1)

    def _anneal(self, weight: float, hints: Hints) -> csr_array:
        """The plan (n, m) between the graphs, or between their nodes of highest degree."""
        sizes = self.graphs[0].size, self.graphs[1].size
        share = 1 if self._is_whole else DENSE_NODES / max(sizes)
        rows, columns = (
            np.sort(np.argsort(-edges.degrees, kind="stable")[: max(2, int(share * edges.size))])
            for edges in self.graphs
        )
        unary = weight * self._likenesses[0].log_ratios(rows, columns)
        for attributes in self._likenesses[1:]:
            unary += attributes.log_ratios(rows, columns) / 2
        unary += (hints.nodes[rows, None] == columns) * hints.bonus[rows, None]
        # Ties between symmetric answers must break, or the plan stays a blend of them.
        unary = unary.astype(np.float32) + 0.02 * self._rng.random(unary.shape, np.float32)
        first, second = (
            normalised(graph[nodes][:, nodes], _DEGREE_POWER)
            for graph, nodes in zip(self.pair.adjacency, (rows, columns), strict=True)
        )
        frozen = _FROZEN if self._moves else 1.0
        plan = anneal(first, second, self.pair.directed, unary, self._steps, frozen, self._tick)
        near, far = np.nonzero(plan >= plan.max(axis=1, keepdims=True).clip(max=0.01))
        return csr_array((plan[near, far].astype(float), (rows[near], columns[far])), sizes)


def assignment(shares: csr_array) -> Array:
    """The one-to-one matching (n,) with the most expected right pairs, among those in `shares`."""
    entries, match = shares.tocoo(), np.full(shares.shape[0], -1)
    # The solver's time grows with the square of the rows, so it gets only those in doubt. A pair
    # with over two thirds beats the two that it excludes.
    sure = entries.data > 2 / 3
    columns, firsts = np.unique(entries.col[sure], return_index=True)
    match[entries.row[sure][firsts]] = columns
    left = (match[entries.row] < 0) & ~np.isin(entries.col, columns)
    (rows, near), (columns, far) = (
        np.unique(it[left], return_inverse=True) for it in entries.coords
    )
    count, width = len(rows), len(columns)
    # Each row may also stay unmatched, in a column of its own. Whole costs make the solver finish.
    costs = np.append(2000 - np.ceil(1000 * entries.data[left]), np.full(count, 2000))
    ends = np.hstack([[near, far], np.arange(count) + np.array([[0], [width]])]).astype(np.int32)
    graph = csr_array((costs, (ends[0], ends[1])), (count, width + count))
    chosen = min_weight_full_bipartite_matching(graph)[1]
    match[rows[chosen < width]] = columns[chosen[chosen < width]]
    return match
