"""Solves runs again without one initialiser or route, to show what each earns."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import typer

from benchmarks.wide import runs
from cospace_core.alignment import regimes

_SOLVER = "cospace_core.alignment."
_REGIMES = ("EUCLIDEAN", "WHITENED", "SPHERICAL")
_OPTIONAL = (
    "row_order", "skewness", "beam_search", "random_rotations", "profiles", "evolution", "clusters",
)  # fmt: skip

Removal = Callable[[], AbstractContextManager[Any]]
Applies = Callable[[runs.Outcome], bool]


@contextmanager
def _without_initializer(name: str) -> Iterator[None]:
    with ExitStack() as stack:
        for regime in _REGIMES:
            own = getattr(regimes, regime)
            rounds = [[it for it in some if it.__name__ != name] for some in own.rounds]
            stack.enter_context(patch.object(regimes, regime, replace(own, rounds=rounds)))
        yield


def _replacing(name: str, stand_in: Any) -> Removal:
    return partial(patch, _SOLVER + name, stand_in)


def _won(pattern: str) -> Applies:
    return lambda outcome: bool(re.search(pattern, outcome["settings"]["start"]))


def _parts() -> dict[str, tuple[Removal, Applies]]:
    """How to remove each part, and the runs whose answer it gave or changed."""
    parts: dict[str, tuple[Removal, Applies]] = {}
    for name in _OPTIONAL:
        title = name.replace("_", " ")
        parts[title] = partial(_without_initializer, name), _won(title)
    return parts | {
        "local geometry": (
            _replacing("search.local_geometry.applies", lambda *_: False),
            _won("local geometry"),
        ),
        "whitened regime": (_replacing("search.attempts._WIDEST_WHITENED", 0), _won("whitened")),
        "anchored regime": (
            _replacing("regimes.ANCHORED", regimes.SPHERICAL),
            lambda it: it["evidence"]["axes"] == regimes.ANCHORED.preconditioning.axes,
        ),
        "robust ICP": (
            _replacing("search.multistart.robust_icp", lambda _, start: start),
            lambda it: it["evidence"]["chamfer"] < 0.5 and it["evidence"]["axes"] < 64,
        ),
        "other normalisations": (
            _replacing("search.attempts._other_normalizations", lambda *_: ()),
            lambda it: it["settings"]["normalize"] != it["options"].get("normalize", "none"),
        ),
        "absent clusters": (
            _replacing("search.attempts.without_a_cluster", lambda *_: []),
            lambda it: "overlap" in it["options"],
        ),
        "no change, or a shift": (
            _replacing("search.attempts.stiffest", lambda _, __, rotated: rotated()),
            _won("no change|shift"),
        ),
    }


def main(
    outcomes: Annotated[Path, typer.Argument(help="The file that `--label` has written.")],
    parts: Annotated[list[str] | None, typer.Argument(help="By default, all of them.")] = None,
    data: Annotated[Path | None, typer.Option(envvar="COSPACE_TEST_DATA")] = None,
) -> None:
    """Print the points of mean score that each part earns in each family, where that is a point.

    Only the runs whose answer a part gave are solved again, since each has its own random stream.
    """
    known = [it for it in runs.read(outcomes).values() if "chamfer" in it.get("evidence", {})]
    sizes = defaultdict(int)
    for outcome in known:
        sizes[outcome["family"]] += outcome["score"] is not None
    for title, (removal, applies) in _parts().items():
        if parts and title not in parts:
            continue
        earned: dict[str, float] = defaultdict(float)
        chosen = [it for it in known if it["score"] is not None and applies(it)]
        for before in chosen:
            with removal():
                after = runs.run(before["name"], data, outcomes.with_name("oracles.jsonl"), 0, {})
            assert after is not None
            earned[before["family"]] += (before["score"] - after["score"]) / sizes[before["family"]]
        notable = sorted((it for it in earned.items() if abs(it[1]) >= 1), key=lambda it: -it[1])
        listed = ", ".join(f"{family} {points:+.0f}" for family, points in notable)
        print(f"| {title} | {len(chosen)} | {listed or 'none'} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
