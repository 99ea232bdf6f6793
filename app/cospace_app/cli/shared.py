"""The flags that several commands take."""

from typing import Annotated

import typer

from cospace_app.cli.flags import Flags
from cospace_app.readers import ReadOptions

READING = Flags(ReadOptions, per_view=True)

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
