"""What `align` and `embed` share: find a service, run the job, write and report its result."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, get_args

import typer

from cospace_app.cli import shared
from cospace_app.cli.local import local_service
from cospace_app.cli.outputs import Outputs
from cospace_app.cli.summary import print_summary
from cospace_app.cli.terminal import ExitCode, plain_errors, progress_bar
from cospace_app.exports.formats import ExportFormat
from cospace_client import Client, Progress, Result
from cospace_core.schema import Verdict

Solve = Callable[[Client, Callable[[Progress], None]], Result]


_FOLDER = typer.Option("--output", "-o", file_okay=False, help="A folder. Default: a new one here.")
_FORMAT = typer.Option("--output-format", help="Of the embeddings. Default: the input's, else csv.")
_KEEP = typer.Option("--keep", metavar="NAME", help="Keep the model on the running service.")
_ACCEPT = typer.Option("--accept", help="The worst verdict that exits with 0.")


@dataclass(frozen=True, kw_only=True)
class Run:
    """Where a job runs and where its result goes."""

    output: Annotated[Path | None, _FOLDER] = None
    output_format: Annotated[ExportFormat | None, _FORMAT] = None
    force: shared.Force = False
    url: shared.Url = None
    keep: Annotated[str | None, _KEEP] = None
    accept: Annotated[Verdict, _ACCEPT] = "reliable"
    as_json: shared.AsJson = False
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")] = False


def run_job(solve: Solve, files: Mapping[str, Path], run: Run) -> None:
    if run.keep and not run.url:
        raise typer.BadParameter("It needs a running service; give --url.", param_hint="--keep")
    with plain_errors(), ExitStack() as stack:
        outputs = Outputs.plan(files, run.output, run.output_format, run.force)
        with progress_bar(run.quiet) as show:
            client = _connect(run.url, stack)
            show(Progress("upload", 0))
            result = solve(client, show)
            show(Progress("download", 1))
            written = outputs.write(result)
        if run.as_json:
            print(json.dumps(result.record | {"files": [str(path) for path in written]}, indent=2))
        else:
            print_summary(result, written)
        if run.keep:
            result.model.keep(run.keep)
    verdicts = get_args(Verdict)
    if verdicts.index(result.verdict) > verdicts.index(run.accept):
        raise typer.Exit(ExitCode[result.verdict.upper()])


def _connect(url: str | None, stack: ExitStack) -> Client:
    if url:
        return stack.enter_context(Client(url))
    # One job uses every core by itself, and a service that died is not coming back.
    address = stack.enter_context(local_service("--workers", "1"))
    return stack.enter_context(Client(address.url, address.api_key, retry_for=2))
