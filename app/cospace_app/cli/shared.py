"""The flags that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from cospace_app.cli.flags import Flags
from cospace_app.exports.formats import ExportFormat
from cospace_app.readers import ReadOptions
from cospace_core.schema import Verdict

READING = Flags(ReadOptions, per_view=True)

Url = Annotated[
    str | None,
    typer.Option(envvar="COSPACE_URL", help="A running service. Its key is `COSPACE_API_KEY`."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of the summary.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite earlier output.")]
Folder = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", file_okay=False, help="The folder to write. Default: a new one here."
    ),
]
OutputFormat = Annotated[
    ExportFormat | None,
    typer.Option(
        metavar="CHOICE",
        help="Of the embeddings: `csv`, `npy`, `json`, `parquet` or `vec`. "
        "Default: that of the input, else `csv`.",
    ),
]
Accept = Annotated[
    Verdict,
    typer.Option(
        metavar="VERDICT",
        help="The worst that exits with 0: `reliable`, `ambiguous` or `unreliable`.",
    ),
]
Keep = Annotated[
    str | None, typer.Option(metavar="NAME", help="Keep the model on the running service.")
]
