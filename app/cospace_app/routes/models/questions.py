"""`match`, `classify` and `evaluate`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr

from cospace_app.bodies import json_body, read_json
from cospace_app.context import Context, Service
from cospace_app.inputs import Data, load_table
from cospace_app.routes.models.answers import Names, check_embedded, check_limit, json_answer
from cospace_app.routes.models.asking import ask_model
from cospace_app.submission.inline import Labels
from cospace_core.data.table import Id, Table, read_pairs
from cospace_core.model.fitted import Model
from cospace_core.model.queries.classify import classify, classify_cost
from cospace_core.model.queries.evaluate import Evaluation, evaluate
from cospace_core.model.queries.match import match
from cospace_core.model.queries.options import ClassifyOptions, EvaluateOptions, MatchOptions
from cospace_core.model.queries.transform import find_view, in_fitted_order
from cospace_core.numerics.arrays import Matrix
from cospace_core.schema import Options

router = APIRouter()

_FEW_ROWS = 2
_SUPPORT = "For each query, from 0 to 1. Below 0.5, the other side has nothing like it."


def _example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


class _Queries(Options):
    data: Data | None = Field(None, description="Rows of `view`; its fitted rows if absent.")


class _Search(_Queries):
    corpus: Data | None = Field(None, description="Rows of `to`; its fitted rows if absent.")


class MatchRequest(_Search, MatchOptions):
    model_config = _example(view="source", to="target", k=3)


class ClassifyRequest(_Queries, ClassifyOptions):
    model_config = _example(view="target", train_on=["source"])


class EvaluateRequest(_Search, EvaluateOptions):
    model_config = _example(view="source", to="target", pairs=[[0, 7], [1, 6]])

    pairs: str | list[tuple[StrictStr | StrictInt, StrictStr | StrictInt]] | None = Field(
        None, description="Known pairs [view, to] by row number or id, or a dataset of them."
    )
    labels: Labels | None = Field(None, description="The queries' true labels.")


class Matches(BaseModel):
    indices: list[list[int]]
    ids: list[list[Id]] = Field(description="The row numbers, where the rows have no ids.")
    scores: list[list[float]] = Field(description="Best first: CSLS, or minus the distance.")
    support: list[float] = Field(description=_SUPPORT)


class Labelled(BaseModel):
    labels: list[Id]
    classes: list[Id]
    probabilities: list[list[float]] = Field(description="One column for each of `classes`.")
    method: str
    support: list[float] = Field(description=_SUPPORT)


@router.post(
    "/{model}/match", name="match", response_model=Matches, openapi_extra=json_body(MatchRequest)
)
async def match_rows(model: str, request: Request, context: Context) -> Response:
    """For each query, the nearest rows of another view."""
    body = await read_json(request, MatchRequest)
    # One or two rows against the fitted ones take milliseconds, and wait for no slot.
    few = isinstance(body.data, Table) and body.data.rows <= _FEW_ROWS and body.corpus is None
    return await ask_model(request, model, partial(_match, context, body=body), heavy=not few)


@router.post(
    "/{model}/classify",
    name="classify",
    response_model=Labelled,
    openapi_extra=json_body(ClassifyRequest),
)
async def classify_rows(model: str, request: Request, context: Context) -> Response:
    """Labels for one view, from the labels of others."""
    body = await read_json(request, ClassifyRequest)
    return await ask_model(request, model, partial(_classify, context, body=body), heavy=True)


@router.post(
    "/{model}/evaluate",
    name="evaluate",
    response_model=Evaluation,
    openapi_extra=json_body(EvaluateRequest),
)
async def evaluate_model(model: str, request: Request, context: Context) -> Response:
    """Scores against known pairs or labels."""
    body = await read_json(request, EvaluateRequest)
    return await ask_model(request, model, partial(_evaluate, context, body=body), heavy=True)


def _match(service: Service, model: Model, body: MatchRequest) -> Response:
    data, corpus = _load_both(service, model, body)
    queries, rows = _count(model, body.view, "view", data), _count(model, body.to, "to", corpus)
    check_limit(service, "max_query_pairs", queries * rows)
    check_limit(service, "max_reply_values", 3 * queries * min(body.k, rows))
    found = match(model, body.view, body.to, body.k, _values(data), _values(corpus))
    names = (corpus or model.views[body.to]).ids
    ids = found.indices if names is None else Names(names, found.indices)
    return json_answer(service, found._asdict() | {"ids": ids})


def _classify(service: Service, model: Model, body: ClassifyRequest) -> Response:
    data = _load(service, model, body.view, body.data, "data")
    _check_classify(service, model, body, data)
    found = classify(model, body, _values(data))
    labels = Names(found.labels, np.arange(len(found.labels)))
    return json_answer(service, vars(found) | {"labels": labels})


def _evaluate(service: Service, model: Model, body: EvaluateRequest) -> Response:
    data, corpus = _load_both(service, model, body)
    pairs = _dataset_pairs(service, body.pairs) if isinstance(body.pairs, str) else body.pairs
    queries, rows = _count(model, body.view, "view", data), _count(model, body.to, "to", corpus)
    check_limit(service, "max_query_pairs", min(queries, len(pairs or ()) or queries) * rows)
    check_limit(service, "max_reply_values", len(pairs or range(queries)) * min(max(body.k), rows))
    if model.views[body.to].labels and (body.labels or (data or model.views[body.view]).labels):
        _check_classify(service, model, ClassifyOptions(view=body.view, train_on=[body.to]), data)
    scores = evaluate(model, body, data, corpus, pairs, body.labels)
    return json_answer(service, scores.model_dump(mode="json"))


def _check_classify(
    service: Service, model: Model, options: ClassifyOptions, data: Table | None
) -> None:
    pairs, values = classify_cost(model, options, _count(model, options.view, "view", data))
    check_limit(service, "max_query_pairs", pairs)
    check_limit(service, "max_reply_values", values)


def _load_both(
    service: Service, model: Model, body: MatchRequest | EvaluateRequest
) -> tuple[Table | None, Table | None]:
    data = _load(service, model, body.view, body.data, "data")
    return data, _load(service, model, body.to, body.corpus, "corpus")


def _load(service: Service, model: Model, view: str, data: Data | None, field: str) -> Table | None:
    if data is None:
        return None
    table = in_fitted_order(model, view, load_table(service.store, data, field), field)
    check_embedded(service, model, view, table, field)
    return table


def _values(table: Table | None) -> Matrix | None:
    return None if table is None else table.values


def _count(model: Model, view: str, field: str, given: Table | None) -> int:
    fitted = len(find_view(model, view, field).embedding)
    return fitted if given is None else given.rows


def _dataset_pairs(service: Service, dataset: str) -> Sequence[tuple[Id, Id]]:
    return read_pairs(load_table(service.store, dataset, "pairs"), "pairs")
