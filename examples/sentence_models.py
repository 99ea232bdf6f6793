"""Move a search index between two embedding models, and measure how much quality it keeps.

    python examples/sentence_models.py old.npy new.npy check-old.npy check-new.npy

The first two files need no text in common. The check files hold the same texts, row for row, by
each model. They take no part in the fit; a few thousand rows are enough.
"""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cospace

K = 10


def search(queries: NDArray[Any], index: NDArray[Any]) -> NDArray[Any]:
    """Each query's K best rows by cosine."""
    scores = queries @ (index / np.linalg.norm(index, axis=1, keepdims=True)).T
    return np.argpartition(-scores, K)[:, :K]


def recall(found: NDArray[Any], wanted: NDArray[Any]) -> float:
    return float((found[:, :, None] == wanted[:, None, :]).any(axis=1).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description="Map one embedding model onto another.")
    parser.add_argument("old", help="vectors of your index, by the old model")
    parser.add_argument("new", help="vectors of texts of the same kind, by the new model")
    parser.add_argument("check_old", help=".npy: some texts by the old model")
    parser.add_argument("check_new", help=".npy: the same texts by the new model")
    parser.add_argument("--save", metavar="FILE", help="write the model to this .npz file")
    arguments = parser.parse_args()
    old, new = np.load(arguments.check_old), np.load(arguments.check_new)
    if len(old) != len(new) or len(old) < 10 * K:
        parser.error(f"the check files need equally many rows, and at least {10 * K}")

    result = cospace.align(arguments.old, arguments.new)
    print(f"Verdict: {result.verdict}.", *result.reasons, *result.advice)

    queries = min(len(old) // 10, 1000)
    (old_queries, old_index), (new_queries, new_index) = (
        np.split(x, [queries]) for x in (old, new)
    )
    by_old, by_new = search(old_queries, old_index), search(new_queries, new_index)
    moved_index = result.model.transform("source", old_index, to="target")
    moved_queries = result.model.transform("target", new_queries, to="source")
    recalls = {
        "the old index mapped, against a new index": recall(
            search(new_queries, moved_index), by_new
        ),
        "new queries mapped, against old queries": recall(search(moved_queries, old_index), by_old),
        "the two models against each other": recall(by_old, by_new),
    }
    print(f"recall@{K} of {queries} queries among {len(old_index)} rows:")
    for name, value in recalls.items():
        print(f"  {value:6.1%}  {name}")
    if arguments.save:
        result.model.save(arguments.save)


if __name__ == "__main__":
    main()
