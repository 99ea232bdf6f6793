"""A result that is held in this process."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from pydantic_core import to_json

from cospace.errors import InputError, refusals
from cospace.model import LocalModel
from cospace_app.exports.archive import bundle
from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.matches import MatchFormat, export_matches
from cospace_app.exports.results import array_ids, result_files, write_h5ad
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_client import Result
from cospace_client.plain import Array, FilePath, Json, ending, whole_file
from cospace_core.matches import Matches
from cospace_core.model.file import pack_model
from cospace_core.schema import Report
from cospace_core.solution import Solution

_ID = "local"


class LocalResult(Result):
    """`job` holds the record's `kind`, `views` and `usage`."""

    def __init__(self, solution: Solution[Report], job: Json) -> None:
        self._fitted = solution.model
        self._arrays = pack_model(solution.model)[1] | dict(solution.arrays)
        self._views = {
            name: {"ids": view.ids, "labels": view.labels}
            for name, view in solution.model.views.items()
        }
        arrays = {
            name: {"shape": list(array.shape), "dtype": array.dtype.name}
            for name, array in self._arrays.items()
        }
        report: Json = solution.report.model_dump(mode="json") | {"model": _ID, "arrays": arrays}
        verdict = report["quality"]["verdict"]
        state = {"status": "succeeded", "cached": False, "error": None, "verdict": verdict}
        record = {"id": _ID, **job, **state, "result": report}
        super().__init__(record, LocalModel(solution.model, _ID))

    def array(self, name: str) -> Array:
        # A copy, so that changing it leaves the model as it is.
        return _find("array", name, self._arrays).copy()  # type: ignore[no-any-return]

    def matches(self, view: str | None = None) -> list[Json]:
        table = self._matches(view).columns(details=True)
        return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]

    def save_matches(self, path: FilePath, view: str | None = None) -> Path:
        format = _format(path, MatchFormat)
        return _write(path, export_matches(self._matches(view), format, details=True))

    def save_array(self, name: str, path: FilePath) -> Path:
        format = _format(path, ExportFormat)
        return _write(path, export(self._rows(name, format), format))

    def save_h5ad(self, original: FilePath, path: FilePath, view: str | None = None) -> Path:
        view = view or (None if self.was_split else self.views[0])
        files = Path(original).expanduser(), Path(path).expanduser()
        with refusals():
            embedding, ids = self.embedding(view), self.ids(view)
            read = self.record["views"][self.views.index(view) if view else 0]["read"]
            write_h5ad(*files, embedding, ids, read)
        return Path(path)

    def save(self, path: FilePath) -> Path:
        files = result_files(to_json(self.record), self._views, self._arrays, self._rows)
        return _write(path, bundle(files))

    def delete(self) -> None:
        """Nothing is held but this object."""

    def _row_facts(self, view: str) -> Json:
        return dict(_find("view", view, self._views))

    def _matches(self, view: str | None) -> Matches:
        with refusals():
            return Matches.of(self._fitted, self._arrays, view)

    def _rows(self, name: str, format: ExportFormat) -> Rows:
        array = _find("array", name, self._arrays)
        return Rows.of(array, array_ids(name, self._views, lambda it: len(self._arrays[it])))


def _find(what: str, name: str, known: Json) -> Any:
    if name not in known:
        detail = f"The result has no {what} {name!r}. It has {', '.join(known)}."
        raise InputError(f"{what}_not_found", detail)
    return known[name]


def _format(path: FilePath, formats: Any) -> Any:
    if ending(path) not in get_args(formats):
        endings = ", ".join(f".{known}" for known in get_args(formats))
        raise InputError("invalid_request", f"{Path(path).name} must end in one of {endings}.")
    return ending(path)


def _write(path: FilePath, chunks: Iterable[bytes]) -> Path:
    with whole_file(path) as file:
        file.writelines(chunks)
    return Path(path)
