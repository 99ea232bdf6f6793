"""Outcomes as text: by family, by run, and against another label."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from benchmarks.wide.runs import Outcome

_NOTABLE_POINTS = 5


def _by_family(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    families = defaultdict(list)
    for outcome in outcomes:
        families[outcome["family"]].append(outcome)
    return {**families, "ALL": list(outcomes)}


def _score(outcomes: Sequence[Outcome]) -> float:
    """The mean over families of each one's mean score."""
    scored = _by_family([one for one in outcomes if one["score"] is not None])
    del scored["ALL"]
    means = [fmean(one["score"] for one in runs) for runs in scored.values()]
    return fmean(means) if means else float("nan")


def _count(outcomes: Sequence[Outcome], grade: str, verdict: str | None = None) -> int:
    return sum(one["grade"] == grade and verdict in (None, one["verdict"]) for one in outcomes)


def _cpu(outcomes: Sequence[Outcome]) -> float:
    return sum(one["cpu"] for one in outcomes)


def run_line(outcome: Outcome) -> str:
    score = "-" if outcome["score"] is None else f"{outcome['score']:.0f}"
    measures = " ".join(f"{name}={value:.3g}" for name, value in outcome["measures"].items())
    return (
        f"{outcome['name']:<62} {score:>3} {outcome['grade']:<7} {outcome['verdict']:<10} "
        f"{outcome['cpu']:5.1f}s {measures}"
    )


def summary(outcomes: Sequence[Outcome]) -> Iterator[str]:
    yield "family           runs score good/between/wrong rel/amb/unrel good+rel WRONG+REL  CPU s"
    for family, runs in _by_family(outcomes).items():
        grades = "/".join(str(_count(runs, grade)) for grade in ("good", "between", "wrong"))
        said = Counter(one["verdict"] for one in runs)
        verdicts = f"{said['reliable']}/{said['ambiguous']}/{said['unreliable']}"
        yield (
            f"{family:<16} {len(runs):>4} {_score(runs):5.1f} {grades:>18} {verdicts:>13} "
            f"{_count(runs, 'good', 'reliable'):>8} {_count(runs, 'wrong', 'reliable') or '':>9} "
            f"{_cpu(runs):6.1f}"
        )
    good = max(_count(outcomes, "good"), 1)
    yield (
        f"\nOf good runs, {_count(outcomes, 'good', 'reliable') / good:.0%} are reliable (target "
        f"85%) and {_count(outcomes, 'good', 'unreliable') / good:.0%} unreliable (at most 5%)."
    )
    for one in outcomes:
        if _count([one], "wrong", "reliable"):
            yield f"wrong but reliable: {one['name']}"
    for one in outcomes:
        if one["missed"]:
            yield f"misses its target: {one['name']}: {'; '.join(one['missed'])}"


def comparison(outcomes: Sequence[Outcome], others: Mapping[str, Outcome]) -> Iterator[str]:
    """Theirs, then ours, over the runs that both have."""
    common = [one for one in outcomes if one["name"] in others]
    yield "family           runs    score     change     good    good+rel  WRONG+REL      CPU s"
    for family, ours in _by_family(common).items():
        both = [others[one["name"]] for one in ours], ours
        counts = " ".join(
            "{:>4} >{:>4}".format(*(_count(runs, *kind) for runs in both))
            for kind in (("good",), ("good", "reliable"), ("wrong", "reliable"))
        )
        before, after = map(_score, both)
        yield (
            f"{family:<16} {len(ours):>4} {before:5.1f} >{after:5.1f} {after - before:+6.1f} "
            f"{counts} {_cpu(both[0]):6.1f} >{_cpu(ours):6.1f}"
        )
    for one in common:
        other = others[one["name"]]
        moved = abs((one["score"] or 0) - (other["score"] or 0)) >= _NOTABLE_POINTS
        if one["grade"] != other["grade"] or (moved and one["grade"] != "wrong"):
            yield f"- {run_line(other)}\n+ {run_line(one)}"
        elif one["verdict"] != other["verdict"]:
            yield f"~ {one['name']}: {one['grade']}, {other['verdict']} > {one['verdict']}"
