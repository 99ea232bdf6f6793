"""The folder that a job's result is written to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal, cast, get_args

import numpy as np

from cospace_app.exports.formats import ExportFormat
from cospace_client import Result
from cospace_client.plain import ending, whole_file
from cospace_core.errors import InputError

OutputFormat = Literal[ExportFormat, "h5ad"]

_REPORT, _MODEL, _MATCHES, _ARRAYS = "result.json", "model.npz", "matches.csv", "arrays.npz"


@dataclass(frozen=True)
class Outputs:
    """With no `folder`, a new one is made. `embeddings` holds a file name for each of `inputs`."""

    folder: Path | None
    inputs: Mapping[str, Path]
    embeddings: Mapping[str, str]

    @classmethod
    def plan(
        cls, inputs: Mapping[str, Path], folder: Path | None, format: str | None, force: bool
    ) -> "Outputs":
        """Refuses, before any work is done, a folder that cannot be made or would lose files."""
        if format == "h5ad" and "h5ad" not in map(ending, inputs.values()):
            raise InputError("bad_format", "Only an .h5ad input can come back as h5ad.")
        names = {}
        for view, path in inputs.items():
            fits = format != "h5ad" or ending(path) == "h5ad"
            names[view] = f"{view}.embedding.{(fits and format) or format_of(path)}"
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            named = (_REPORT, _MODEL, _MATCHES, _ARRAYS, *names.values())
            for path in (*(folder / name for name in named), *folder.glob(f"*.{_MATCHES}")):
                refuse_overwriting(path, force)
        return cls(folder, inputs, names)

    def write(self, result: Result) -> list[Path]:
        folder = self.folder or _new_folder()
        written = [
            self._embedding(result, view, folder / it) for view, it in self.embeddings.items()
        ]
        if result.record["kind"] == "alignment":
            if len(result.views) == 2:
                written.append(result.save_matches(folder / _MATCHES))
            else:
                others = result.views[1:]
                written += [result.save_matches(folder / f"{it}.{_MATCHES}", it) for it in others]
        written += [result.model.save(folder / _MODEL), _write_arrays(result, folder / _ARRAYS)]
        (folder / _REPORT).write_text(json.dumps(result.record, indent=2) + "\n")
        return [*written, folder / _REPORT]

    def _embedding(self, result: Result, view: str, path: Path) -> Path:
        """A file that was split into views comes back whole, in its own order."""
        if ending(path) == "h5ad":
            return result.save_h5ad(self.inputs[view], path, None if result.was_split else view)
        if not result.was_split:
            return result.save_array(f"{view}.embedding", path)
        from cospace_app.exports.rows import Rows
        from cospace_app.exports.writers import export

        rows = Rows.of(result.embedding(), result.ids())
        with whole_file(path) as file:
            file.writelines(export(rows, cast(ExportFormat, ending(path))))
        return path


def format_of(path: Path) -> str:
    """The download format that is most like this file."""
    own = ending(path.name.lower().removesuffix(".gz"))
    return own if own in get_args(ExportFormat) else "csv"


def refuse_overwriting(path: Path, force: bool) -> None:
    if path.is_file() and not force:
        raise InputError("exists", f"{path} exists. Choose another --output, or add --force.")


def _new_folder() -> Path:
    for number in count(1):
        folder = Path("cospace-result" if number == 1 else f"cospace-result-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _write_arrays(result: Result, path: Path) -> Path:
    """What neither the embeddings nor the model hold."""
    elsewhere = (".embedding", ".mean", ".projection", ".inverse", ".landmarks", ".dense")
    names = [name for name in result.report["arrays"] if not name.endswith(elsewhere)]
    np.savez(path, allow_pickle=False, **{name: result.array(name) for name in names})
    return path
