"""The flags and arguments that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from cospace_app.cli.flags import Flags
from cospace_app.readers import ReadOptions
from cospace_core.data.naming import view_name
from cospace_core.data.views import ViewOptions

READING = Flags(ReadOptions, per_view=True)
KINDS = Flags(ViewOptions, per_view=True, without=["name"])

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        envvar="COSPACE_URL",
        help="A running service. Its key is `COSPACE_API_KEY`.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of the summary.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite earlier output.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
ModelName = Annotated[
    str,
    typer.Argument(
        help="A `model.npz` file, or a job's id or a kept model's name on a running service."
    ),
]
ViewOfRows = Annotated[
    str, typer.Option(help="The view that the rows belong to, such as `source`.")
]
To = Annotated[
    str | None, typer.Option(help="Map into this view's own coordinates, not the common space.")
]


def is_model_file(model: str) -> bool:
    return Path(model).is_file() or Path(model).suffix == ".npz"


def named_files(arguments: list[str], names: Sequence[str] = ()) -> dict[str, Path]:
    """Each of FILE or VIEW=FILE. A file with no name takes one of `names`, or else its own."""
    files: dict[str, Path] = {}
    for number, argument in enumerate(arguments, 1):
        name, equals, location = argument.partition("=")
        if Path(argument).exists() or not equals:
            stem = Path(Path(argument).name.removesuffix(".gz")).stem
            name = names[number - 1] if names else view_name(stem, number, files)
            location = argument
        if name.lower() in map(str.lower, files):
            name = view_name(name, number, files)
        files[name] = existing_file(location)
    return files


def existing_file(location: str) -> Path:
    if not Path(location).exists() or Path(location).is_dir():
        raise typer.BadParameter(f"File {location!r} does not exist.")
    return Path(location)
