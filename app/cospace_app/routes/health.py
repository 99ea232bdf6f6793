"""Whether the service is alive and ready, and its figures for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from pydantic import BaseModel

from cospace_app.context import Context
from cospace_app.problems import Problem
from cospace_worker.store.upkeep import Statistics

router = APIRouter(tags=["health"])

_COUNTERS = {
    "submissions": ("Jobs accepted: new, joined to a run, or cached.", ["kind", "outcome"]),
    "runs": ("Computations that have ended.", ["kind", "status"]),
    "verdicts": ("Verdicts of the computations that succeeded.", ["kind", "verdict"]),
    "cache_hits": ("Jobs answered from the cache.", []),
    "cancels": ("Jobs canceled.", []),
    "crashes": ("Attempts that were lost to a crash.", []),
}
_HISTOGRAMS = {"wait": "Time in the queue.", "run": "Time of a computation's last attempt."}


class Health(BaseModel):
    status: str = "ok"


class Readiness(Health):
    workers: int


@router.get("/healthz")
async def alive() -> Health:
    """The API answers."""
    return Health()


@router.get("/readyz")
def ready(context: Context) -> Readiness:
    """Redis answers, and a worker is there."""
    workers = context.store.upkeep.statistics().workers
    if not workers:
        raise Problem(503, "no_workers", "No worker is ready. Jobs are accepted, and wait for one.")
    return Readiness(workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(context: Context) -> Response:
    """The figures live in Redis, so every API process gives those of the whole service."""
    now, settings = context.store.upkeep.statistics(), context.settings
    # Unless it is set, the limit is on Redis alone, and files are bounded by their disk.
    budget = settings.max_stored_bytes or settings.redis_budget + int(now.counts.get("filed", 0))
    figures = _Figures(now, budget)
    return Response(generate_latest(figures), media_type=CONTENT_TYPE_LATEST)


@dataclass
class _Figures(Collector):
    statistics: Statistics
    budget: int

    def collect(self) -> Iterator[Metric]:
        yield from self._gauges()
        for name, (description, labels) in _COUNTERS.items():
            counter = CounterMetricFamily(f"cospace_{name}", description, labels=labels)
            for values, count in (self._counts(name) or ({} if labels else {(): 0})).items():
                counter.add_metric(values, count)
            yield counter
        for name, description in _HISTOGRAMS.items():
            yield self._histogram(name, description)

    def _gauges(self) -> Iterator[Metric]:
        now = self.statistics
        for name, description, value in (
            ("queue_depth", "Computations that wait for a worker.", now.queued),
            ("running", "Computations in progress.", now.running),
            ("workers", "Live workers, those for short jobs included.", now.workers),
            ("stored_bytes", "Datasets, jobs and models.", now.counts.get("bytes", 0)),
            ("file_bytes", "Those of them that are not in Redis.", now.counts.get("filed", 0)),
            ("reserved_bytes", "Set aside for results to come.", now.counts.get("reserved", 0)),
            ("max_stored_bytes", "The limit on stored and reserved bytes.", self.budget),
        ):
            yield GaugeMetricFamily(f"cospace_{name}", description, value=float(value))

    def _histogram(self, name: str, description: str) -> Metric:
        histogram = HistogramMetricFamily(f"cospace_{name}_seconds", description, labels=["kind"])
        counts = self._counts(name)
        for kind in sorted({kind for kind, _ in counts}):
            buckets = {bound: count for (of, bound), count in counts.items() if of == kind}
            seconds = buckets.pop("sum") / 1000
            histogram.add_metric(
                [kind], sorted(buckets.items(), key=lambda b: float(b[0])), seconds
            )
        return histogram

    def _counts(self, name: str) -> dict[tuple[str, ...], int]:
        """The store counts under fields such as `runs|alignment|failed`."""
        fields = ((field.split("|"), count) for field, count in self.statistics.counts.items())
        return {tuple(parts[1:]): int(count) for parts, count in fields if parts[0] == name}
