"""Scores a model against known pairs or labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field

from cospace_core.data.join import join_views
from cospace_core.data.table import Id, Label, Table, check_lengths, find_rows
from cospace_core.errors import InputError
from cospace_core.model.fitted import FittedView, Model
from cospace_core.model.maps import apply_steps
from cospace_core.model.queries.classify import classify
from cospace_core.model.queries.match import matcher_for
from cospace_core.model.queries.options import ClassifyOptions, EvaluateOptions
from cospace_core.model.queries.transform import embed_rows, find_view
from cospace_core.numerics.arrays import Array, Matrix, dense
from cospace_core.numerics.metrics import foscttm, neighbor_recall, precision_at
from cospace_core.schema import Report

# FOSCTTM and recall are means, which this many pairs settle to a fraction of a point.
_MEASURED_PAIRS = 5000
# A copy of the target in its own coordinates may have this many values.
_MOST_RESTORED = 1 << 26


class Evaluation(Report):
    """A score is null where the request gave nothing to measure it by."""

    pairs: int = 0
    skipped: int = Field(0, description="Pairs that name a row which is not there.")
    precision_at: dict[int, float] | None = Field(
        None, description="For each k, the share of queries with a partner in `match`'s first k."
    )
    foscttm: float | None = Field(None, description="Share of rows closer than the partner.")
    neighbor_recall_at_10: float | None = Field(
        None, description="Of the partner's ten nearest rows in `to`'s coordinates, those found."
    )
    accuracy: float | None = Field(None, description="Of `classify`, trained on view `to`.")


def evaluate(
    model: Model,
    options: EvaluateOptions,
    data: Table | None = None,
    corpus: Table | None = None,
    pairs: Sequence[tuple[Id, Id]] | None = None,
    labels: Sequence[Label] | None = None,
) -> Evaluation:
    """`data` and `corpus` default to the fitted rows, `labels` to the queries' own, and `pairs`
    to rows of the same id, or else of the same position where that is known to pair them."""
    queries = _side(model, options.view, data, "view", "data")
    targets = _side(model, options.to, corpus, "to", "corpus")
    if pairs is None:
        positional = (data is None) == (corpus is None) and (
            data is not None or model.kind == "embedding"
        )
        found = _evident_pairs(queries, targets, positional)
    else:
        found = _named_pairs(pairs, queries, targets)
    accuracy = _accuracy(model, options, data, queries.labels, labels)
    if not len(found):
        if accuracy is None:
            raise InputError(
                "nothing_to_evaluate",
                "Nothing says which rows belong together. Give pairs, or labels, or data and "
                "corpus with the same ids or the same objects in the same order.",
            )
        return Evaluation(accuracy=accuracy)
    first, second = np.asarray(queries.values), np.asarray(targets.values)
    asked, positions = np.unique(found[:, 0], return_inverse=True)
    matcher = matcher_for(model, options.view, options.to, None if corpus is None else second)
    best = matcher.search(first[asked], max(options.k)).indices
    some = found[np.random.default_rng(0).permutation(len(found))[:_MEASURED_PAIRS]]
    given = None if corpus is None else corpus.values
    return Evaluation(
        pairs=len(found),
        skipped=0 if pairs is None else len(pairs) - len(found),
        precision_at=precision_at(best, np.column_stack([positions, found[:, 1]]), options.k),
        foscttm=foscttm(first, second, some),
        neighbor_recall_at_10=own_space_recall(
            model.views[options.to], first[some[:, 0]], some[:, 1], given
        ),
        accuracy=accuracy,
    )


def own_space_recall(
    target: FittedView, queries: Array, partners: Array, corpus: Matrix | None = None
) -> float:
    """Of the ten rows nearest to each partner in the target's own coordinates, the share found.

    `queries` are in the common space. `corpus` holds rows of the target as they were given. Without
    it, the fitted rows are restored from the common space, which flatters a narrow one. So does a
    target that has no coordinates, or too many to hold densely: the common space stands in.
    """
    columns = len(target.map.mean)
    rows = len(target.embedding) if corpus is None else corpus.shape[0]
    as_given = isinstance(corpus, np.ndarray)
    if target.inverse is None or (not as_given and rows * columns > _MOST_RESTORED):
        common = target.embedding if corpus is None else target.map.apply(corpus)
        return neighbor_recall(queries, common, partners)
    as_compared = target.map.input_steps
    way_back = (*target.way_back, *as_compared)
    if corpus is None:
        linear = replace(target, inverse_residual=None).way_back
        own = apply_steps((*linear, *as_compared), target.embedding, columns)
    else:
        own = apply_steps(as_compared, dense(corpus), columns)
    return neighbor_recall(apply_steps(way_back, queries, columns), own, partners)


def _side(model: Model, view: str, given: Table | None, view_field: str, field: str) -> Table:
    """The rows in the common space, with their ids and labels."""
    fitted = find_view(model, view, view_field)
    rows = embed_rows(model, view, None if given is None else given.values, field)
    return Table(rows, (given or fitted).ids, (given or fitted).labels)


def _evident_pairs(queries: Table, targets: Table, positional: bool) -> Array:
    named = queries.ids is not None and targets.ids is not None
    if not named and not (positional and queries.rows == targets.rows):
        return np.empty((0, 2), np.int64)
    rows = join_views([queries.ids, targets.ids], [queries.rows, targets.rows]).rows
    return np.asarray(rows[:, (rows >= 0).all(axis=0)].T)


def _named_pairs(pairs: Sequence[tuple[Id, Id]], queries: Table, targets: Table) -> Array:
    sides = enumerate((queries, targets))
    rows = np.column_stack([find_rows([p[i] for p in pairs], s.ids, s.rows) for i, s in sides])
    found = rows[(rows >= 0).all(axis=1)]
    if not len(found):
        raise InputError(
            "bad_pairs",
            f"None of the {len(pairs)} pairs names a row of view and then a row of to, by id or "
            f"by row number; they have {queries.rows} and {targets.rows} rows.",
        )
    return np.asarray(found)


def _accuracy(
    model: Model,
    options: EvaluateOptions,
    data: Table | None,
    own: Sequence[Label] | None,
    given: Sequence[Label] | None,
) -> float | None:
    truth = own if given is None else given
    if truth is None or (given is None and model.views[options.to].labels is None):
        return None
    rows = len(model.views[options.view].embedding) if data is None else data.rows
    check_lengths(rows, "data" if data else f"View {options.view!r}", labels=truth)
    asked = ClassifyOptions(view=options.view, train_on=[options.to])
    guesses = classify(model, asked, data.values if data else None).labels
    right = [str(a) == str(b) for a, b in zip(guesses, truth, strict=True) if b is not None]
    return float(np.mean(right)) if right else None
