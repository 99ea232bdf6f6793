"""How far a matching of graphs can be believed: for each node, and as a whole."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import expit

from cospace_core.alignment.graphs.checks import GraphPair
from cospace_core.alignment.graphs.edges import kept_edges
from cospace_core.alignment.graphs.search import Found
from cospace_core.alignment.graphs.symmetry import look_alikes
from cospace_core.alignment.graphs.verdict import Evidence, judge
from cospace_core.alignment.report import AlignmentQuality, Rival
from cospace_core.data.table import Id, Table
from cospace_core.numerics.arrays import Array

# A logistic regression on `predictors`. `python -m benchmarks.wide.refit_graphs` fits it.
WEIGHTS = (2.04, 0.59, 0.34, 2.25, 1.27, 1.16, 0.23)
# A match counts as sure above this probability, apart from its twins.
_SURE = 0.75
# Anchors are held to at least this share of their edges, however few the whole matching keeps.
_LEAST_KEPT = 0.3


@dataclass(frozen=True)
class Assessment:
    """For each source node (n,): the probability that its match is right, and that it has any."""

    confidence: Array
    support: Array
    kept_share: float
    rejected_anchors: int
    quality: AlignmentQuality


def predictors(found: Found) -> Array:
    """What tells a right match from a wrong one, (n, 7). Each column grows with the odds."""
    (first, second), match = found.best.posterior.graphs, found.match
    share = found.shares[np.arange(len(match)), match.clip(0)]
    edges = (first.degrees + second.degrees[match]) / 2
    kept = (kept_edges(first, second, match) + 0.5) / (edges + 1)
    # A node that keeps fewer of its edges than the firm ones do may have no counterpart at all.
    usual = np.average(kept, weights=found.firmness**2 * edges * _free(found) + 1e-9)
    return np.column_stack(
        [
            np.ones(len(match)),
            -np.log(1.05 - found.firmness),
            np.log(0.02 + share),
            np.full(len(match), np.log(0.05 + max(decoy_margin(found), 0))),
            np.mean([run.match == match for run in found.others], axis=0),
            np.log(kept / usual),
            np.arcsinh(found.best.scores - found.decoy.scores),
        ]
    )


def _free(found: Found) -> Array:
    """Whether each node is matched, and not by an anchor."""
    return np.asarray((found.match >= 0) & (found.best.posterior.hints.bonus == 0))


def decoy_margin(found: Found) -> float:
    """The answer's lead over the decoy in nats a node, less what luck gives so few nodes, and
    over a node's usual score. Edges are not independent, so luck grows in step with that."""
    free = _free(found)
    if not free.any():
        return 0.0
    lead = (found.best.total - found.decoy.total) / free.sum() - 4 / np.sqrt(free.sum())
    return float(lead / (np.abs(found.best.scores[free]).mean() + 1))


def _rivalled_share(found: Found) -> float:
    """The share of nodes around which the decoy does as well. It then wins at half of them."""
    free = _free(found)
    leads = found.best.posterior.graphs[0].smoothed(found.best.scores - found.decoy.scores)[free]
    return float(min(1 - np.sign(leads.round(6)).mean(), 1)) if free.any() else 0.0


def ceilings(pair: GraphPair, match: Array) -> Array:
    """The most that any method could get right, (n,): one in as many as look alike."""
    sides = zip(pair.adjacency, pair.attributes or (None, None), pair.anchors.pairs.T, strict=True)
    first, second = (look_alikes(*side) for side in sides)
    return np.asarray((match >= 0) / np.maximum(first, second[match]))


def expected_shares(
    confidence: Array, ceiling: Array, given: int, comparable: float
) -> dict[str, float]:
    """Of the `comparable` nodes that were not `given`: how many are right, and right and sure."""
    counts = {"expected_share": confidence, "sure_share": confidence[confidence > _SURE * ceiling]}
    return {
        name: float(np.clip((counted.sum() - given) / (comparable - given), 0, 1))
        for name, counted in counts.items()
    }


def assess(pair: GraphPair, found: Found, comparable: float) -> Assessment:
    """`comparable` is how many nodes may have a counterpart."""
    graphs, match = found.best.posterior.graphs, found.match
    kept, ceiling = kept_edges(*graphs, match), ceilings(pair, match)
    kept_share = float(kept.sum() / min(len(edges.ends) for edges in graphs))
    exact = _is_isomorphism(pair, match)
    sureness = 1.0 if exact else expit(predictors(found) @ WEIGHTS)
    confidence = ceiling * sureness

    anchored, partners = pair.anchors.pairs.T
    followed = match[anchored] == partners
    trusted = followed & _bear_out(found, kept, kept_share, pair.anchors.pairs)
    confidence[anchored[followed]] = trusted[followed]
    rejected = int((~np.isin(anchored, anchored[trusted])).sum())

    # Anchors are right by the user's word, and vouch for the whole only if they are most of it.
    given = trusted.sum() if 2 * trusted.sum() <= comparable else 0
    decoy_kept = kept_edges(*graphs, found.decoy.match).sum()
    evidence = Evidence(
        **expected_shares(confidence, ceiling, given, comparable),
        kept_edges=kept_share,
        decoy_kept_edges=float(kept_share * decoy_kept / max(kept.sum(), 1)),
        chance_kept_edges=max(len(edges.ends) / edges.size**2 for edges in graphs),
        decoy_margin=decoy_margin(found),
        rivalled_share=_rivalled_share(found),
        symmetric_share=float(np.mean(ceiling[match >= 0] < 1)),
        rejected_anchors=rejected / max(len(anchored), 1),
        pinned=float(exact or (given < trusted.sum() and found.best.scores.mean() > 1)),
    )
    finding = judge(evidence)
    quality = AlignmentQuality(
        verdict=finding.verdict,
        reasons=finding.reasons(evidence),
        advice=list(finding.advice),
        evidence=asdict(evidence),
        rivals=_rivals(pair, found, evidence) if finding.verdict == "ambiguous" else [],
    )
    # A node has a counterpart if its pair is likelier than chance, or may well be right.
    likely = np.maximum(
        expit(found.best.scores), confidence / (confidence + 0.01 * ceiling + 1e-30)
    )
    return Assessment(confidence, np.where(match >= 0, likely, 0), kept_share, rejected, quality)


def _bear_out(found: Found, kept: Array, kept_share: float, anchors: Array) -> Array:
    """Whether each anchor keeps a quarter of the edges beyond chance that a right pair would.

    One with too few edges to tell counts as most of the others do.
    """
    first, second = found.best.posterior.graphs
    own, other = first.degrees[anchors[:, 0]], second.degrees[anchors[:, 1]]
    chance = own * other / max(first.size, second.size)
    due = max(kept_share, _LEAST_KEPT) * (np.minimum(own, other) - chance)
    passed, tested = kept[anchors[:, 0]] > chance + due / 4, due >= 2
    return np.asarray(np.where(tested, passed, 2 * passed[tested].sum() >= tested.sum()))


def _is_isomorphism(pair: GraphPair, match: Array) -> bool:
    """Then only symmetry can make a match wrong. Attributes could differ, so they rule it out."""
    first, second = pair.adjacency
    if pair.attributes is not None or first.nnz != second.nnz:
        return False
    edges = first.tocoo()
    ends = match[edges.row], match[edges.col]
    return bool(np.min(ends) >= 0 and np.allclose(second[ends], edges.data, 1e-6, 0))


def _rivals(pair: GraphPair, found: Found, evidence: Evidence) -> list[Rival]:
    """The decoy, and the best connected node on which it differs."""
    answer, rival = found.match, found.decoy.match
    differ = (answer != rival) & (answer >= 0) & (rival >= 0)
    if not differ.any():
        return []
    row = int((differ * (1 + found.best.posterior.graphs[0].degrees)).argmax())
    source, target = pair.nodes
    return [
        Rival(
            relative_cost=(1.001 - evidence.decoy_kept_edges) / (1.001 - evidence.kept_edges),
            disagreement=float(differ.mean()),
            source_row=row,
            answer_target_row=answer[row],
            rival_target_row=rival[row],
            source_id=_id(source, row),
            answer_target_id=_id(target, answer[row]),
            rival_target_id=_id(target, rival[row]),
        )
    ]


def _id(nodes: Table, row: int) -> Id | None:
    return None if nodes.ids is None else nodes.ids[row]
