"""A model that is held in this process."""

from pathlib import Path
from typing import Any

from cospace.errors import InputError, refusals
from cospace.loading import Reader, validated
from cospace.threads import own_threads
from cospace_client import Model, frames
from cospace_client.inputs import Data
from cospace_client.model import needs_ids
from cospace_client.plain import Array, FilePath, Json, whole_file
from cospace_core.data.table import Table, read_pairs
from cospace_core.model import fitted
from cospace_core.model.file import read_model, without_rows, write_model
from cospace_core.model.queries.options import (
    ClassifyOptions,
    EvaluateOptions,
    MatchOptions,
    TransformOptions,
)
from cospace_core.model.queries.transform import in_fitted_order, transform
from cospace_core.numerics.arrays import Matrix
from cospace_worker.resources import memory_bytes


class LocalModel(Model):
    """The searches are imported on first use: a script that only transforms needs no compiler."""

    def __init__(self, model: fitted.Model, name: str) -> None:
        self._model = model
        self.name = name

    @classmethod
    def load(cls, path: FilePath) -> "LocalModel":
        with refusals(), Path(path).expanduser().open("rb") as file:
            return cls(read_model(file, memory_bytes()), Path(path).name)

    def describe(self) -> Json:
        return {"name": self.name, **self._model.summary()}

    def keep(self, name: str) -> Model:
        detail = (
            "Only a service keeps models by name. Use save(path), and later cospace.load(path)."
        )
        raise InputError("no_service", detail)

    def delete(self) -> None:
        """Nothing is held but this object. A file that it came from stays."""

    def _transform(self, view: str, data: Data, to: str | None) -> Array:
        with refusals(), own_threads():
            return transform(self._model, view, self._table(view, data, "data").values, to)

    def _ask(self, question: str, rows: Json, pairs: Any = None, **fields: Any) -> Json:
        with refusals(), own_threads():
            owners = {"data": fields["view"], "corpus": fields.get("to", "")}
            tables = {
                name: self._table(owners[name], it, name, needs_ids(question, name))
                for name, it in rows.items()
            }
            data, corpus = tables.get("data"), tables.get("corpus")
            if question == "match":
                return self._match(validated(MatchOptions, fields), data, corpus)
            if question == "classify":
                return self._classify(validated(ClassifyOptions, fields), data)
            labels = fields.pop("labels")
            return self._evaluate(validated(EvaluateOptions, fields), data, corpus, pairs, labels)

    def _match(self, options: MatchOptions, data: Table | None, corpus: Table | None) -> Json:
        from cospace_core.model.queries.match import match

        view, to, k = options.view, options.to, options.k
        found = match(self._model, view, to, k, _values(data), _values(corpus))
        names, ids = (corpus or self._model.views[to]).ids, found.indices.tolist()
        ids = [[names[row] for row in rows] for rows in ids] if names else ids
        return found._asdict() | {"ids": ids}

    def _classify(self, options: ClassifyOptions, data: Table | None) -> Json:
        from cospace_core.model.queries.classify import classify

        return vars(classify(self._model, options, _values(data)))

    def _evaluate(
        self,
        options: EvaluateOptions,
        data: Table | None,
        corpus: Table | None,
        pairs: Any,
        labels: Any,
    ) -> Json:
        from cospace_core.model.queries.evaluate import evaluate

        reader = Reader()
        if isinstance(pairs := reader.pairs(pairs, "pairs"), str):
            pairs = read_pairs(reader.find(pairs).table, "pairs")
        elif any([type(it) in (str, int) for it in pair] != [True, True] for pair in pairs or ()):
            raise InputError("invalid_request", "Each of pairs must be two ids or row numbers.")
        return evaluate(self._model, options, data, corpus, pairs, labels).model_dump(mode="json")

    def _save(self, path: FilePath, query: Json) -> Path:
        with refusals(), whole_file(path) as file:
            if query["format"] == "onnx":
                from cospace_core.model.onnx import to_onnx

                asked = validated(TransformOptions, {it: query.get(it) for it in ("view", "to")})
                file.write(to_onnx(self._model, asked.view, asked.to))
            else:
                write_model(self._model if query["rows"] else without_rows(self._model), file)
        return Path(path)

    def _table(self, view: str, data: Data, field: str, ids: bool = False) -> Table:
        """`ids` says whether the answer depends on the rows' ids."""
        if not ids and view in self._model.views:
            data = frames.bare_rows(data, self._model.views[view].column_names)
        if not isinstance(data, Table):
            reader = Reader()
            data = reader.find(reader.reference(data, field)).table
        return in_fitted_order(self._model, view, data, field)


def _values(table: Table | None) -> Matrix | None:
    return None if table is None else table.values
