"""The probability that a row's match is the same item, without labels.

It is a logistic model of how far a pair stands out from both rows' other neighbours, and of how
many pairs in the job do. Where the map is too stiff to pull rows together, the terms come from
distances in the common space. Where it is not, they come from `profiles`.

`python -m benchmarks.confidence` fits the coefficients, and tests them on families left out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from cospace_core.alignment.assess.mixture import Mixture, intrinsic_dimension
from cospace_core.alignment.assess.profiles import REFERENCES, Inputs, profile_distances
from cospace_core.alignment.pairing import Pairing
from cospace_core.alignment.spacing import NEIGHBORS
from cospace_core.model.matching import BestMatches
from cospace_core.numerics.arrays import Array, thinned
from cospace_core.numerics.neighbors import squared_distances

Kind = Literal["distances", "profiles"]
Terms = dict[str, Array | float]

COEFFICIENTS: dict[Kind, dict[str, float]] = {
    "distances": {
        "constant": -4.65,
        "mutual_share": 9.05,
        "dimension": 0.21,
        "freedom": -5.85,
        "tightness": -1.0,
        "one_to_one": -5.11,
        "log_odds": 1.45,
        "lead": 0.64,
        "matchings": 2.5,
        "matchings_if_all_pair": 3.65,
    },
    "profiles": {
        "constant": -4.41,
        "mutual": 12.71,
        "long_lead": 1.71,
        "lead_if_usual": 2.73,
        "lead_if_clear": 1.53,
        "clearance_if_varied": 3.18,
        "likeness": 0.35,
        "rivals_likeness": -7.81,
        "rows_far_ahead": 2.03,
        "pairs_far_ahead": -8.76,
        "pairs_ahead": 1.4,
        "few_pairs": -1.29,
        "dimension": -2.3,
    },
}
# A linear map on at least this many axes pulls rows together, until each axis has this many rows.
_PULLING_AXES, _ROWS_AN_AXIS = 16, 40
_FEWEST_PAIRS, _RIVALS = 8, 3
# Under this share of the distance to the tenth neighbour, all distances are as good as 0.
_EXACT = 1e-3
# Profiles within this squared distance are as good as equal.
_SAME_PROFILE = 0.02


@dataclass(frozen=True)
class Evidence:
    """Each side's terms, by name: a value for each row (n,), or one for all."""

    kind: Kind
    sides: Sequence[Terms]

    def probabilities(self, coefficients: Mapping[str, float] | None = None) -> list[Array]:
        weights = coefficients or COEFFICIENTS[self.kind]
        sums = (sum(weights[name] * it[name] for name in weights) for it in self.sides)
        return [np.asarray(expit(it)) for it in sums]


class _Side(NamedTuple):
    """Log distances to the `nearest` rows (n, 10) and to the `match`. `lead` is the match's over
    the next best, for whichever of its rows that is less, and `clearance` over all the others."""

    nearest: Array
    match: Array
    lead: Array
    clearance: Array
    mutual: Array


def evidence_for(
    x: Array,
    y: Array,
    best: Sequence[BestMatches],
    pairings: Sequence[Pairing],
    inputs: Inputs | None,
) -> Evidence:
    """`inputs` reads the rows to which a linear map was fitted, if one was."""
    floor = _EXACT * float(np.median(best[0].distances[:, -1])) + 1e-100
    logs = [_logs(it.distances + floor) for it in best]

    def of_side(own: int, queries: Array, corpus: Array) -> _Side:
        match, other, rows = pairings[own].match, 1 - own, np.arange(len(queries))
        apart = np.log(np.sqrt(squared_distances(queries, corpus, match[:, None])[:, 0]) + floor)
        ours = logs[own][rows, (best[own].neighbors[:, 0] == match) * 1]
        theirs = logs[other][match, (best[other].neighbors[match, 0] == rows) * 1]
        around = (logs[own][:, 2:].mean(axis=1) + logs[other][:, 2:].mean(axis=1)[match]) / 2
        mutual = pairings[other].match[match] == rows
        return _Side(logs[own], apart, np.minimum(ours, theirs) - apart, around - apart, mutual)

    sides, rows = (of_side(0, x, y), of_side(1, y, x)), min(len(x), len(y))
    dimension = intrinsic_dimension(np.vstack([thinned(it, 2000) for it in logs]))
    pulling = x.shape[1] >= _PULLING_AXES and rows < _ROWS_AN_AXIS * x.shape[1]
    if inputs is None or not pulling or sides[0].mutual.sum() < _FEWEST_PAIRS:
        freedom = min(x.shape[1] / rows, 1) if inputs else 0.0
        return Evidence("distances", _by_distances(sides, pairings, dimension, freedom))
    paired = np.flatnonzero(sides[0].mutual)
    paired = paired[np.argsort(-sides[0].clearance[paired])]
    pairs = np.column_stack([paired, pairings[0].match[paired]])
    rivals = [_others(best[side].neighbors[pairs[:, side]], pairs[:, 1 - side]) for side in (0, 1)]
    squares = profile_distances(inputs, pairs, rivals)
    terms = _by_profiles(squares, sides[0].clearance[paired], x.shape[1], rows)
    terms["dimension"] = np.log(dimension)

    def spread_over(side: int) -> Terms:
        every = np.zeros((len(terms), len(sides[side].match)))
        every[:, pairs[:, side]] = np.broadcast_arrays(*terms.values())
        return {
            "constant": 1.0,
            "mutual": sides[side].mutual,
            **dict(zip(terms, every, strict=True)),
        }

    return Evidence("profiles", [spread_over(0), spread_over(1)])


def _by_distances(
    sides: Sequence[_Side], pairings: Sequence[Pairing], dimension: float, freedom: float
) -> list[Terms]:
    few = min(sides, key=lambda it: len(it.match))
    mixture = Mixture.fitted(thinned(few.nearest, 1000), dimension)
    job: Terms = {
        "constant": 1.0,
        "mutual_share": few.mutual.mean(),
        "dimension": np.log(dimension),
        "freedom": np.sqrt(freedom),
        "tightness": _tamed(dimension * (np.median(few.nearest[:, 1]) - mixture.centre)),
        "one_to_one": float(pairings[0].share.any()),
    }
    return [
        job
        | {
            "log_odds": _tamed(mixture.log_odds(side.match, side.nearest)),
            "lead": _tamed(dimension * side.lead),
            "matchings": pairing.share,
            "matchings_if_all_pair": pairing.share * mixture.share,
        }
        for side, pairing in zip(sides, pairings, strict=True)
    ]


def _by_profiles(squares: Sequence[Array], clearance: Array, axes: int, rows: int) -> Terms:
    """For mutual pairs. A lead is measured in gaps between rivals, which chance alone sets.

    Clearance counts only beside that of the other pairs, since the map has pulled them all.
    """
    own, *rivals = (np.log(it + _SAME_PROFILE) for it in squares)
    unit = np.mean([np.ptp(it, axis=1) for it in rivals]) + _SAME_PROFILE / 10
    leads = np.array([it.min(axis=1) - own for it in rivals]) / unit
    lead, clearance = leads.mean(axis=0), np.maximum(clearance, _EXACT)
    level = np.minimum(clearance / np.quantile(clearance, 0.75), 1.5)
    return {
        "long_lead": np.maximum(_tamed(lead) - 1, 0),
        "lead_if_usual": _tamed(lead) * _tamed(max(np.median(lead), 0)),
        "lead_if_clear": _tamed(lead) * _tamed(5 * (clearance - np.median(clearance))),
        "clearance_if_varied": level * clearance.std() / clearance.mean(),
        "likeness": np.clip((1 - squares[0] / 2) * min(len(own), REFERENCES, axes) ** 0.5, 0, 15),
        "rivals_likeness": 1 - np.hstack(squares[1:]).mean(axis=1) / 2,
        "rows_far_ahead": np.log(np.sum(lead > 2) / rows + 0.01),
        "pairs_far_ahead": np.mean(lead > 2),
        "pairs_ahead": logit(np.clip(np.mean(leads.min(axis=0) > 0), 0.02, 0.99)),
        "few_pairs": 1 / (1 + len(own) / 100),
    }


def _others(neighbors: Array, partners: Array) -> Array:
    order = np.argsort(neighbors == partners[:, None], axis=1, kind="stable")
    return np.take_along_axis(neighbors, order[:, :_RIVALS], axis=1)


def _logs(distances: Array) -> Array:
    """Ten columns. A set of fewer rows is carried on as if it lay in a plane."""
    ranks = np.arange(NEIGHBORS)
    known = np.minimum(ranks, distances.shape[1] - 1)
    return np.asarray(np.log(distances)[:, known] + np.log((ranks + 1) / (known + 1)) / 2)


def _tamed(values: Array | float) -> Array:
    return np.asarray(np.sign(values) * np.log1p(np.abs(values)))
