"""Each set's verdict, and the report and arrays of an alignment of three or more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cospace_core.alignment.correspondence import Correspondence
from cospace_core.alignment.fit.superposition import stated
from cospace_core.alignment.many.cycles import Cycle
from cospace_core.alignment.many.links import VERDICTS, Link, Sets
from cospace_core.alignment.many.tree import Tree
from cospace_core.alignment.moments import paired_axes
from cospace_core.alignment.report import AlignmentQuality, AlignmentReport, Superposition
from cospace_core.alignment.samples import spread_of
from cospace_core.model.fitted import Model
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array
from cospace_core.solution import Solution


@dataclass(frozen=True)
class Placed:
    """`maps` and `points` use every axis, though the model may show fewer. `unit` is a spread."""

    model: Model
    maps: Sequence[ViewMap]
    points: Sequence[Array]
    unit: float


def report(
    sets: Sets,
    tree: Tree,
    links: Sequence[Link],
    closed: Sequence[Cycle],
    placed: Placed,
    matches: Sequence[Correspondence],
    history: list[float],
) -> Solution[AlignmentReport]:
    """`matches[k]` is between the first set and set k + 1."""
    first, names = matches[0], sets.names
    direct = next((link.report for link in links if link.pair == (0, 1)), None)
    base, rank = direct or tree.best_link(1).report, placed.maps[0].projection.shape[1]
    # The first set's arrays are those of its match with the second, which so comes last.
    arrays: dict[str, Array] = {}
    for view in range(len(matches), 0, -1):
        arrays |= matches[view - 1].arrays((names[0], names[view]))
    superposition = None
    if tree.keeps_shape(0, 1):
        superposition, rotation = _superposition(sets, placed, first)
        arrays |= rotation
    kind = _freest_map(sets, tree, base)
    spreads = [spread_of(table.values, table.shares_of_weight()) for table in sets.tables[:2]]
    judged = quality(sets, tree, links, closed).model_copy(
        update={
            "rivals": direct.quality.rivals if direct else [],
            "expected_matches": float(first.sides[0].confidence.sum()),
        }
    )
    asked = sets.options.dimension or rank
    summary = AlignmentReport(
        dimension=min(asked, rank),
        scale=1 / superposition.factor if superposition else spreads[0] / spreads[1],
        unit_input=placed.maps[0].unit_input,
        unit_embedding=placed.maps[0].unit_embedding,
        quality=judged,
        cost=(history or base.history)[-1],
        history=history or base.history,
        converged=all(link.report.converged for link in tree.branches.values()),
        settings=base.settings.model_copy(
            update={"map": kind, "epsilon": first.epsilon, "overlap": first.overlap}
        ),
        coupling=first.summary,
        superposition=superposition,
        anchors=direct.anchors if direct else None,
        notes=[f"dimension is capped at {rank}, the rank that the sets share."] * (asked > rank),
    )
    return Solution(_with_reach(sets, placed, matches), summary, arrays)


def _freest_map(sets: Sets, tree: Tree, base: AlignmentReport) -> str:
    """Of the kind that was asked for, and those of the links that count."""
    linked = [link.report.settings.map for link in tree.branches.values() if link.trust]
    used = {sets.options.map, *(linked or [base.settings.map])}
    return next(kind for kind in ("flexible", "linear", "similarity", "rigid") if kind in used)


def _with_reach(sets: Sets, placed: Placed, matches: Sequence[Correspondence]) -> Model:
    """So that queries give the support that the arrays hold."""
    views, first = dict(placed.model.views), sets.names[0]
    if views[first].embedding.shape != placed.points[0].shape:
        return placed.model
    for name, found in zip(sets.names[1:], matches, strict=True):
        reach = {**views[first].reach, name: placed.unit * found.reach.target}
        views[first] = replace(views[first], reach=reach)
        views[name] = replace(views[name], reach={first: placed.unit * found.reach.source})
    return replace(placed.model, views=views)


def quality(
    sets: Sets, tree: Tree, links: Sequence[Link], closed: Sequence[Cycle]
) -> AlignmentQuality:
    """A set is as trusted as the weakest link that places it, and in doubt on a broken cycle."""
    names, broken = sets.names, [cycle for cycle in closed if cycle.broken]
    trust = [tree.trust(view) for view in range(len(names))]
    reasons, advice, bends = [], list[str](), sets.options.map == "flexible"
    for view, link in tree.branches.items():
        own, pair = link.report.quality, " and ".join(names[it] for it in link.pair)
        if link.trust:
            reasons.append(f"{pair} are {own.verdict}: {' '.join(own.reasons)}")
        else:
            tried = ", ".join(
                names[it.other(view)] for it in links if view in it.pair and not it.trust
            )
            reasons.append(
                f"{names[view]} does not belong: it found no place beside {tried}. It is left out "
                "of the other sets' maps, and its own means little."
            )
        if own.verdict != "reliable":
            # A link is linear even where the job is not, so it may advise the map that is set.
            useful = [line for line in own.advice if not (bends and '"flexible"' in line)]
            advice += [f"For {pair}, as source and target: {line}" for line in useful]
    for cycle in broken:
        a, b = (names[view] for view in cycle.pair)
        witness = "their own alignment" if cycle.link else "their anchors"
        reasons.append(
            f"A cycle is broken: the way from {a} to {b} through other sets contradicts {witness}."
        )
        advice.append(f"{'Add' if cycle.link else 'Check the'} anchors between {a} and {b}.")
        for view in range(len(names)):
            if view in cycle.pair or cycle.views & set(tree.path(view)):
                trust[view] = min(trust[view], 1)
    evidence = {"links": float(len(links)), "cycles": float(len(closed))}
    evidence |= {"cycle_error": round(max(it.error for it in closed), 6)} if closed else {}
    weakest = min(tree.branches.values(), key=lambda link: link.trust)
    return AlignmentQuality(
        verdict=VERDICTS[min(trust)],
        reasons=reasons,
        advice=advice,
        evidence=weakest.report.quality.evidence | evidence,
        views={name: VERDICTS[level] for name, level in zip(names, trust, strict=True)},
    )


def _superposition(
    sets: Sets, placed: Placed, matches: Correspondence
) -> tuple[Superposition, dict[str, Array]]:
    """The movement of the first set onto the second, and its rotation."""
    source, target = placed.maps[:2]
    matrix = source.projection @ np.linalg.pinv(target.projection)
    # A flat set leaves the last axis free, and a rotation wins a tie.
    left, strengths, right = paired_axes(matrix, source.projection.shape[1] < min(matrix.shape))
    rotation, factor = (left @ right).T, 1.0 if sets.options.map == "rigid" else float(strengths[0])
    by_id, match = sets.by_id((0, 1)), matches.sides[0].match
    rows, columns = sets.anchors[0, 1].T if by_id else (match >= 0, match[match >= 0])
    gaps = placed.points[0][rows] - placed.points[1][columns]
    gaps = gaps / np.linalg.norm(target.projection, 2)
    rmsd = float(np.linalg.norm(gaps) / np.sqrt(max(len(gaps), 1)))
    translation = target.mean - factor * rotation @ source.mean
    return stated(rotation, translation, factor, rmsd, len(gaps), by_id)
