"""Runs the tasks in `benchmarks/tasks/` and prints each figure beside its target and peer."""

import json
import os
import pkgutil
from contextlib import ExitStack
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from subprocess import CalledProcessError
from typing import Annotated

import typer
from httpx import HTTPStatusError

from benchmarks import tasks
from benchmarks.bench import Bench, Task
from benchmarks.data import MissingDataError
from benchmarks.figure import Figure, beside, worst
from benchmarks.machine import REFERENCE_GFLOPS
from benchmarks.report import table
from cospace_client import CospaceError


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Tasks, or how they begin.")] = None,
    data: Annotated[
        Path | None, typer.Option(envvar="COSPACE_TEST_DATA", help="The folder of real data.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Report the worst of this many seeds.")] = 1,
    first_seed: Annotated[int, typer.Option(min=0)] = 0,
    peers: Annotated[bool, typer.Option(help="Install and run the peers.")] = True,
    url: Annotated[str | None, typer.Option(help="Use this service; else start one.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(exists=True, help="Another checkout, to time beside this one.")
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Also save the figures as JSON.")] = None,
    show: Annotated[bool, typer.Option("--list", help="List the tasks and stop.")] = False,
) -> None:
    """Run benchmarks. The exit code is 1 if a target is missed."""
    if show:
        print("\n".join(task.name + " (only when named)" * task.long for task in _all_tasks()))
        return
    chosen = _choose(names or [])
    measured: dict[str, list[Figure]] = {}
    with ExitStack() as stack:
        bench = Bench(stack, data, url, peers)
        earlier = Bench(stack, data, None, False, baseline) if baseline else None
        print(
            f"{os.cpu_count()} cores at {bench.gflops:.0f} GFLOP/s each in float32; "
            f"time targets are scaled by {REFERENCE_GFLOPS / bench.gflops:.2f}."
        )
        for task in chosen:
            print(f"\n### {task.name}\n", flush=True)
            draws, uses = range(first_seed, first_seed + seeds), bench.uses
            figures = _measure(task, bench, draws)
            if earlier and bench.uses > uses:
                figures = beside(figures, _measure(task, earlier, draws))
            print(table(figures), flush=True)
            measured[task.name] = figures
            if output:
                _save(output, bench.gflops, measured)
    held = [figure.holds for figures in measured.values() for figure in figures]
    print(f"\n{held.count(True)} targets hold, {held.count(False)} do not.")
    raise typer.Exit(int(False in held))


def _all_tasks() -> list[Task]:
    modules = pkgutil.iter_modules(tasks.__path__, f"{tasks.__name__}.")
    return [task for module in modules for task in getattr(import_module(module.name), "TASKS", [])]


def _choose(names: list[str]) -> list[Task]:
    everything = _all_tasks()
    usual = [task for task in everything if not task.long]
    chosen = []
    for name in names:
        found = [task for task in everything if task.name == name]
        found = found or [task for task in usual if task.name.startswith(name)]
        if not found:
            raise typer.BadParameter(f"No task begins with {name!r}; see --list.")
        chosen += found
    return chosen or usual


def _measure(task: Task, bench: Bench, seeds: range) -> list[Figure]:
    figures: list[Figure] = []
    for seed in seeds:
        try:
            figures.extend(task.run(bench, seed))
        except MissingDataError as error:
            print(f"Skipped: {error}")
            return []
        except (CospaceError, HTTPStatusError, CalledProcessError) as error:
            figures.append(Figure("errors", 1, at_most=0, note=f"seed {seed}: {error}"))
    return worst(figures)


def _save(path: Path, gflops: float, measured: dict[str, list[Figure]]) -> None:
    figures = {name: [asdict(figure) for figure in rows] for name, rows in measured.items()}
    path.write_text(json.dumps({"gflops": gflops, "tasks": figures}, indent=1, default=float))


if __name__ == "__main__":
    typer.run(main)
