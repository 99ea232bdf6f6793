import argparse
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.soak.clients import SoakClient, Tally
from benchmarks.soak.deployments import Arrays, Split, Whole
from benchmarks.soak.polls import measure_polls
from tests.harness import metric

_PUBLISHED = re.compile('"job succeeded"|"shard mapped"')


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak")
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--split", action="store_true", help="two API processes and two pools")
    parser.add_argument("--arrays", choices=["folder", "s3"], help="s3 needs SeaweedFS's weed")
    parser.add_argument("--no-polls", action="store_true", help="do not time polls afterwards")
    parser.add_argument("--kill-every", type=float, default=3, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cospace-soak-")))
        arrays, shards = Arrays(options.arrays, folder, stack), folder / "shards"
        settings = arrays.settings | {"transform_roots": shards}
        deployment = (Split if options.split else Whole)(folder, stack, **settings)
        deployment.apis[0].wait_until_ready()
        broken = soak(deployment, arrays, shards, options) if options.jobs else {}
        if not options.no_polls:
            measure_polls(deployment.apis[0].wait_until_ready(), folder)
    sys.exit(f"Broken promises: {broken}" if broken else 0)


def soak(deployment, arrays, shards, options):
    urls, started = [api.url for api in deployment.apis], time.monotonic()
    with ThreadPoolExecutor(options.clients) as threads:
        shares = [range(n, options.jobs, options.clients) for n in range(options.clients)]
        running = [
            threads.submit(SoakClient(urls, shards, [options.seed, n]).run, share)
            for n, share in enumerate(shares)
        ]
        kills, memory = _harass(deployment, running, options)
    clients = [future.result() for future in running]
    tally = Tally(sum((client.tally for client in clients), Counter()))
    print(f"{options.jobs} jobs in {time.monotonic() - started:.0f} s; killed: {dict(kills)}")
    tally.update(_aftermath(deployment, arrays, shards))
    print(f"outcomes: {dict(+tally)}")
    for kind in clients[0].seconds:
        seconds = [value for client in clients for value in client.seconds[kind]] or [0]
        print(f"  {kind}: median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s")
    for name in memory[0] if len(memory) >= 4 else ():
        quarters = np.array_split([sample[name] / 1e6 for sample in memory], 4)
        print(f"MB of the {name}, by quarter: {[round(np.median(it)) for it in quarters]}")
    return {name: count for name, count in tally.broken.items() if count}


def _harass(deployment, running, options):
    rng, kills, memory = random.Random(options.seed), Counter(), []
    faults = deployment.faults()
    while wait(running, options.kill_every).not_done:
        memory.append({name: it.memory_info().rss for name, it in deployment.lasting().items()})
        name = rng.choice([*faults, "job", "job", "worker"])
        with suppress(psutil.NoSuchProcess):
            kills[name] += faults[name](rng)
    return kills, memory


def _aftermath(deployment, arrays, shards):
    """Every job has been deleted. A draft that a kill left behind needs a minute to expire."""
    lines = [line for it in deployment.programs for line in it.log.splitlines()]
    tickets = [json.loads(line)["ticket"] for line in lines if _PUBLISHED.search(line)]
    runs = {ticket.partition("-")[0] for ticket in tickets}
    api, deadline = deployment.apis[0].wait_until_ready().api, time.monotonic() + 90
    while True:
        left = {
            "BYTES LEFT": int(metric(api, "cospace_stored_bytes")),
            "FILES LEFT": len(arrays.files()) + len(list(shards.glob("*/out/.*"))),
        }
        if not any(left.values()) or time.monotonic() > deadline:
            return left | {"PUBLISHED TWICE": len(tickets) - len(runs)}
        time.sleep(1)


if __name__ == "__main__":
    main()
