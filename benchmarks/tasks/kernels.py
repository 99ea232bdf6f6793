"""The core's inner loops alone, on one core."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from subprocess import CalledProcessError

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks.bench import Bench, Task
from benchmarks.figure import Figure, Peer
from benchmarks.peers import PeerRun
from benchmarks.problems.synthetic import World
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.index import mutual_nearest
from cospace_core.numerics.neighbors import nearest
from cospace_core.numerics.tiles import top_products
from cospace_core.transport.dense import sinkhorn
from cospace_core.transport.problem import Marginals
from cospace_core.transport.rough import RoughSinkhorn

_TOLERANCE = 1e-3
# Each peer's script and name, how many times faster we aim to be, and its modes, fastest first.
_PEERS = (
    ("sinkhorn_pot", "POT", 5, ("float32", "float64")),
    ("sinkhorn_ott", "OTT-JAX", 2, ("kernel", "log")),
)


def _cpu_seconds(work: Callable[[], object]) -> float:
    """The best of four runs, the first of which may compile."""

    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    with threadpool_limits(1):
        return min(once() for _ in range(4))


def _marginal_error(plan: Array) -> float:
    sums = (plan.sum(axis=axis, dtype=np.float64) for axis in (0, 1))
    return float(sum(np.abs(total - 1 / len(total)).sum() for total in sums))


def transport(bench: Bench, seed: int) -> Iterator[Figure]:
    """A Gaussian against a cube. Each peer runs in its fastest mode that meets the marginals."""
    rng = np.random.default_rng(seed)
    for rows, (columns, share) in product(
        (1000, 4000), ((3, 0.01), (3, 0.03), (64, 0.01), (64, 0.03))
    ):
        x, y = rng.normal(size=(rows, columns)), rng.uniform(-1.7, 1.7, (rows, columns))
        even, epsilon = np.full(rows, 1 / rows), share * cdist(x, y, "sqeuclidean").mean()
        solve = partial(sinkhorn, x, y, Marginals(even, even), epsilon, tol=_TOLERANCE)
        name, seconds = f"Sinkhorn, {rows:,} x {columns}, epsilon {share}", _cpu_seconds(solve)
        yield Figure(f"{name}: L1 error", _marginal_error(solve().mass), at_most=_TOLERANCE)
        for script, peer, factor, modes in _PEERS:
            run = partial(bench.peer, script, 3, x=x, y=y, epsilon=epsilon, tol=_TOLERANCE)
            ours = Figure(f"{name}, beside {peer}", 1e3 * seconds, "ms")
            yield beside_fastest_mode(ours, run, modes, factor)


def beside_fastest_mode(
    ours: Figure, run: Callable[..., PeerRun | None], modes: Sequence[str], factor: float
) -> Figure:
    """Our time, against the peer's first mode that meets the marginals, or with why none does."""
    faults = []
    for mode in modes:
        try:
            theirs = run(mode=mode)
        except CalledProcessError:
            faults.append(f"{mode} crashes")
            continue
        if theirs is None:
            return replace(ours, note="peers are switched off")
        error = _marginal_error(theirs.outputs["plan"])
        if error <= 2 * _TOLERANCE:
            peer = Peer(mode, 1e3 * theirs.cpu_seconds)
            return replace(ours, at_most=peer.value / factor, peer=peer)
        faults.append(f"{mode} has an L1 error of {error:.2g}")
    return replace(ours, note=f"the peer fails in every mode: {', '.join(faults)}")


def stages(bench: Bench, seed: int) -> Iterator[Figure]:
    """The loop that each stage of a large alignment spends most of its time in."""
    rng = np.random.default_rng(seed)
    x, y = rng.standard_normal((2, 8000, 384), np.float32) / 20
    even = np.full(2000, 1 / 2000)
    rough, batch = RoughSinkhorn(1, Marginals(even, even)), (x[None, :2000, :64], y[:2000, :64])
    loops: dict[str, tuple[float, Callable[[], object]]] = {
        "search (one round, 64 axes)": (
            4 * 2000**2 * 64,
            lambda: rough.plans(*batch, 0.1, 4) @ batch[1],
        ),
        "grow (20 partners, 128 axes)": (
            2 * 8000**2 * 128,
            lambda: top_products(x[:, :128], y[:, :128], 20),
        ),
        "couple (20 partners, 384 axes)": (2 * 8000**2 * 384, lambda: top_products(x, y, 20)),
    }
    for name, (flops, work) in loops.items():
        yield bench.share_of_peak(name, flops, _cpu_seconds(work))


def index(bench: Bench, seed: int) -> Iterator[Figure]:
    """How often the search between two whole sets finds what exact search does, on 2,000 rows."""
    rng = np.random.default_rng(seed)
    world = World((128,), rng)
    corpora = {
        "200,000 generated rows a side": world.view(0, world.objects(400_000)),
        "17,000 sentences a side": rng.permutation(bench.data.vectors("sentences/minilm")),
    }
    for name, rows in corpora.items():
        queries, corpus = np.split(rows - rows.mean(axis=0), 2)
        found = mutual_nearest(queries, corpus, 10)[0].indices[:2000]
        exact = nearest(queries[:2000], corpus, 10).indices
        shared = (found[:, :, None] == exact[:, None]).any(axis=1)
        yield Figure(f"index, {name}: the exact nearest row", 100 * shared[:, 0].mean(), "%")
        yield Figure(f"index, {name}: the exact nearest ten", 100 * shared.mean(), "%")


TASKS = [Task("sinkhorn", transport), Task("stages", stages), Task("index", index)]
