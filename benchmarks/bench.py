"""What a task is given: the service, the data, the peers and the machine's speed."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import httpx
from numpy.typing import ArrayLike

from benchmarks.data import DataFolder
from benchmarks.figure import Figure, Peer
from benchmarks.machine import REFERENCE_GFLOPS, product_gflops
from benchmarks.peers import PeerRun, run_peer
from benchmarks.service import Address, environment, local_service
from cospace_client import Client, Result

Value = TypeVar("Value")

# What a second core should gain on a job of over a second.
_TWO_CORES = 1.7


@dataclass(frozen=True)
class Timed(Generic[Value]):
    value: Value
    seconds: float


def timed(work: Callable[[], Value]) -> Timed[Value]:
    start = time.perf_counter()
    value = work()
    return Timed(value, time.perf_counter() - start)


def median_ms(work: Callable[[], object], repeats: int) -> float:
    return 1e3 * statistics.median(timed(work).seconds for _ in range(repeats))


@dataclass(frozen=True)
class _Connection:
    address: Address
    client: Client
    http: httpx.Client


class Bench:
    """With a `checkout`, the service and other children run its code instead of ours.

    `uses` counts what tasks have asked of such children, which tells them from tasks in process.
    """

    def __init__(
        self,
        stack: ExitStack,
        data: Path | None,
        url: str | None,
        peers: bool,
        checkout: Path | None = None,
    ) -> None:
        self.data = DataFolder(data)
        self.gflops = product_gflops()
        self.uses = 0
        self._stack, self._url, self._peers, self._checkout = stack, url, peers, checkout

    @cached_property
    def _connection(self) -> _Connection:
        """The service starts when a task first needs it."""
        keep = self._stack.enter_context
        if self._url:
            address = Address(self._url, os.environ.get("COSPACE_API_KEY"))
        else:
            address = keep(local_service(self._checkout))
        url, key = address.url, address.api_key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        http = httpx.Client(base_url=url, headers=headers, timeout=None, trust_env=False)
        return _Connection(address, keep(Client(url, key)), keep(http))

    def _used(self) -> _Connection:
        self.uses += 1
        return self._connection

    @property
    def address(self) -> Address:
        return self._used().address

    @property
    def client(self) -> Client:
        return self._used().client

    @property
    def http(self) -> httpx.Client:
        """For timing a route without the client."""
        return self._used().http

    @property
    def environment(self) -> dict[str, str]:
        """For a child process, such as the command line."""
        self.uses += 1
        return environment(self._checkout)

    def discard(self, result: Result) -> None:
        """Free a job and its inputs, so that nothing later is answered from the cache."""
        result.delete()
        for view in result.record["views"]:
            if view["dataset"]:
                self.client.delete_dataset(view["dataset"])

    def scaled(self, seconds: float) -> float:
        """A time on the reference core, as it would be on this machine."""
        return seconds * REFERENCE_GFLOPS / self.gflops

    def stated(self, name: str, seconds: float) -> Peer:
        """The time of a peer that cannot be installed, scaled like the targets."""
        return Peer(name, self.scaled(seconds), stated=True)

    def peer(self, script: str, repeats: int = 1, **inputs: ArrayLike) -> PeerRun | None:
        """Run `peers/SCRIPT.py`, unless peers are switched off."""
        return run_peer(script, inputs, repeats) if self._peers else None

    def share_of_peak(self, name: str, flops: float, seconds: float) -> Figure:
        """For work whose arithmetic is known: how near it runs to a bare matrix product."""
        share = 100 * flops / seconds / (self.gflops * 1e9)
        return Figure(f"{name}: share of one core's matrix-product rate", share, "%")

    def job_figures(
        self,
        name: str,
        run: Timed[Result],
        cpu_target: float | None = None,
        peer: Peer | None = None,
        memory_target: float | None = None,
    ) -> Iterator[Figure]:
        """A job's CPU time, wall time and memory. Targets are in reference seconds and GB."""
        usage = run.value.usage
        cpu_limit = wall_limit = None
        if cpu_target is not None:
            cpu_limit = self.scaled(cpu_target)
            wall_limit = cpu_limit / (_TWO_CORES if cpu_target > 1 else 1)
        stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in usage.stages.items())
        yield Figure(f"{name}: CPU", usage.cpu_seconds, "s", None, cpu_limit, peer)
        yield Figure(f"{name}: wall", usage.wall_seconds, "s", None, wall_limit, note=stages)
        yield Figure(f"{name}: request to result", run.seconds, "s")
        yield Figure(f"{name}: peak memory", usage.peak_bytes / 1e9, "GB", at_most=memory_target)


@dataclass(frozen=True)
class Task:
    """`run(bench, seed)` yields figures. Of those that share a name, the worst is reported.

    A `long` task runs only when it is named.
    """

    name: str
    run: Callable[[Bench, int], Iterable[Figure]]
    long: bool = False
