"""`cospace jobs` and `cospace cancel`."""

import json
from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from cospace_app.cli import shared
from cospace_app.cli.terminal import plain_errors, say
from cospace_client import Client, Job
from cospace_client.job import Status


def jobs(
    status: Annotated[Status | None, typer.Option(help="Only jobs in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
    url: shared.Url = None,
    as_json: shared.AsJson = False,
) -> None:
    """List a running service's jobs, newest first."""
    with plain_errors(), Client(url) as client:
        found = list(islice(client.jobs(status), limit))
    if as_json:
        print(json.dumps([job.record for job in found], indent=2))
    else:
        say("\n".join(map(_line, found)) or "No jobs.")


def cancel(
    job_ids: Annotated[list[str], typer.Argument(metavar="JOB...")], url: shared.Url = None
) -> None:
    """Cancel jobs on a running service."""
    with plain_errors(), Client(url) as client:
        for job in map(client.job, job_ids):
            job.cancel()
            outcome = "is canceled" if job.status == "canceled" else f"has already {job.status}"
            say(f"{job.id} {outcome}.")


def _line(job: Job) -> str:
    record = job.record
    created = datetime.fromisoformat(record["created_at"]).astimezone()
    running = f"{job.progress.fraction:.0%}" if job.status == "running" else ""
    inputs = ", ".join(view["filename"] or view["name"] for view in record["views"])
    state = f"{job.status} {record['verdict'] or running}"
    return f"{job.id}  {created:%Y-%m-%d %H:%M}  {record['kind']}  {state:<20}  {inputs}"
