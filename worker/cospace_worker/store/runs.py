"""Runs, as a worker sees them. A call with a ticket that has been replaced changes nothing."""

import os
from dataclasses import dataclass

import orjson

from cospace_core.model.file import pack_model
from cospace_core.schema import Report
from cospace_core.solution import Solution
from cospace_worker.resources import host_name
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.jobs import Usage
from cospace_worker.store.link import Link
from cospace_worker.store.tickets import Lane


@dataclass(frozen=True)
class Claim:
    """`neighbors` counts the runs in this container and on its machine, this one included."""

    ticket: str
    spec: str
    jobs: list[str]
    neighbors: list[int]
    shard: int = 0


class Runs:
    def __init__(self, link: Link, blobs: Blobs) -> None:
        self._link = link
        self._blobs = blobs

    def claim(self, ticket: str) -> Claim | None:
        claim = self._link.call("claim", ticket=ticket, host=host_name(), pid=os.getpid())
        return Claim(**claim) if claim else None

    def renew(self, ticket: str) -> list[int]:
        """Extend the lease. Answers the run's neighbors, or nothing for a void ticket."""
        return list(self._link.call("renew", ticket=ticket) or ())

    def report_progress(self, ticket: str, stage: str, fraction: float) -> None:
        self._link.call("report_progress", ticket=ticket, stage=stage, fraction=fraction)

    def publish(self, ticket: str, solution: Solution[Report], usage: Usage) -> bool:
        """Store the arrays, then make them the result in one step."""
        report = solution.report.model_dump(mode="json")
        verdict = report["quality"]["verdict"]
        drafts: list[str] = []
        try:
            with self._blobs.renewing(drafts):
                # Apart, so that a kept model does not keep the coupling too.
                drafts.append(self._blobs.write(*pack_model(solution.model), ticket=ticket))
                drafts.append(self._blobs.write(None, solution.arrays, ticket=ticket))
            arrays = {
                name: spec.model_dump() | {"blob": blob}
                for blob in drafts
                for name, spec in self._blobs.specs(blob).items()
            }
            texts = {
                "report": report,
                "arrays": arrays,
                "usage": usage.model_dump(),
                "summary": solution.model.summary(),
            }
            fields = {name: orjson.dumps(value).decode() for name, value in texts.items()}
            fields |= {"verdict": verdict, "model": drafts[0], "extras": drafts[1]}
            return bool(self._link.call("publish", ticket=ticket, **fields))
        except BaseException:
            self._blobs.discard(drafts)
            raise

    def fail(self, ticket: str, code: str, detail: str) -> bool:
        return bool(self._link.call("fail", ticket=ticket, code=code, detail=detail))

    def lose(self, ticket: str, cause: str) -> bool:
        """Count a crash: the run waits again, or fails if that was its last attempt."""
        return bool(self._link.call("lose", ticket=ticket, cause=cause))

    def hand_back(self, ticket: str, lane: Lane | None = None) -> bool:
        return bool(self._link.call("hand_back", ticket=ticket, lane=lane))

    def holders_here(self) -> dict[str, int]:
        """For each ticket that is in use on this host, its worker's process id."""
        return dict(self._link.call("holders_on", host=host_name()))
