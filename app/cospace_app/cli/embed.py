"""`cospace embed`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from cospace_app.cli import shared
from cospace_app.cli.flags import Flags, Given, with_flags
from cospace_app.cli.running import Run, run_job
from cospace_client import Client, Progress, Result, View
from cospace_core.fusion.options import EmbeddingOptions, ViewOptions

_EMBEDDING = Flags(EmbeddingOptions, without=["train_rows"])
_VIEWS = Flags(ViewOptions, per_view=True, without=["name"])


@with_flags(run=Run, options=_EMBEDDING, kinds=_VIEWS, read=shared.READING)
def embed(
    views: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Two or more files, each as FILE or as VIEW=FILE."),
    ],
    *,
    train_rows: Annotated[
        typer.FileText | None,
        typer.Option(
            metavar="FILE",
            encoding="utf-8-sig",
            errors="replace",
            help="A file of the ids or row numbers that learn the relation, one a line.",
        ),
    ] = None,
    run: Run,
    options: Given,
    kinds: Given,
    read: Given,
) -> None:
    """Embed views of the same objects in one space.

    With no `--url`, a temporary service does the work.
    """
    files = _named_files(views)
    names = list(files)
    inputs = {
        name: View(path, read=read.values_for(name, names), **kinds.values_for(name, names))
        for name, path in files.items()
    }
    settings = options.values()
    if train_rows is not None:
        settings["train_rows"] = [_reference(line.strip()) for line in train_rows if line.strip()]

    def solve(client: Client, show: Callable[[Progress], None]) -> Result:
        return client.embed(inputs, progress=show, **settings)

    run_job(solve, files, run)


def _named_files(arguments: list[str]) -> dict[str, Path]:
    if len(arguments) < 2:
        raise typer.BadParameter("Give at least two files.")
    files: dict[str, Path] = {}
    for number, argument in enumerate(arguments, 1):
        name, equals, location = argument.partition("=")
        if Path(argument).exists() or not equals:
            name, location = _name_of(Path(argument), number), argument
        if not Path(location).exists():
            raise typer.BadParameter(f"File {location!r} does not exist.")
        # Names become file names, and some file systems ignore case.
        while name.lower() in map(str.lower, files):
            name = f"{name}-{number}"
        files[name] = Path(location)
    return files


def _name_of(path: Path, number: int) -> str:
    stem = Path(path.name.removesuffix(".gz")).stem
    return re.sub(r"[^A-Za-z0-9_-]+", "_", stem).strip("_-")[:48] or f"view{number}"


def _reference(text: str) -> str | int:
    return int(text) if re.fullmatch(r"0|[1-9][0-9]{0,17}", text) else text
