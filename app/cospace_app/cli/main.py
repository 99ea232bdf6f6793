"""The entry of the `cospace` command."""

import atexit
import gc
import sys
from importlib import import_module

import typer

# Each command is the function of its own name in the module named here.
_COMMANDS = {
    "align": "align",
    "embed": "embed",
    "transform": "transform",
    "transform-store": "export",
    "export": "export",
    "example": "example",
    "jobs": "jobs",
    "cancel": "jobs",
    "serve": "serve",
    "worker": "serve",
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_cospace)
    # Importing only the command that was asked for keeps the start quick.
    asked = [name for name in sys.argv[1:2] if name in _COMMANDS]
    if asked and _COMMANDS[asked[0]] != "serve":
        _start_quickly()
    for name in asked or _COMMANDS:
        module = import_module(f"cospace_app.cli.{_COMMANDS[name]}")
        app.command(name)(getattr(module, name.replace("-", "_")))
    app(prog_name="cospace")


def _start_quickly() -> None:
    """Settings that are only ours to make because the process is."""
    # Imports make many objects and no garbage, yet looking for it is a fifth of a small job.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _cospace() -> None:
    """Put data from different spaces into one, and learn whether it worked."""
