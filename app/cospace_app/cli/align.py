"""`cospace align`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cospace_app.cli import shared
from cospace_app.cli.flags import Flags, Given, with_flags
from cospace_app.cli.running import Run, run_job
from cospace_client import View
from cospace_core.alignment.options import AlignmentOptions

_SIDES = ["source", "target"]
_SETS = typer.Argument(
    metavar="FILE...",
    help="A source and a target, whose rows are samples. Or more files, each as FILE or as "
    "VIEW=FILE. Or one file, whose `--group-column` splits it into views.",
)
_ANCHORS = typer.Option(
    metavar="[VIEW,VIEW=]FILE",
    help="Known pairs: two ids or row numbers a line. With more than two views, name the two.",
)
_FEATURES = typer.Option(metavar="VIEW=FILE", help="The attributes of a graph's nodes.")


@with_flags(run=Run, options=Flags(AlignmentOptions), kinds=shared.KINDS, read=shared.READING)
def align(
    sets: Annotated[list[str], _SETS],
    *,
    anchors: Annotated[list[str] | None, _ANCHORS] = None,
    features: Annotated[list[str] | None, _FEATURES] = None,
    run: Run,
    options: Given,
    kinds: Given,
    read: Given,
) -> None:
    """Align sets whose rows are not paired. Two files are the views `source` and `target`."""
    files = shared.named_files(sets, _SIDES if len(sets) == 2 else ())
    names = list(files)
    if len(files) == 1 and "group_column" not in read.typed:
        raise typer.BadParameter("Give a source and a target, or one file and its --group-column.")
    attributes = shared.named_files(features or [])
    if attributes.keys() - files.keys():
        message = f"Give each as VIEW=FILE; the views are {', '.join(names)}."
        raise typer.BadParameter(message, param_hint="--features")
    views = {
        name: View(
            path,
            read=read.values_for(name, names),
            features=attributes.get(name),
            **kinds.values_for(name, names),
        )
        for name, path in files.items()
    }
    settings: dict[str, Any] = {**views} if names == _SIDES else {"views": views}
    settings |= options.values() | {"anchors": _anchors(anchors or [])}
    run_job(lambda solver, show: solver.align(progress=show, **settings), files, run)


def _anchors(arguments: list[str]) -> Path | list[dict[str, Any]] | None:
    ties = []
    for argument in arguments:
        views, _, location = argument.partition("=")
        if views.count(",") == 1 and location and not Path(argument).exists():
            source, target = views.split(",")
            ties.append(
                {"source": source, "target": target, "data": shared.existing_file(location)}
            )
        elif len(arguments) == 1:
            return shared.existing_file(argument)
        else:
            raise typer.BadParameter("Give each as VIEW,VIEW=FILE.", param_hint="--anchors")
    return ties or None
