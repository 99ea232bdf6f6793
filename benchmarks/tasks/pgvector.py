"""`examples/migrate_pgvector.py` on a PostgreSQL of its own, with an interruption.

It needs `initdb` and `pg_ctl` with pgvector on PATH, and the packages psycopg and pgvector. Stored
vectors stand in for the new model.
"""

import os
import runpy
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.bench import Bench, Task, timed
from benchmarks.figure import Figure
from cospace_core.numerics.arrays import Array

_EXAMPLE = Path(__file__).parents[2] / "examples" / "migrate_pgvector.py"
_ROWS, _SAMPLE = 10_000, 3000


@contextmanager
def database(texts: list[str], vectors: Array) -> Iterator[str]:
    """The address of a server that listens on a socket file alone, and has a table `documents`."""
    import psycopg

    # PostgreSQL refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        run(["initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"])
        run(["pg_ctl", "-D", "data", "-o", f"-h '' -k {folder}", "-l", "log", "start"])
        try:
            with psycopg.connect(address := f"host={folder} user=postgres") as connection:
                connection.execute("CREATE EXTENSION vector")
                columns = f"id serial PRIMARY KEY, text text, embedding vector({vectors.shape[1]})"
                connection.execute(f"CREATE TABLE documents ({columns})")
                with connection.cursor().copy(
                    "COPY documents (text, embedding) FROM STDIN"
                ) as copy:
                    for text, vector in zip(texts, vectors, strict=True):
                        copy.write_row((text, str(vector.tolist())))
            yield address
        finally:
            run(["pg_ctl", "-D", "data", "-m", "immediate", "stop"])


def pgvector(bench: Bench, seed: int) -> Iterator[Figure]:
    example = runpy.run_path(str(_EXAMPLE))
    old, new = (bench.data.vectors(f"sentences/{name}")[:_ROWS] for name in ("minilm", "mpnet"))

    def embed(texts: list[str]) -> Array:
        return np.asarray(new[[int(text) if text.isdigit() else 0 for text in texts]])

    texts = list(map(str, range(_ROWS)))
    with database(texts, old) as address, tempfile.TemporaryDirectory() as name:
        store, folder = example["Store"](address, "documents"), Path(name)
        example["embed_sample"](store, embed, _SAMPLE)
        report, write = example["fit"](store, folder), store.write

        def write_and_stop(*batch: object, native: bool) -> None:
            write(*batch, native=native)
            raise KeyboardInterrupt

        with patch.object(store, "write", write_and_stop), suppress(KeyboardInterrupt):
            example["map_rows"](store, folder)
        rest = timed(partial(example["map_rows"], store, folder))
        redone = rest.value + example["BATCH"] - (_ROWS - _SAMPLE)
        got = 100 * example["check"](store, embed, report["corpus_size"])
    promised = 100 * report["mapped_index"]["recall"]
    yield Figure("pgvector: rows redone or missed after an interruption", abs(redone), at_most=0)
    yield Figure("pgvector: rows mapped a second", rest.value / rest.seconds)
    yield Figure("pgvector: recall", got, "%", promised - 3, note=f"promised {promised:.1f}%")


TASKS = [Task("pgvector", pgvector, long=True)]
