"""Runs the wide benchmark, and prints each family's score, verdicts and time."""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from benchmarks.wide import runs, tables
from benchmarks.wide.cases import select

_CACHE = user_cache_path("cospace") / "wide"


def main(
    patterns: Annotated[
        list[str] | None, typer.Argument(help="Families, or regular expressions for names.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(envvar="COSPACE_TEST_DATA", help="The folder of real data.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="Keep outcomes under this name, and reuse those it has.")
    ] = None,
    cache: Annotated[Path, typer.Option(envvar="COSPACE_WIDE_CACHE")] = _CACHE,
    compare: Annotated[str | None, typer.Option(help="Show changes from this label.")] = None,
    quick: Annotated[bool, typer.Option(help="A third of each family.")] = False,
    large: Annotated[bool, typer.Option(help="Include the runs at full size.")] = True,
    solve: Annotated[bool, typer.Option(help="Else only show what the label has.")] = True,
    again: Annotated[bool, typer.Option(help="Solve even what the label has.")] = False,
    options: Annotated[str, typer.Option(help="Alignment options for every run, as JSON.")] = "{}",
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other draws.")] = 0,
    jobs: Annotated[int, typer.Option(min=1, help="Processes, of one core each.")] = 1,
    each: Annotated[bool, typer.Option("--runs", help="Print every run's measures.")] = False,
    show: Annotated[bool, typer.Option("--list", help="List the runs and stop.")] = False,
) -> None:
    """Run the wide benchmark. The exit code is 1 if a wrong run is called reliable."""
    names = [case.name for case in select(patterns or (), quick, large)]
    if show:
        print("\n".join(names))
        return

    def path(name: str) -> Path:
        return cache / (f"{name}.seed{seed}.jsonl" if seed else f"{name}.jsonl")

    known = runs.read(path(label)) if label else {}
    pending = [name for name in names if solve and (again or name not in known)]
    run = partial(
        runs.run, data=data, oracles=path("oracles"), seed=seed, options=json.loads(options)
    )
    with ProcessPoolExecutor(jobs) as pool:
        for outcome in filter(None, (pool.map if jobs > 1 else map)(run, pending)):
            known[outcome["name"]] = outcome
            print(tables.run_line(outcome), file=sys.stderr, flush=True)
            if label:
                runs.append(path(label), outcome)
    outcomes = [known[name] for name in names if name in known]
    if each:
        print(*map(tables.run_line, outcomes), "", sep="\n")
    print(*tables.summary(outcomes), sep="\n")
    if len(outcomes) < len(names):
        print(f"{len(names) - len(outcomes)} runs are left out: not solved, or not in --data.")
    if compare:
        print("", *tables.comparison(outcomes, runs.read(path(compare))), sep="\n")
    raise typer.Exit(any(o["grade"] == "wrong" and o["verdict"] == "reliable" for o in outcomes))


if __name__ == "__main__":
    typer.run(main)
