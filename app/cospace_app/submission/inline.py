"""Rows, ids and labels written into a request, and what to say when a request is wrong.

The in-process library checks its arguments with these too, so nothing here knows HTTP or Redis.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import (
    ConfigDict,
    Field,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)

from cospace_core.data.views import ViewOptions
from cospace_core.numerics.arrays import Array

Ids = Annotated[list[StrictStr | StrictInt], Field(fail_fast=True)]
Labels = Annotated[list[StrictStr | StrictInt | None], Field(fail_fast=True)]
Numbers = Annotated[list[StrictFloat], Field(fail_fast=True)]

_Row = Annotated[list[StrictFloat | None], Field(fail_fast=True)]
_LAZY = ConfigDict(defer_build=True)
_ROWS: dict[bool, TypeAdapter[list[Any]]] = {
    False: TypeAdapter(Annotated[list[Numbers], Field(fail_fast=True)], config=_LAZY),
    True: TypeAdapter(Annotated[list[_Row], Field(fail_fast=True)], config=_LAZY),
}
# pydantic adds the name of each member of a union to the place of an error.
_UNION_MEMBER = re.compile(r"(int|str|float|constrained-\w+|[\w-]+\[.*\])")
_OF_A_VIEW = {*ViewOptions.model_fields, "ids", "labels", "groups", "features"} - {"name"}
_PLAINER = {
    "extra_forbidden": "There is no such field. Check its spelling and its place",
    "model_type": 'It must be a JSON object. Rows go in a view\'s field "data"',
}


def data_schema(*entries: str, named: bool = False) -> WithJsonSchema:
    rows = {"type": "array", "items": {"type": "array", "items": {"type": list(entries)}}}
    forms: list[dict[str, Any]] = [{"type": "string"}, rows]
    if named:
        fields = {"columns": {"type": "array", "items": {"type": "string"}}, "data": rows}
        forms.append({"type": "object", "properties": fields, "required": list(fields)})
    description = "A dataset's id, or the rows themselves."
    return WithJsonSchema({"anyOf": forms, "description": description})


def parse_rows(value: Any, missing: bool = False) -> Array:
    """With `missing`, null is taken, and becomes NaN."""
    if not isinstance(value, list) or not value:
        raise ValueError("Give a dataset's id, or a list of rows such as [[0, 1], [2, 3]]")
    try:
        rows = _ROWS[missing].validate_python(value)
    except ValidationError as error:
        row, *column = error.errors(include_input=False)[0]["loc"]
        fault = f"row {row}, column {column[0]} is not a number" if column else ""
        raise ValueError(fault or f"row {row} is not a list of numbers") from None
    for number, row_values in enumerate(rows):
        if len(row_values) != len(rows[0]):
            raise ValueError(
                f"row {number} has {len(row_values)} values, but row 0 has {len(rows[0])}"
            )
    return np.array(rows, np.float64)


def complaints(errors: Sequence[Mapping[str, Any]]) -> str:
    """The first few of pydantic's complaints, one for each place, with no echo of the input."""
    found: dict[str, str] = {}
    for error in errors[:5]:
        found.setdefault(_place(error["loc"]), _message(error).removeprefix("Value error, "))
    return " ".join(f"{place}: {message.rstrip('.')}." for place, message in found.items())


def _message(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden" and _place(error["loc"]) in _OF_A_VIEW:
        return "It belongs to a view, beside that view's data. In Python: View(data, ...)"
    if error["type"] == "string_pattern_mismatch" and "A-Za-z" in error["msg"]:
        return "A name is short, starts with a letter or digit, and holds only those, _ and -"
    return str(_PLAINER.get(error["type"], error["msg"]))


def _place(location: Sequence[int | str]) -> str:
    parts = [
        f"[{part}]" if isinstance(part, int) else f".{part[:100]}"
        for index, part in enumerate(location)
        if index == 0 or not _UNION_MEMBER.fullmatch(str(part))
    ]
    return "".join(parts).removeprefix(".") or "The request"
