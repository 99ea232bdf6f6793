"""Carries labels from some views to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cospace_core.data.join import join_views
from cospace_core.data.table import Id
from cospace_core.errors import InputError
from cospace_core.model.fitted import Model
from cospace_core.model.queries.classifiers import (
    Classifier,
    Votes,
    choose_classifier,
    error_rate,
    tolerable,
)
from cospace_core.model.queries.memo import remember
from cospace_core.model.queries.options import ClassifyOptions
from cospace_core.model.queries.smoothing import Smoother, fit_smoother
from cospace_core.model.queries.transform import embed_rows, find_view, fitted_rows
from cospace_core.model.support import Support
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.numerics.index import Index

_PAPER_VOTERS = 5
_TAUGHT_ROWS = 20_000
_TESTED_ROWS = 1000
_SMOOTHED_ROWS = 5000


@dataclass(frozen=True)
class Classification:
    """`probabilities` has a column for each of `classes`. Where `support` is below 0.5, no view
    of `train_on` has anything like the row, and its label is a guess."""

    labels: list[Id]
    classes: list[Id]
    probabilities: Array
    method: str
    support: Array


@dataclass(frozen=True)
class Examples:
    """Labelled rows of the common space. `own` is each fitted row's example there, or -1."""

    rows: Array
    codes: Array
    classes: list[Id]
    own: Array


@dataclass(frozen=True)
class _Chosen:
    classifier: Classifier
    smoother: Smoother | None
    confidence: float

    def probabilities(self, rows: Array) -> Array:
        scores = self.classifier.scores(rows)
        scores = self.smoother.apply(rows, scores) if self.smoother else scores
        return _softmax(self.confidence * scores)


def classify(model: Model, options: ClassifyOptions, data: Matrix | None = None) -> Classification:
    """Label the rows of `data`, or without it the view's fitted rows."""
    rows = embed_rows(model, options.view, data)
    examples = labelled_examples(model, options.view, options.train_on)
    if options.leave_one_out and data is not None:
        raise InputError("bad_query", "leave_one_out is for the fitted rows. Leave data out.")
    if options.votes or len(examples.rows) == 1:
        k = options.k or _PAPER_VOTERS
        votes = Votes(examples.rows, examples.codes, len(examples.classes), k)
        leaves_out = options.leave_one_out and len(examples.rows) > 1
        probabilities = votes.scores(rows, examples.own if leaves_out else None)
        method = votes.method
    else:
        key = ("classifier", options.view, frozenset(options.train_on))
        chosen = remember(
            model, key, lambda: _choose(examples, model.views[options.view].embedding)
        )
        probabilities, method = chosen.probabilities(rows), chosen.classifier.method
    labels = [examples.classes[code] for code in probabilities.argmax(axis=1)]
    return Classification(
        labels, examples.classes, probabilities, method, _support(model, options, rows)
    )


def _support(model: Model, options: ClassifyOptions, rows: Array) -> Array:
    def in_view(name: str) -> Array:
        fitted = model.views[name].embedding
        own, reach = model.views[options.view].embedding, model.views[name].reach.get(options.view)
        key = ("support", options.view, name)
        index, support = remember(model, key, lambda: (Index(fitted), Support(own, fitted, reach)))
        return support.of(rows, np.sqrt(-index.nearest(rows, 1).scores[:, 0]))

    return np.asarray(np.max([in_view(name) for name in set(options.train_on)], axis=0))


def classify_cost(model: Model, options: ClassifyOptions, rows: int) -> tuple[int, int]:
    """About how many pairs of rows `classify` compares, and how many scores it holds."""
    examples = labelled_examples(model, options.view, options.train_on)
    if options.votes:
        return rows * len(examples.rows), rows * max(len(examples.classes), options.k or 0)
    fitted = min(len(model.views[options.view].embedding), _SMOOTHED_ROWS)
    held = max(rows, fitted, min(len(examples.rows), _TESTED_ROWS))
    return rows * min(len(examples.rows), _TAUGHT_ROWS), held * len(examples.classes)


def labelled_examples(model: Model, view: str, train_on: Sequence[str]) -> Examples:
    """The mean of each labelled object's `train_on` views. The first label given counts."""
    find_view(model, view, "view")
    names = tuple(dict.fromkeys(train_on))
    return remember(model, ("examples", view, names), lambda: _gather(model, view, names))


def _gather(model: Model, view: str, train_on: Sequence[str]) -> Examples:
    views = [find_view(model, name, "train_on") for name in train_on]
    for name in model.views:
        fitted_rows(model, name)
    objects = objects_of_views(model)
    count = max(int(found.max()) for found in objects.values()) + 1
    given = {label for fitted in views for label in fitted.labels or () if label is not None}
    if not given:
        labelled = [name for name, fitted in model.views.items() if fitted.labels is not None]
        raise InputError(
            "no_labels",
            f"No view of train_on has labels. Views with labels: {', '.join(labelled) or 'none'}. "
            "Labels come with a view when its job is submitted.",
        )
    classes = sorted(given, key=lambda label: (isinstance(label, str), label))
    code_of: dict[Id | None, int] = {None: -1} | {label: i for i, label in enumerate(classes)}
    codes, seen = np.full(count, -1), np.zeros(count, np.float32)
    sums = np.zeros((count, views[0].embedding.shape[1]), views[0].embedding.dtype)
    for name, fitted in zip(train_on, views, strict=True):
        found = objects[name]
        sums[found] += fitted.embedding
        seen[found] += 1
        if fitted.labels is not None:
            own = [code_of[label] for label in fitted.labels]
            codes[found] = np.where(codes[found] < 0, own, codes[found])
    known = codes >= 0
    place = np.where(known, np.cumsum(known) - 1, -1)
    return Examples(sums[known] / seen[known, None], codes[known], classes, place[objects[view]])


def objects_of_views(model: Model) -> dict[str, Array]:
    """The object in each fitted row. The rows of an alignment are all different objects."""
    sizes = [len(view.embedding) for view in model.views.values()]
    if model.kind == "alignment":
        parts = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
        return dict(zip(model.views, parts, strict=True))
    join = join_views([view.ids for view in model.views.values()], sizes)
    return {name: join.objects_of(index) for index, name in enumerate(model.views)}


def _choose(examples: Examples, fitted: Array) -> _Chosen:
    taught = _rare_classes_first(examples.codes)[:_TAUGHT_ROWS]
    rows, codes = examples.rows[taught], examples.codes[taught]
    tested = _sample(len(rows), _TESTED_ROWS)
    classifier, scores = choose_classifier(rows, codes, len(examples.classes), tested)
    rows, codes = rows[tested], codes[tested]
    # The labelled rows show whether neighbours share classes at all.
    smoothed = fit_smoother(rows, scores).settled
    if error_rate(smoothed, codes) > tolerable(error_rate(scores, codes), rows.shape[1]):
        return _Chosen(classifier, None, _calibrate(scores, codes))
    among = fitted[_sample(len(fitted), _SMOOTHED_ROWS)]
    smoother = fit_smoother(among, classifier.scores(among))
    return _Chosen(classifier, smoother, _calibrate(smoothed, codes))


def _rare_classes_first(codes: Array) -> Array:
    """A shuffle that begins with a few rows of every class, so that no sample misses one."""
    shuffled = np.random.default_rng(0).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    place = np.empty(len(codes), np.int64)
    place[by_class] = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
    return shuffled[np.argsort(place[shuffled] >= 5, kind="stable")]


def _sample(count: int, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _calibrate(scores: Array, codes: Array) -> float:
    """The factor on the scores under which left-out labels are likeliest."""
    doubt = 1 / (len(codes) + 2)

    def likelihood(factor: float) -> float:
        logs = np.log(_softmax(factor * scores) + 1e-300)
        return float(
            ((1 - doubt) * logs[np.arange(len(codes)), codes] + doubt * logs.mean(1)).sum()
        )

    return float(max(np.geomspace(1, 100, 16), key=likelihood))


def _softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
