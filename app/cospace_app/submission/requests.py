"""The bodies of the two job routes, and the library's arguments. The options are the core's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias

import numpy as np
from pydantic import (
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError

from cospace_app.submission.inline import Ids, Labels, Numbers, data_schema, parse_rows
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.names import VIEW_NAME
from cospace_core.data.table import Table
from cospace_core.data.views import ViewOptions
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.jobs import ANCHORS, FEATURES, Kind
from cospace_core.schema import Options

if TYPE_CHECKING:
    from cospace_app.inputs import UploadedFile

    # A dataset's id, rows that came in the request, or a form's file.
    Source: TypeAlias = str | Table | UploadedFile
    _Unnamed = ViewOptions
else:
    Source = Any
    _Unnamed = create_model(
        "_Unnamed",
        __base__=Options,
        __config__=ConfigDict(defer_build=True),
        **{
            name: (it.annotation, it)
            for name, it in ViewOptions.model_fields.items()
            if name != "name"
        },
    )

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


def _rows(value: Any, missing: bool = False) -> Source:
    held = isinstance(value, str) or is_dataclass(value)
    return value if held else Table(parse_rows(value, missing))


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


def _rows_or_edges(value: Any, info: ValidationInfo, missing: bool = False) -> Source:
    first = value[0] if isinstance(value, list) and value else None
    named = isinstance(first, list) and any(isinstance(entry, str) for entry in first[:2])
    return _pairs(value) if named and info.data.get("kind") == "graph" else _rows(value, missing)


_Rows = Annotated[Source, PlainValidator(lambda value: _rows(value)), data_schema("number")]
_Pairs = Annotated[Source, PlainValidator(_pairs), data_schema("integer", "string")]


class _Described(_Unnamed):
    model_config = ConfigDict(defer_build=True)

    ids: Ids | None = Field(None, description="A name for each row. Replaces a dataset's own.")
    labels: Labels | None = Field(None, description="A class for each row, or null if unknown.")
    groups: Labels | None = Field(
        None,
        description="A donor, trial or batch for each row. An embedding holds a group out whole; "
        "an alignment's only view is split into a view for each group.",
    )


class Side(_Described):
    data: Annotated[
        Source,
        PlainValidator(lambda value, info: _rows_or_edges(value, info)),
        data_schema("number", "string"),
    ]
    weights: Numbers | None = Field(None, description="Each row's share of the mass, in any unit.")
    features: _Rows | None = Field(
        None, description="A graph's node attributes, comparable across the sides."
    )


class NamedSide(Side, ViewOptions):
    pass


class ViewRequest(_Described, ViewOptions):
    data: Annotated[
        Source,
        PlainValidator(lambda value, info: _rows_or_edges(value, info, missing=True)),
        data_schema("number", "string", "null"),
    ]


class Tie(Options):
    """Known pairs of two of an alignment's views."""

    source: str = Field(pattern=VIEW_NAME, description="The view of each pair's first row.")
    target: str = Field(pattern=VIEW_NAME, description="The view of each pair's second row.")
    data: _Pairs


_TIES = TypeAdapter(Annotated[list[Tie], Field(fail_fast=True)])


def _pairs_or_ties(value: Any) -> Source | list[Tie]:
    tied = isinstance(value, list) and value and isinstance(value[0], dict)
    return _TIES.validate_python(value) if tied else _pairs(value)


@dataclass(frozen=True)
class Part:
    """One input of a job. `fields` is all else that the request says of it: a `Description`."""

    data: Source
    fields: dict[str, Any]


def _parts(name: str, view: Side | ViewRequest) -> dict[str, Part]:
    fields = dict(view)
    data, features = fields.pop("data"), fields.pop(FEATURES, None)
    fields["view"] = {it: fields.pop(it) for it in ViewOptions.model_fields if it in fields}
    parts = {name: Part(data, fields)}
    return parts if features is None else parts | {f"{name}.{FEATURES}": Part(features, {})}


def _check_names(views: Sequence[ViewOptions]) -> None:
    name, count = Counter(view.name for view in views).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} views are named {name!r}. Rename one")


class AlignmentRequest(AlignmentOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [ALIGNMENT_EXAMPLE]}, defer_build=True)
    kind: ClassVar[Kind] = "alignment"

    views: list[NamedSide] | None = Field(
        None,
        min_length=1,
        fail_fast=True,
        description="In place of source and target: two or more sets, or one that has `groups`.",
    )
    source: Side | None = Field(None, validate_default=True)
    target: Side | None = Field(None, validate_default=True)
    anchors: (
        Annotated[
            Source | list[Tie],
            PlainValidator(_pairs_or_ties, json_schema_input_type=_Pairs | list[Tie]),
        ]
        | None
    ) = Field(
        None,
        description="Known pairs [source, target], by row number or id. With three or more "
        "views, a list of objects that each name two views and hold their pairs.",
    )

    @field_validator("source", "target")
    @classmethod
    def _in_place_of_views(cls, side: Side | None, info: ValidationInfo) -> Side | None:
        without_views = "views" in info.data and info.data["views"] is None
        if side is None and without_views:
            raise PydanticKnownError("missing")
        if side is not None and not without_views:
            raise ValueError("Give either source and target, or views")
        return side

    @model_validator(mode="after")
    def _check_sets(self) -> Self:
        if self.views is not None:
            _check_names(self.views)
            if any(view.name == ANCHORS for view in self.views):
                raise ValueError(f"A view cannot be named {ANCHORS!r}. Rename it")
        if isinstance(self.anchors, list):
            pairs = [frozenset((tie.source, tie.target)) for tie in self.anchors]
            if len(set(pairs)) < len(pairs) or min(map(len, pairs)) < 2:
                raise ValueError("Each entry of anchors needs its own pair of two different views")
        elif self.anchors is not None and self.views is not None and len(self.views) != 2:
            raise ValueError(
                "anchors must say which two views they tie, as in "
                '[{"source": "a", "target": "b", "data": [[0, 5]]}]'
            )
        return self

    @classmethod
    def nest(cls, files: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        """A form's files, each with its own fields, in the shape of the JSON request."""
        views = {name: it for name, it in files.items() if "." not in name and name != ANCHORS}
        fields: dict[str, Any] = {}
        ties = []
        for name in [name for name in files if name not in views]:
            data = files[name]["data"]
            match name.split("."):
                case [view, "features"] if view in views:
                    views[view] = views[view] | {FEATURES: data}
                case [source, target, "anchors"]:
                    ties.append({"source": source, "target": target, "data": data})
                case _:
                    fields[name] = data
        if ties:
            fields[ANCHORS] = [*ties, fields[ANCHORS]] if ANCHORS in fields else ties
        sides = "source" in views or "target" in views or not views
        return fields | (views if sides else EmbeddingRequest.nest(views))

    @property
    def splits(self) -> bool:
        """Whether its one view is to be split by its groups."""
        return self.views is not None and len(self.views) == 1

    def parts(self) -> dict[str, Part]:
        sides = [("source", self.source), ("target", self.target)]
        parts: dict[str, Part] = {}
        for name, view in [(it.name, it) for it in self.views] if self.views else sides:
            assert view is not None
            parts |= _parts(name, view)
        if isinstance(self.anchors, list):
            for tie in self.anchors:
                parts[f"{tie.source}.{tie.target}.{ANCHORS}"] = Part(tie.data, {})
        elif self.anchors is not None:
            parts[ANCHORS] = Part(self.anchors, {})
        return parts

    def options(self) -> dict[str, Any]:
        options = self.model_dump(include=set(AlignmentOptions.model_fields))
        # The groups of one table have the same columns.
        if self.splits and "shared_features" not in self.model_fields_set:
            options["shared_features"] = True
        return options


class EmbeddingRequest(EmbeddingOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [EMBEDDING_EXAMPLE]}, defer_build=True)
    kind: ClassVar[Kind] = "embedding"
    splits: ClassVar[bool] = False

    views: list[ViewRequest] = Field(min_length=2, fail_fast=True)

    @field_validator("views")
    @classmethod
    def _names_differ(cls, views: list[ViewRequest]) -> list[ViewRequest]:
        _check_names(views)
        return views

    @classmethod
    def nest(cls, files: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        """A form's files, each with its own fields, in the shape of the JSON request."""
        return {"views": [{"name": name} | view for name, view in files.items()]}

    def parts(self) -> dict[str, Part]:
        return {name: it for view in self.views for name, it in _parts(view.name, view).items()}

    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(EmbeddingOptions.model_fields))


JobRequest = AlignmentRequest | EmbeddingRequest
