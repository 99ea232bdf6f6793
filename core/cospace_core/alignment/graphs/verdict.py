"""The one rule that decides whether a matching of graphs can be trusted.

`python -m benchmarks.wide.refit_graphs` fits its thresholds, and scores them on families of graphs
that their fit did not see.
"""

from dataclasses import asdict, dataclass
from enum import Enum

from cospace_core.schema import Verdict

# Past half, a good matching is out of reach of symmetric nodes, and anchors are mostly wrong.
_MOSTLY = 0.5
_MORE = "Give anchors, about 20 spread over the graph, or features of the nodes."


@dataclass(frozen=True)
class Evidence:
    """What was measured. The decoy is the best matching that shares no pair with the answer.

    expected_share: of the nodes that could have a counterpart, how many are expected to be right.
    sure_share: the same, counting only sure matches. Many long shots add up to nothing where
        those nodes have no counterpart.
    kept_edges: the share of the smaller graph's edges that the answer keeps; likewise the decoy,
        and a random matching.
    decoy_margin: the answer's lead over the decoy, as a share of its log-likelihood ratio.
    rivalled_share: of the nodes, how many lie in parts on which the decoy does as well.
    symmetric_share: how many have a twin that no edge tells them from.
    rejected_anchors: the share of anchors that the edges contradict.
    pinned: 1 if the answer is an isomorphism, or mostly anchors that the edges bear out.
    """

    expected_share: float
    sure_share: float
    kept_edges: float
    decoy_kept_edges: float
    chance_kept_edges: float
    decoy_margin: float
    rivalled_share: float
    symmetric_share: float = 0.0
    rejected_anchors: float = 0.0
    pinned: float = 0.0


@dataclass(frozen=True)
class Thresholds:
    """The fitted numbers. Those that begin with `related` part `unreliable` from `ambiguous`."""

    sure_share: float = 0.3
    decoy_margin: float = 0.07
    # The fit gives 0.65, but a graph of five like parts has come under that.
    rivalled_share: float = 0.5
    related_expected_share: float = 0.325
    related_kept_edges: float = 0.85


FITTED = Thresholds()


class Finding(Enum):
    """A verdict, its reason, and any advice."""

    CLEAR = "reliable", "The matching fits far better than any other that was found."
    SYMMETRIC = (
        "ambiguous",
        "The graphs are symmetric: most nodes have another that no edge tells them from.",
        "Give anchors, one in each part that repeats, or features of the nodes.",
    )
    CONTRADICTED = (
        "ambiguous",
        "The edges contradict {rejected_anchors:.0%} of the anchors.",
        "Check that each anchor names the source first, and that rows count from 0.",
    )
    PARTLY = (
        "ambiguous",
        "The graphs are related, but only some nodes can be told apart.",
        "Use only the matches of high confidence.",
        _MORE,
    )
    RIVALLED = "ambiguous", "A very different matching fits about as well.", _MORE
    REFUTED = "unreliable", *CONTRADICTED[1:]
    UNRELATED = (
        "unreliable",
        "The matching fits little better than one made of wrong pairs.",
        "Check that the graphs have nodes in common.",
        _MORE,
    )

    def __init__(self, verdict: Verdict, reason: str, *advice: str) -> None:
        self.verdict, self._reason, self.advice = verdict, reason, advice

    def reasons(self, evidence: Evidence) -> list[str]:
        return [
            self._reason.format(**asdict(evidence)),
            f"It keeps {evidence.kept_edges:.0%} of the smaller graph's edges. With its pairs "
            f"forbidden, the search keeps {evidence.decoy_kept_edges:.0%}.",
            f"About {evidence.expected_share:.0%} of the nodes are expected to be matched rightly.",
        ]


def judge(evidence: Evidence, bounds: Thresholds = FITTED) -> Finding:
    """A matching must beat its decoy, overall and in most places, and be sure of enough nodes.

    >>> judge(Evidence(0.5, 0.4, 0.98, 0.97, 0.05, decoy_margin=0.0, rivalled_share=0.9)).name
    'RIVALLED'
    """
    related = evidence.expected_share >= bounds.related_expected_share
    if evidence.symmetric_share > _MOSTLY:
        return Finding.SYMMETRIC
    if evidence.rejected_anchors >= _MOSTLY:
        return Finding.CONTRADICTED if related else Finding.REFUTED
    leads = evidence.pinned or (
        evidence.decoy_margin > bounds.decoy_margin
        and evidence.rivalled_share < bounds.rivalled_share
    )
    if leads and evidence.sure_share >= bounds.sure_share:
        return Finding.CLEAR
    if related:
        return Finding.PARTLY if leads else Finding.RIVALLED
    chance = evidence.chance_kept_edges
    close = evidence.kept_edges - chance >= bounds.related_kept_edges * (1 - chance)
    return Finding.RIVALLED if close else Finding.UNRELATED
