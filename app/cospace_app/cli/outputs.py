"""The folder that a job's result is written to."""

import csv
import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import get_args

import numpy as np

from cospace_app.exports.formats import ExportFormat
from cospace_app.exports.spreadsheet import guard_formula
from cospace_client import Result
from cospace_core.errors import InputError

_REPORT, _MODEL, _MATCHES, _ARRAYS = "result.json", "model.npz", "matches.csv", "arrays.npz"


@dataclass(frozen=True)
class Outputs:
    """With no `folder`, a new one is made. `embeddings` holds each view's file name."""

    folder: Path | None
    embeddings: Mapping[str, str]

    @classmethod
    def plan(
        cls, inputs: Mapping[str, Path], folder: Path | None, ending: str | None, force: bool
    ) -> "Outputs":
        """Refuses, before any work is done, a folder that cannot be made or would lose files."""
        names = {
            view: f"{view}.embedding.{ending or format_of(path)}" for view, path in inputs.items()
        }
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            for name in (_REPORT, _MODEL, _MATCHES, _ARRAYS, *names.values()):
                refuse_overwriting(folder / name, force)
        return cls(folder, names)

    def write(self, result: Result) -> list[Path]:
        folder = self.folder or _new_folder()
        written = [
            result.save_array(f"{view}.embedding", folder / name)
            for view, name in self.embeddings.items()
        ]
        if result.record["kind"] == "alignment":
            written.append(_write_matches(result, folder / _MATCHES))
        written += [result.model.save(folder / _MODEL), _write_arrays(result, folder / _ARRAYS)]
        (folder / _REPORT).write_text(json.dumps(result.record, indent=2) + "\n")
        return [*written, folder / _REPORT]


def format_of(path: Path) -> str:
    """The download format that is most like this file."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix.removeprefix(".")
    return ending if ending in get_args(ExportFormat) else "csv"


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


def _write_matches(result: Result, path: Path) -> Path:
    """Each source row's partner, which is left empty where it has none."""
    partners = result.array("source.match").tolist()
    confidences = result.array("source.confidence").astype(np.float64).round(4).tolist()
    sources, targets = (_row_names(result, view) for view in ("source", "target"))
    found = ("" if partner < 0 else targets[partner] for partner in partners)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["source", "target", "confidence"])
        writer.writerows(zip(sources, found, confidences, strict=True))
    return path


def _row_names(result: Result, view: str) -> list[str | int]:
    rows = result.report["arrays"][f"{view}.embedding"]["shape"][0]
    names = result.ids(view) or range(rows)
    return [guard_formula(name) if isinstance(name, str) else name for name in names]


def _write_arrays(result: Result, path: Path) -> Path:
    """What neither the embeddings nor the model hold, since a temporary service keeps nothing."""
    elsewhere = (".embedding", ".mean", ".projection", ".inverse", ".landmarks", ".dense")
    names = [name for name in result.report["arrays"] if not name.endswith(elsewhere)]
    np.savez(path, allow_pickle=False, **{name: result.array(name) for name in names})
    return path
