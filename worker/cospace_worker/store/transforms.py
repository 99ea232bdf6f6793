"""Transforms, as the store sees them: a run that hands out its shards, and gathers their counts."""

from cospace_worker.settings import Settings
from cospace_worker.store.errors import refusal
from cospace_worker.store.jobs import Usage
from cospace_worker.store.link import Link
from cospace_worker.store.places import place_at


def draft_name(ticket: str) -> str:
    """What a shard is called in the output until it is whole. Readers pass over such names."""
    return f".cospace-{ticket}.part"


class Transforms:
    def __init__(self, link: Link, settings: Settings) -> None:
        self._link = link
        self._settings = settings

    def begin_commit(self, ticket: str) -> bool:
        """Ask before a shard gets its name. Answers whether an earlier try got this far."""
        tries = self._link.call("begin_commit", ticket=ticket)
        if not tries:
            raise refusal("job_canceled", {"id": ticket})
        return bool(tries == "again")

    def finish_shard(self, ticket: str, rows: int, usage: Usage) -> bool:
        spent = {"cpu": usage.cpu_seconds, "peak": usage.peak_bytes}
        return bool(self._link.call("finish_shard", ticket=ticket, rows=rows, **spent))

    def tidy(self) -> None:
        """Remove the drafts of tasks that were killed."""
        for entry in self._link.call("due_litter") or ():
            ticket, _, output = entry.partition(" ")
            try:
                place_at(output, self._settings).remove(draft_name(ticket))
            finally:
                self._link.call("forget_litter", entry=entry)
