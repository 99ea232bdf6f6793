"""`cospace example`."""

from pathlib import Path
from typing import Annotated

import typer

from cospace_app.cli import shared
from cospace_app.cli.terminal import plain_errors, say
from cospace_core.errors import InputError


def example(
    name: Annotated[str | None, typer.Argument(help="Without it, the examples are listed.")] = None,
    force: shared.Force = False,
) -> None:
    """Write one of the web page's examples here, as CSV files to try things on."""
    from cospace_app.web.examples import EXAMPLES

    if name is None:
        say("\n".join(f"{key:<14}{it.about}" for key, it in EXAMPLES.items()))
        return
    if name not in EXAMPLES:
        raise typer.BadParameter(f"The examples are {', '.join(EXAMPLES)}.")
    chosen = EXAMPLES[name]
    files = {Path(file): text.encode() for file, text in chosen.files().items()}
    with plain_errors():
        for path, content in files.items():
            if path.exists() and not force and path.read_bytes() != content:
                raise InputError("exists", f"{path} exists. Move it away, or add --force.")
        for path, content in files.items():
            path.write_bytes(content)
    say(f"Wrote {', '.join(map(str, files))}. {chosen.about}")
    words = ["align" if chosen.kind == "alignment" else "embed", *map(str, files)]
    for option, value in (chosen.options | chosen.view).items():
        words += ["--" + option.replace("_", "-"), *([] if value is True else [str(value)])]
    say(f"Try: cospace {' '.join(words)}", error=True)
