"""What may be passed as data, and the request that a call stands for."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike

from cospace_client import frames, tables
from cospace_client.errors import CospaceError
from cospace_client.plain import FilePath, Json, given

_DATASET_ID = re.compile(r"ds_[0-9a-f]{32}")
_SIDES = ["source", "target"]


@dataclass(frozen=True)
class Dataset:
    """Data that has been read. `read` says how."""

    id: str
    rows: int
    columns: int
    read: Json

    @classmethod
    def of(cls, record: Json) -> "Dataset":
        return cls(record["id"], record["rows"], record["columns"], record["read"])


# Data frames, AnnData and scipy's sparse matrices pass too; they are recognised by their methods.
Data: TypeAlias = ArrayLike | FilePath | Dataset | Any


class View:
    """Data, with what is known about its rows.

    `ids`, `labels`, `weights` and `groups` hold one entry a row, or name a column of a data frame,
    AnnData or file. `read` says how to read those. `features` is a graph's node attributes.
    `options` are a view's other fields, such as `kind="graph"`.
    """

    def __init__(
        self,
        data: Data,
        *,
        ids: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        features: "Data | View" = None,
        read: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.data = data
        self.per_row = given({"ids": ids, "labels": labels, "weights": weights, "groups": groups})
        self.features = features
        self.read = dict(read or {})
        self.options = options

    @classmethod
    def of(cls, data: "Data | View") -> "View":
        """A dict is taken as in a JSON request: `data` and the view's other fields."""
        if isinstance(data, Mapping) and "data" in data:
            return cls(**data)
        return data if isinstance(data, View) else cls(data)


Views: TypeAlias = Mapping[str, Data | View] | Sequence[Data | View]


def is_path(data: Data) -> TypeGuard[FilePath]:
    if isinstance(data, str):
        return not _DATASET_ID.fullmatch(data)
    return isinstance(data, os.PathLike)


def has_columns(data: Data) -> bool:
    return is_path(data) or frames.is_frame(data) or frames.is_anndata(data)


def is_array(data: Data) -> bool:
    """Whether the data is bare rows, dense and in memory."""
    held = isinstance(data, str | View | Mapping) or is_dataclass(data)
    return not (held or has_columns(data) or hasattr(data, "tocsr"))


class Loader(ABC):
    """Turns arguments into requests. Their data is read by a service, or in this process."""

    @abstractmethod
    def load_file(self, path: Path, read: Json) -> Dataset: ...

    @abstractmethod
    def load_frame(self, table: Any, name: str, read: Json) -> Dataset:
        """From a `pyarrow.Table`."""

    @abstractmethod
    def load_matrix(self, values: Any, name: str, read: Json) -> Dataset:
        """From a numeric array or a sparse matrix."""

    def load(self, data: Data, name: str, read: Json) -> Dataset:
        if is_path(data):
            return self.load_file(Path(data).expanduser(), read)
        if frames.is_anndata(data):
            with frames.h5ad_file(data, read.get("key"), name) as path:
                return self.load_file(path, read)
        if frames.is_frame(data):
            return self.load_frame(frames.to_arrow(data, name), name, read)
        values = data if hasattr(data, "tocsr") else tables.numbers(data, name)
        return self.load_matrix(values, name, read)

    def alignment(self, sets: Sequence[Data | View], options: Json) -> Json:
        """`sets` is source and target, or one collection of views, or one set with groups."""
        options = dict(options)
        sides = {name: options.pop(name) for name in _SIDES if name in options}
        views = options.pop("views", None)
        free = [name for name in _SIDES if name not in sides]
        if views is None and len(sets) == len(free):
            sides |= zip(free, sets, strict=True)
            request = {name: self._fields(View.of(sides[name]), name) for name in sorted(sides)}
        elif sides or (views is None) == (not sets):
            raise CospaceError("invalid_request", "Give either source and target, or views.")
        else:
            if views is None:
                views = sets[0] if len(sets) == 1 and _is_collection(sets[0]) else sets
            return self._views(_named(views))[0] | self._anchors(options)
        return request | self._anchors(options)

    def embedding(self, views: Views, options: Json) -> Json:
        named = _named(views)
        request, datasets = self._views(named)
        _check_indexes(named, datasets)
        return request | options

    def reference(self, data: Data | View, name: str) -> Any:
        """What a request's `data` field holds for it."""
        fields, dataset = self._describe(View.of(data), name)
        if dataset and (absent := dataset.read.get("absent_rows")):
            # The readers leave such rows out, and an answer would no longer line up with its rows.
            detail = f"{name} has rows with an id and no values ({absent:,}). Remove them."
            raise CospaceError("not_finite", detail)
        return fields["data"]

    def pairs(self, pairs: Data | View | Mapping[Any, Any] | None, name: str) -> Any:
        """Pairs of row numbers or ids: a dataset's id for a file, else lists."""
        if pairs is None:
            return None
        if isinstance(pairs, Mapping) or frames.is_series(pairs):
            pairs = list(cast(Mapping[Any, Any], pairs).items())
        listed = is_array(pairs) or frames.is_frame(pairs)
        return tables.as_lists(pairs, name) if listed else self.reference(pairs, name)

    def _anchors(self, options: Json) -> Json:
        """The options, with their anchors as a request has them."""
        anchors = options.get("anchors")
        if isinstance(anchors, Mapping) and any(isinstance(key, tuple) for key in anchors):
            anchors = [{"source": a, "target": b, "data": it} for (a, b), it in anchors.items()]
        if isinstance(anchors, list) and anchors and isinstance(anchors[0], Mapping):
            ties = [{**tie, "data": self.pairs(tie.get("data"), "anchors")} for tie in anchors]
            return options | {"anchors": ties}
        return options | {"anchors": self.pairs(anchors, "anchors")}

    def _views(self, views: Mapping[str, View]) -> tuple[Json, dict[str, Dataset | None]]:
        described = {name: self._describe(view, name) for name, view in views.items()}
        fields = [fields | {"name": name} for name, (fields, _) in described.items()]
        return {"views": fields}, {name: dataset for name, (_, dataset) in described.items()}

    def _fields(self, view: View, name: str) -> Json:
        return self._describe(view, name)[0]

    def _describe(self, view: View, name: str) -> tuple[Json, Dataset | None]:
        """A view as a request has it, and its dataset if that was loaded here."""
        data, read, fields = view.data, given(view.read), dict(view.options)
        for field, entries in view.per_row.items():
            if isinstance(entries, str) and has_columns(data):
                read[f"{field[:-1]}_column"] = entries
            else:
                fields[field] = tables.entries(entries, field, name)
        if view.features is not None:
            fields["features"] = self.reference(view.features, f"{name}.features")
        if isinstance(data, Dataset) or (isinstance(data, str) and not is_path(data)):
            return fields | {"data": getattr(data, "id", data)}, None
        if view.options.get("kind") == "graph" and is_array(data) and tables.has_text(data):
            return fields | {"data": tables.as_lists(data, name)}, None
        dataset = self.load(data, name, read)
        return fields | {"data": dataset.id}, dataset


def _is_collection(data: Any) -> bool:
    """Whether it holds several views, and is not one view or its rows."""
    if isinstance(data, Mapping):
        return "data" not in data
    if not isinstance(data, list | tuple) or not data:
        return False
    return not is_array(data[0]) or np.ndim(np.asarray(data[0], object)) > 1


def _named(views: Views) -> dict[str, View]:
    if isinstance(views, Mapping):
        return {str(name): View.of(data) for name, data in views.items()}
    if isinstance(views, View) or has_columns(views) or getattr(views, "ndim", 3) < 3:
        raise CospaceError("invalid_request", 'Give the views together, as in {"a": a, "b": b}.')
    named: dict[str, View] = {}
    for number, view in enumerate(map(View.of, views), 1):
        name = view.options.get("name", f"view{number}")
        if named.setdefault(name, view) is not view or len(named) < number:
            raise CospaceError("invalid_request", f"Two views are named {name!r}. Rename one.")
    return named


def _check_indexes(views: Mapping[str, View], datasets: Mapping[str, Dataset | None]) -> None:
    """A frame numbered 0, 1, 2, ... beside one with other numbers could pair up in two ways."""
    plain, numbered = [], []
    for name, view in views.items():
        if frames.is_frame(view.data) and "ids" not in view.per_row and (dataset := datasets[name]):
            if not dataset.read.get("id_column"):
                plain.append(name)
            elif frames.has_numbered_index(view.data):
                numbered.append(name)
    if plain and numbered:
        raise CospaceError(
            "ambiguous_index",
            f"The rows of {plain[0]} count from 0 and those of {numbered[0]} have other numbers, "
            "so they could pair by position or by index. For position, pass arrays; for the "
            "index, pass View(frame, ids=frame.index).",
        )
