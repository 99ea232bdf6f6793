"""Jobs that do as a test tells them, in pools that load `rig/sitecustomize.py`."""

import itertools
import os
import tempfile
from pathlib import Path

import numpy as np
import psutil

from tests.harness import WAIT, download, wait_until

# The rig loads numpy early, so these pools must also survive forking with BLAS threads about.
_PATH = filter(None, [str(Path(__file__).parent / "rig"), os.environ.get("PYTHONPATH")])
RIG = {"PYTHONPATH": os.pathsep.join(_PATH), "OPENBLAS_NUM_THREADS": "4"}
_seeds = itertools.count()


def plain_request(rows=30):
    rng = np.random.default_rng(next(_seeds))
    values = rng.normal(size=(rows, 3))
    views = {"a": values, "b": values @ rng.normal(size=(3, 3))}
    return {"views": [{"name": name, "data": it.tolist()} for name, it in views.items()]}


class RiggedJob:
    """Waits in the solver until `release`. More than 2,000 rows put it in the long lane."""

    def __init__(self, service, order="wait", rows=2001):
        self._service, self._rows = service, rows
        self._folder = Path(tempfile.mkdtemp(dir=service.data_dir.parent))
        self.request = plain_request(rows)
        self.request["views"][0]["labels"] = [f"{order}:{self._folder}", *[None] * (rows - 1)]
        self.url = service.api.post("/v1/embeddings", json=self.request).headers["location"]

    def state(self):
        return self._service.api.get(self.url).json()

    def ending(self):
        return self._service.api.get(self.url, headers=WAIT).json()

    def starts(self):
        files = sorted(self._folder.glob("[0-9]*"), key=lambda file: file.stat().st_mtime_ns)
        return [int(file.name) for file in files]

    def process(self, start=1):
        """The process of the job's first start, or of a later one, once there is one."""
        wait_until(lambda: len(self.starts()) >= start)
        return psutil.Process(self.starts()[start - 1])

    def release(self):
        (self._folder / "go").touch()

    def succeeds(self):
        """Let it finish, and see that its result is whole."""
        self.release()
        job = self.ending()
        assert job["status"] == "succeeded", job
        for array in job["result"]["arrays"].values():
            assert list(download(self._service.api, array["url"]).shape) == array["shape"]
        assert job["result"]["arrays"]["a.embedding"]["shape"][0] == self._rows
        return job


class RiggedTransform(RiggedJob):
    """Five shards, of which the third waits until `release`."""

    def __init__(self, service, order="wait"):
        self._service = service
        store = Path(tempfile.mkdtemp(dir=service.data_dir.parent))
        self._folder, self.output = store / "in/.orders/2.npy", store / "out"
        self._folder.mkdir(parents=True)
        (self._folder / "order").write_text(order)
        for number in range(5):
            np.save(store / f"in/{number}.npy", np.ones((4, 3)))
        model = service.api.post("/v1/embeddings", json=plain_request(), headers=WAIT).json()["id"]
        self.request = {
            "model": model,
            "view": "a",
            "input": f"{store}/in",
            "output": f"{store}/out",
        }
        self.url = service.api.post("/v1/transforms", json=self.request).headers["location"]

    def written(self):
        """Each file in the output, with when it was written."""
        return {path.name: path.stat().st_mtime_ns for path in sorted(self.output.iterdir())}
