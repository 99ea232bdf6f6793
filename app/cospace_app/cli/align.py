"""`cospace align`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from cospace_app.cli import shared
from cospace_app.cli.flags import Flags, Given, with_flags
from cospace_app.cli.running import Run, run_job
from cospace_client import Client, Progress, Result, View
from cospace_core.alignment.options import AlignmentOptions


@with_flags(run=Run, options=Flags(AlignmentOptions), read=shared.READING)
def align(
    source: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Rows are samples.")],
    target: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Any size or width.")],
    *,
    anchors: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="Known pairs: two ids or row numbers a line."
        ),
    ] = None,
    run: Run,
    options: Given,
    read: Given,
) -> None:
    """Align two sets whose rows are not paired.

    With no `--url`, a temporary service does the work. The views are `source` and `target`.
    """
    files = {"source": source, "target": target}
    views = [View(path, read=read.values_for(name, list(files))) for name, path in files.items()]
    settings = options.values()

    def solve(client: Client, show: Callable[[Progress], None]) -> Result:
        return client.align(*views, anchors=anchors, progress=show, **settings)

    run_job(solve, files, run)
