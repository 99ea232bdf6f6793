"""`cospace transform`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

import cospace
import cospace_client
from cospace_app.cli import shared
from cospace_app.cli.flags import Flags, Given, with_flags
from cospace_app.cli.outputs import refuse_overwriting
from cospace_app.cli.terminal import plain_errors, say
from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_app.readers import ReadOptions, read_file


@with_flags(read=Flags(ReadOptions))
def transform(
    model: shared.ModelName,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The new rows.")],
    *,
    view: shared.ViewOfRows,
    to: shared.To = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            dir_okay=False,
            help="A `.csv`, `.npy`, `.parquet` or other file. Default: CSV on stdout.",
        ),
    ] = None,
    force: shared.Force = False,
    url: shared.Url = None,
    read: Given,
) -> None:
    """Map a file's rows with a model, keeping their ids."""
    ending = _ending(output)
    with plain_errors():
        if output is not None:
            refuse_overwriting(output, force)
        table, report = read_file(file, file.name, ReadOptions(**read.values()))
        for note in report.notes:
            say(note, error=True)
        if shared.is_model_file(model):
            mapped = cospace.load(model).transform(view, table, to)
        else:
            with cospace_client.Client(url) as client:
                # An array has no column names, so a file that has them goes as it is.
                data = client.upload(file, **read.values()) if table.column_names else table.values
                mapped = client.model(model).transform(view, data, to)
        chunks = export(Rows.of(mapped, table.ids), ending)
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as stream:
            stream.writelines(chunks)


def _ending(output: Path | None) -> ExportFormat:
    ending = output.suffix.lower().removeprefix(".") if output else "csv"
    if ending not in get_args(ExportFormat):
        endings = ", ".join(f".{known}" for known in get_args(ExportFormat))
        raise typer.BadParameter(f"It must end in one of {endings}.", param_hint="--output")
    return cast(ExportFormat, ending)
