"""`cospace transform`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from cospace_app.cli import shared
from cospace_app.cli.flags import Flags, Given, with_flags
from cospace_app.cli.outputs import refuse_overwriting
from cospace_app.cli.terminal import plain_errors, say
from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_app.readers import ReadLimits, ReadOptions, read_file
from cospace_client import Client
from cospace_core.data.table import Table
from cospace_core.model import file as model_file
from cospace_core.model.queries.transform import in_fitted_order
from cospace_core.model.queries.transform import transform as apply_model
from cospace_core.numerics.arrays import Array

_MODEL_HELP = "A `model.npz` file, or a job's id or a kept model's name on a running service."


@with_flags(read=Flags(ReadOptions))
def transform(
    model: Annotated[str, typer.Argument(help=_MODEL_HELP)],
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The new rows.")],
    *,
    view: Annotated[str, typer.Option(help="The view that the rows belong to, such as `source`.")],
    to: Annotated[
        str | None, typer.Option(help="Map into this view's own coordinates, not the common space.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            dir_okay=False,
            help="A `.csv`, `.npy`, `.json`, `.parquet` or `.vec` file. Default: CSV on stdout.",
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
        if Path(model).is_file() or Path(model).suffix == ".npz":
            mapped = _by_file(Path(model), view, table, to)
        else:
            with Client(url) as client:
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


def _by_file(path: Path, view: str, table: Table, to: str | None) -> Array:
    with path.open("rb") as file:
        model = model_file.read_model(file, ReadLimits().max_bytes)
    return apply_model(model, view, in_fitted_order(model, view, table).values, to)
