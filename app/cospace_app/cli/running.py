"""What `align` and `embed` share: run the job here or on a service, and write its result."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

import cospace
import cospace_client
from cospace_app.cli import shared
from cospace_app.cli.outputs import OutputFormat, Outputs
from cospace_app.cli.terminal import ExitCode, plain_errors, progress_bar, say
from cospace_client import Progress, Result, summary
from cospace_client.result import OnProgress
from cospace_core.schema import Verdict

# Takes the library or a client, which answer to the same names.
Solve = Callable[[Any, OnProgress], Result]

_COLOURS = {"reliable": "green", "ambiguous": "yellow", "unreliable": "red"}

_FOLDER = typer.Option("--output", "-o", file_okay=False, help="A folder. Default: a new one here.")
_FORMAT = typer.Option("--output-format", help="Of the embeddings. Default: the input's, else csv.")
_KEEP = typer.Option("--keep", metavar="NAME", help="Keep the model on the running service.")
_ACCEPT = typer.Option("--accept", help="The worst verdict that exits with 0.")


@dataclass(frozen=True, kw_only=True)
class Run:
    """Where a job runs and where its result goes."""

    output: Annotated[Path | None, _FOLDER] = None
    output_format: Annotated[OutputFormat | None, _FORMAT] = None
    force: shared.Force = False
    url: shared.Url = None
    keep: Annotated[str | None, _KEEP] = None
    accept: Annotated[Verdict, _ACCEPT] = "reliable"
    as_json: shared.AsJson = False
    quiet: shared.Quiet = False


def run_job(solve: Solve, files: Mapping[str, Path], run: Run) -> None:
    if run.keep and not run.url:
        raise typer.BadParameter("It needs a running service; give --url.", param_hint="--keep")
    with plain_errors(), ExitStack() as stack:
        outputs = Outputs.plan(files, run.output, run.output_format, run.force)
        with progress_bar(run.quiet) as show:
            if run.url:
                show(Progress("upload", 0))
            solver = stack.enter_context(cospace_client.Client(run.url)) if run.url else cospace
            result = solve(solver, show)
            show(Progress("write", 1))
            written = outputs.write(result)
        if run.as_json:
            print(json.dumps(result.record | {"files": [str(path) for path in written]}, indent=2))
        else:
            _print_summary(result, written)
        if run.keep:
            result.model.keep(run.keep)
    verdicts = get_args(Verdict)
    if verdicts.index(result.verdict) > verdicts.index(run.accept):
        raise typer.Exit(ExitCode[result.verdict.upper()])


def _print_summary(result: Result, written: Sequence[Path]) -> None:
    files = f"{written[0].parent}/: {', '.join(path.name for path in written)}"
    width = max(60, min(100, shutil.get_terminal_size((100, 24)).columns))
    verdict, rest = summary.as_text(result.record, [("wrote", files)], width).split("\n", 1)
    say(verdict, _COLOURS[result.verdict])
    say(rest)
