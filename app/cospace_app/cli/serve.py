"""The commands that run the service. Their imports wait, so that other commands start quickly."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from cospace_worker.settings import Settings

Workers = Annotated[
    int | None, typer.Option(help="Jobs to run at once.", show_default="one for each core")
]
DataDir = Annotated[
    Path | None,
    typer.Option(help="Where its own Redis keeps its files.", show_default="your data folder"),
]


def serve(
    host: Annotated[
        str | None,
        typer.Option(help="Any but loopback needs COSPACE_API_KEY.", show_default="127.0.0.1"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="0 takes a free one.", show_default="8000")
    ] = None,
    workers: Workers = None,
    data_dir: DataDir = None,
) -> None:
    """Run the API, the workers and, unless COSPACE_REDIS_URL names one, a Redis."""
    with _configured(host=host, port=port, workers=workers, data_dir=data_dir) as settings:
        from cospace_app.supervisor import run_service

        run_service(settings)


def worker(workers: Workers = None, data_dir: DataDir = None) -> None:
    """Run workers for the Redis in COSPACE_REDIS_URL, or for the service on this machine."""
    with _configured(workers=workers, data_dir=data_dir) as settings:
        from cospace_worker.pool import run_pool

        run_pool(settings)


@contextmanager
def _configured(**flags: Any) -> Iterator["Settings"]:
    """The settings, with flags before variables. A fault of the set-up ends in a plain message."""
    from cospace_worker.logs import configure_logging
    from cospace_worker.processes import use_one_blas_thread
    from cospace_worker.settings import SetupError, read_settings

    use_one_blas_thread()
    try:
        settings = read_settings({name: flag for name, flag in flags.items() if flag is not None})
        configure_logging(settings.log_level)
        yield settings
    except (SetupError, OSError) as error:
        typer.echo(f"cospace: {error}", err=True)
        raise typer.Exit(1) from None
