"""The bodies of the two job routes. Their options are the core's own."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import ConfigDict, Field, PlainValidator, field_validator

from cospace_app.inputs import Ids, Labels, Numbers, UploadedFile, data_schema, parse_rows
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Table
from cospace_core.fusion.options import EmbeddingOptions, ViewOptions
from cospace_core.schema import Options
from cospace_worker.spec import ANCHORS
from cospace_worker.store.jobs import Kind

Source = str | Table | UploadedFile

_HOUSE: list[list[float]] = [[0, 0], [4, 0], [4, 3], [1, 5], [0, 3], [2, 1], [3, 0.5], [1, 2.5]]
_TURNED_HOUSE = [[10 - 2 * y, 2 * x] for x, y in reversed(_HOUSE)]
_CURVE = [[t, t * t % 7] for t in range(12)]
ALIGNMENT_EXAMPLE: dict[str, Any] = {"source": {"data": _HOUSE}, "target": {"data": _TURNED_HOUSE}}
EMBEDDING_EXAMPLE: dict[str, Any] = {
    "views": [
        {"name": "a", "data": _CURVE},
        {"name": "b", "data": [[x + y, x - 2 * y, x % 2] for x, y in _CURVE]},
    ]
}


def _rows(value: Any) -> Source:
    return value if isinstance(value, str | UploadedFile) else Table(parse_rows(value))


def _pairs(value: Any) -> Source:
    """Rows that begin with two ids or row numbers."""
    if not isinstance(value, list):
        return _rows(value)
    for number, row in enumerate(value):
        if not isinstance(row, list) or [type(it) in (str, int) for it in row[:2]] != [True, True]:
            raise ValueError(f"row {number} must begin with two ids or whole row numbers")
    # Zeros stand in for the names, so that an error counts columns as the user does.
    numbers = parse_rows([[0, 0, *row[2:]] for row in value])[:, 2:] if value else np.empty((0, 0))
    return Table(numbers, pairs=[(row[0], row[1]) for row in value])


def _rows_or_edges(value: Any) -> Source:
    first = value[0] if isinstance(value, list) and value else None
    named = isinstance(first, list) and any(isinstance(entry, str) for entry in first[:2])
    return _pairs(value) if named else _rows(value)


class _Described(Options):
    ids: Ids | None = Field(None, description="A name for each row. Replaces a dataset's own.")
    labels: Labels | None = Field(None, description="A class for each row, or null if unknown.")


class Side(_Described):
    data: Annotated[Source, PlainValidator(_rows), data_schema("number")]
    weights: Numbers | None = Field(None, description="Each row's share of the mass, in any unit.")


class ViewRequest(_Described, ViewOptions):
    data: Annotated[Source, PlainValidator(_rows_or_edges), data_schema("number", "string")]


@dataclass(frozen=True)
class Part:
    """One input of a job. `fields` is all else that the request says of it, as `Input` takes it."""

    data: Source
    fields: dict[str, Any]

    @classmethod
    def of(cls, given: Side | ViewRequest) -> "Part":
        fields = {name: value for name, value in given if name != "data"}
        view = {name: fields.pop(name) for name in ViewOptions.model_fields if name in fields}
        return cls(given.data, fields | {"view": view})


class AlignmentRequest(AlignmentOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [ALIGNMENT_EXAMPLE]})
    kind: ClassVar[Kind] = "alignment"

    source: Side
    target: Side
    anchors: Annotated[Source, PlainValidator(_pairs), data_schema("integer", "string")] | None = (
        Field(None, description="Known pairs [source, target], by row number or id.")
    )

    def parts(self) -> dict[str, Part]:
        sides = {"source": Part.of(self.source), "target": Part.of(self.target)}
        return (
            sides if self.anchors is None else sides | {ANCHORS: Part(self.anchors, {"view": {}})}
        )

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(AlignmentOptions.model_fields))


class EmbeddingRequest(EmbeddingOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [EMBEDDING_EXAMPLE]})
    kind: ClassVar[Kind] = "embedding"

    views: list[ViewRequest] = Field(min_length=2, fail_fast=True)

    @field_validator("views")
    @classmethod
    def _names_differ(cls, views: list[ViewRequest]) -> list[ViewRequest]:
        name, count = Counter(view.name for view in views).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} views are named {name!r}. Rename one")
        return views

    def parts(self) -> dict[str, Part]:
        return {view.name: Part.of(view) for view in self.views}

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(EmbeddingOptions.model_fields))


JobRequest = AlignmentRequest | EmbeddingRequest
