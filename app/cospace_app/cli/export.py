"""`cospace export` and `cospace transform-store`: taking a model to production."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

import cospace
import cospace_client
from cospace_app.cli import shared
from cospace_app.cli.outputs import refuse_overwriting
from cospace_app.cli.terminal import plain_errors, progress_bar, say


def export(
    model: shared.ModelName,
    output: Annotated[Path, typer.Argument(dir_okay=False, help="An `.npz` or `.onnx` file.")],
    *,
    rows: Annotated[bool, typer.Option(help="Whether an `.npz` holds the fitted rows.")] = True,
    view: Annotated[str | None, typer.Option(help="For ONNX: the view that it maps.")] = None,
    to: shared.To = None,
    force: shared.Force = False,
    url: shared.Url = None,
) -> None:
    """Write a model as a file, or one of its transforms as an ONNX graph."""
    with plain_errors():
        refuse_overwriting(output, force)
        local = shared.is_model_file(model)
        found = cospace.load(model) if local else cospace_client.Client(url).model(model)
        found.save(output, rows=rows, view=view, to=to)


def transform_store(
    model: Annotated[str, typer.Argument(help="A kept model's name, or a job's id.")],
    input: Annotated[
        str, typer.Argument(help="Parquet or `.npy` shards, as the service sees them.")
    ],
    output: Annotated[str, typer.Argument(help="A folder, as the service sees it.")],
    *,
    view: shared.ViewOfRows,
    to: shared.To = None,
    column: Annotated[
        str | None, typer.Option(help="Of the vectors, if there are several.")
    ] = None,
    if_exists: Annotated[
        Literal["refuse", "skip", "replace"] | None,
        typer.Option(help="What to do about earlier output; `skip` resumes. Default: refuse."),
    ] = None,
    url: shared.Url = None,
    as_json: shared.AsJson = False,
    quiet: shared.Quiet = False,
) -> None:
    """Have a running service's workers map a store of shards."""
    fields = {"view": view, "to": to, "column": column, "if_exists": if_exists}
    with plain_errors(), cospace_client.Client(url) as client, progress_bar(quiet) as show:
        done = client.transform_store(model, input=input, output=output, progress=show, **fields)
    if as_json:
        print(json.dumps(done, indent=2))
    else:
        skipped = f"; {done['skipped']:,} were there already" if done["skipped"] else ""
        say(f"Mapped {done['rows']:,} rows in {done['shards']:,} shards{skipped}.")
