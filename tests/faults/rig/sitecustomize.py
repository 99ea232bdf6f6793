"""On PYTHONPATH, this makes a pool obey the order in a job's first label before it solves."""

import os
import signal
import sys
import time
from pathlib import Path


def obey(order, folder):
    """The folder gains a file named after each process that has started on the job."""
    Path(folder, str(os.getpid())).touch()
    if order == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if order == "raise":
        raise ZeroDivisionError("a fault in the solver")
    hoard = []
    while not Path(folder, "go").exists():
        if order == "hoard" and len(hoard) < 100:
            hoard.append(b"x" * 10_000_000)
        time.sleep(0.01)


if "worker" in sys.orig_argv:
    from cospace_worker import tasks
    from cospace_worker.transforms import task
    from cospace_worker.transforms.shards import map_npy

    run_solver = tasks.run_solver

    def rigged(spec, tables, progress):
        if labels := next(iter(tables.values())).labels:
            progress("rigged", 0.5)
            obey(*labels[0].split(":", 1))
        return run_solver(spec, tables, progress)

    def rigged_npy(route, source, destination, progress):
        """A shard obeys `.orders/ITS_NAME/order`, if there is one."""
        folder = Path(f"{source.name}").with_name(".orders") / Path(f"{source.name}").name
        if folder.exists():
            obey((folder / "order").read_text(), folder)
        return map_npy(route, source, destination, progress)

    task.map_npy = rigged_npy
    tasks.run_solver = rigged
    tasks.alignment.warm_up = lambda: None
