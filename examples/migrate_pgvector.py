"""Move a pgvector table to a new embedding model, and re-embed only a sample of it.

    pip install 'psycopg[binary]' pgvector sentence-transformers
    python examples/migrate_pgvector.py postgresql:///shop documents intfloat/e5-small-v2 --check

The table has the columns `id`, `text` and `embedding`. It gains `new_embedding`, and `native`,
which is true where the new model itself wrote the vector. Each batch is committed and the map is
saved, so after an interruption the same command carries on.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from pgvector.psycopg import register_vector
from psycopg.sql import SQL, Identifier

import cospace

Embed = Callable[[list[str]], NDArray[Any]]

BATCH = 500
# The same rows come first on every run, and they are a fair sample.
SHUFFLED = "ORDER BY md5(id::text)"


class Store:
    def __init__(self, address: str, table: str) -> None:
        self.connection, self.table = psycopg.connect(address, autocommit=True), Identifier(table)
        register_vector(self.connection)

    def run(self, statement: str, *values: object) -> list[Any]:
        """`{}` stands for the table."""
        cursor = self.connection.execute(SQL(statement).format(self.table), values, binary=True)
        return cursor.fetchall() if cursor.description else []

    def write(self, ids: list[Any], vectors: NDArray[Any], native: bool) -> None:
        statement = SQL("UPDATE {} SET new_embedding = %s, native = %s WHERE id = %s")
        rows = [(vector, native, id) for id, vector in zip(ids, vectors, strict=True)]
        with self.connection.transaction(), self.connection.cursor() as cursor:
            cursor.executemany(statement.format(self.table), rows)

    def search(self, query: NDArray[Any], among: list[Any]) -> list[Any]:
        nearest = "SELECT id FROM {} WHERE id = ANY(%s) ORDER BY new_embedding <=> %s LIMIT 10"
        return [id for (id,) in self.run(nearest, among, query)]


def column(rows: list[Any], place: int) -> list[Any]:
    return [row[place] for row in rows]


def vectors(rows: list[Any], place: int) -> NDArray[Any]:
    return np.stack([v if isinstance(v, np.ndarray) else v.to_numpy() for v in column(rows, place)])


def embed_sample(store: Store, embed: Embed, size: int) -> None:
    width = embed(["width"]).shape[1]
    store.run(f"ALTER TABLE {{}} ADD COLUMN IF NOT EXISTS new_embedding vector({width})")
    store.run("ALTER TABLE {} ADD COLUMN IF NOT EXISTS native boolean")
    sample = store.run(f"SELECT id, text, native FROM {{}} {SHUFFLED} LIMIT %s", size)
    missing = [row for row in sample if not row[2]]
    for start in range(0, len(missing), BATCH):
        batch = missing[start : start + BATCH]
        store.write(column(batch, 0), embed(column(batch, 1)), native=True)


def fit(store: Store, folder: Path) -> dict[str, Any]:
    """Save the map and its report, unless an earlier run has: vectors of two maps do not mix."""
    if not (saved := folder / "report.json").exists():
        pairs = store.run(f"SELECT embedding, new_embedding FROM {{}} WHERE native {SHUFFLED}")
        anchors = [(row, row) for row in range(len(pairs))]
        old, new = vectors(pairs, 0), vectors(pairs, 1)
        result = cospace.align(old, new, anchors=anchors, map="flexible")
        if result.verdict != "reliable" or not result.report["migration"]:
            raise SystemExit(" ".join(["No map to rely on.", *result.reasons, *result.advice]))
        folder.mkdir(exist_ok=True)
        result.model.save(folder / "model.npz", rows=False)
        (folder / "report.part").write_text(json.dumps(result.report["migration"]))
        (folder / "report.part").replace(saved)
    return dict(json.loads(saved.read_text()))


def map_rows(store: Store, folder: Path) -> int:
    """Fill in every row that has no new vector yet, and count them."""
    model, count = cospace.load(folder / "model.npz"), 0
    waiting = "SELECT id, embedding FROM {} WHERE native IS NULL AND embedding IS NOT NULL"
    batch = store.run(f"{waiting} ORDER BY id LIMIT %s", BATCH)
    while batch:
        mapped = model.transform("source", vectors(batch, 1), to="target")
        store.write(column(batch, 0), mapped, native=False)
        count += len(batch)
        batch = store.run(f"{waiting} AND id > %s ORDER BY id LIMIT %s", batch[-1][0], BATCH)
    return count


def check(store: Store, embed: Embed, corpus_size: int, queries: int = 300) -> float:
    """Recall at 10 among mapped rows, against what re-embedding them would find."""
    statement = f"SELECT id, text FROM {{}} WHERE NOT native {SHUFFLED} LIMIT %s"
    rows = store.run(statement, queries + corpus_size)
    true, ids = embed(column(rows, 1)), column(rows[queries:], 0)
    true = true / np.linalg.norm(true, axis=1, keepdims=True)
    best = np.argsort(-true[:queries] @ true[queries:].T)[:, :10]
    shared = [
        len({ids[row] for row in wanted} & set(store.search(query, ids)))
        for query, wanted in zip(true, best, strict=False)
    ]
    return float(np.mean(shared) / 10)


def main() -> None:
    parser = argparse.ArgumentParser(description="Move a pgvector table to a new model.")
    parser.add_argument("address", help="of the database, such as postgresql:///shop")
    parser.add_argument("table")
    parser.add_argument("model", help="the new model's name, for sentence-transformers")
    parser.add_argument("--sample", type=int, default=5000, help="rows to re-embed")
    parser.add_argument("--check", action="store_true", help="re-embed more, to test the promise")
    arguments = parser.parse_args()
    from sentence_transformers import SentenceTransformer  # Slow to import.

    embed = SentenceTransformer(arguments.model).encode
    store, folder = Store(arguments.address, arguments.table), Path(f"{arguments.table}-migration")
    embed_sample(store, embed, arguments.sample)
    report = fit(store, folder)
    print(*report["advice"], sep="\n")
    print(f"Mapped {map_rows(store, folder):,} rows.")
    if arguments.check:
        promised, got = report["mapped_index"], check(store, embed, report["corpus_size"])
        print(f"Promised {promised['recall']:.1%} +- {promised['error']:.1%}, and got {got:.1%}.")


if __name__ == "__main__":
    main()
