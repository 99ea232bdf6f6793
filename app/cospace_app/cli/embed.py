"""`cospace embed`."""

import re
from typing import Annotated

import typer

from cospace_app.cli import shared
from cospace_app.cli.flags import Flags, Given, with_flags
from cospace_app.cli.running import Run, run_job
from cospace_client import View
from cospace_core.fusion.options import EmbeddingOptions

_EMBEDDING = Flags(EmbeddingOptions, without=["train_rows"])


@with_flags(run=Run, options=_EMBEDDING, kinds=shared.KINDS, read=shared.READING)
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
    """Embed views of the same objects in one space."""
    if len(views) < 2:
        raise typer.BadParameter("Give at least two files.")
    files = shared.named_files(views)
    names = list(files)
    inputs = {
        name: View(path, read=read.values_for(name, names), **kinds.values_for(name, names))
        for name, path in files.items()
    }
    settings = options.values()
    if train_rows is not None:
        settings["train_rows"] = [_reference(line.strip()) for line in train_rows if line.strip()]

    run_job(lambda solver, show: solver.embed(inputs, progress=show, **settings), files, run)


def _reference(text: str) -> str | int:
    return int(text) if re.fullmatch(r"0|[1-9][0-9]{0,17}", text) else text
