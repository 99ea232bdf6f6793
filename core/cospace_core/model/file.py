"""A model as JSON and named arrays, and both together as one `.npz` file. Nothing is pickled."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import IO, Annotated, Any, Literal

import numpy as np
from pydantic import Field, StrictInt, StrictStr, ValidationError

from cospace_core.data.names import VIEW_NAME, Metric
from cospace_core.errors import InputError
from cospace_core.model.file_checks import check_view_arrays, damaged, width_of
from cospace_core.model.fitted import FittedView, Model
from cospace_core.model.maps import Dissimilarities, Landmarks, Residual, ViewMap
from cospace_core.numerics.arrays import Array
from cospace_core.numerics.imputation import Imputer
from cospace_core.schema import Options, Verdict

# Version 2 added fields that have defaults, so a version 1 file reads as one that lacks them.
FORMAT_VERSION = 2
_META = "meta"
# The optional pieces of a view. Each has a flag in `meta`, and arrays named `VIEW.PIECE.FIELD`.
_PIECES: dict[str, Any] = {"residual": Residual, "inverse_residual": Residual, "imputer": Imputer}


class _ViewMeta(Options):
    input: Literal["features", "dissimilarities", "none"]
    unit_input: bool
    unit_embedding: bool
    length: float
    metric: Metric | None = None
    cap: float | None = None
    beyond: float | None = None
    ids: list[StrictStr | StrictInt] | None
    labels: list[StrictStr | StrictInt | None] | None
    column_names: list[StrictStr] | None
    log_input: bool = False
    unit_output: bool = False
    residual: bool = False
    inverse_residual: bool = False
    imputer: bool = False
    crowding: list[Annotated[str, Field(pattern=VIEW_NAME)]] = Field(default=[])
    reach: dict[str, Annotated[float, Field(ge=0)]] = Field(default={})


class _Meta(Options):
    format: Literal["cospace-model"]
    version: int
    kind: Literal["alignment", "embedding"]
    hubness: bool
    verdict: Verdict | None = None
    views: dict[Annotated[str, Field(pattern=VIEW_NAME)], _ViewMeta] = Field(min_length=2)


def pack_model(model: Model) -> tuple[dict[str, Any], dict[str, Array]]:
    """The model's JSON part, and its arrays under names such as `VIEW.projection`."""
    views = {name: _view_meta(view) for name, view in model.views.items()}
    meta = {"format": "cospace-model", "version": FORMAT_VERSION, "kind": model.kind}
    arrays = {
        f"{name}.{part}": array
        for name, view in model.views.items()
        for part, array in _view_arrays(view).items()
    }
    return meta | {"hubness": model.hubness, "verdict": model.verdict, "views": views}, arrays


def array_names(meta: Mapping[str, Any]) -> list[str]:
    """The arrays that `unpack_model` needs with this JSON part."""
    return [f"{name}.{part}" for name, view in meta["views"].items() for part in _parts(view)]


def unpack_model(meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> Model:
    """The inverse of `pack_model`. It trusts its input; `read_model` does not."""
    _check_version(meta["version"])
    views = {name: _unpack_view(name, view, arrays) for name, view in meta["views"].items()}
    return Model(meta["kind"], views, meta["hubness"], meta.get("verdict"))


def without_rows(model: Model) -> Model:
    """The maps and the verdict alone. Such a model transforms rows, and has none to search."""

    def bare(view: FittedView) -> FittedView:
        view_map, names = view.map, view.column_names
        if isinstance(given := view_map.distances, Dissimilarities):
            # New rows must then hold dissimilarities to the training rows, and to no others.
            known = view.ids or names
            names = [str(known[row]) for row in given.training_rows] if known else None
            given = replace(given, training_rows=np.arange(len(given.training_rows)))
            view_map = replace(view_map, distances=given)
        empty = view.embedding[:0].copy()
        gone: dict[str, Any] = {"ids": None, "labels": None, "crowding": {}}
        return replace(view, map=view_map, embedding=empty, column_names=names, **gone)

    return replace(model, views={name: bare(view) for name, view in model.views.items()})


def write_model(model: Model, file: IO[bytes]) -> None:
    """Write the `.npz` form, whose array `meta` holds the JSON part as UTF-8 bytes."""
    meta, arrays = pack_model(model)
    text = _Meta.model_construct(**meta).model_dump_json(warnings=False)
    np.savez(file, allow_pickle=False, **arrays, **{_META: np.frombuffer(text.encode(), np.uint8)})


def read_model(file: IO[bytes], max_bytes: int) -> Model:
    """Read and check an `.npz` form from anywhere, which may unpack to at most `max_bytes`."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, max_bytes)
            meta = _read_meta(_read_array(archive, _META).tobytes())
            arrays = {name: _read_array(archive, name) for name in array_names(meta)}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError) as error:
        raise damaged(f"it is not a readable .npz file ({str(error)[:200]})") from error
    dimension = width_of(arrays[f"{next(iter(meta['views']))}.embedding"])
    for name, described in meta["views"].items():
        own = {part: arrays[f"{name}.{part}"] for part in _parts(described)}
        check_view_arrays(name, described, own, dimension)
    model = unpack_model(meta, arrays)
    ids = [view.ids for view in model.views.values() if view.ids is not None]
    joined = model.kind == "embedding" and len(ids) == len(model.views)
    if joined and any(len(set(map(str, names))) < len(names) for names in ids):
        raise damaged("a view repeats an id")
    return model


def _view_meta(view: FittedView) -> dict[str, Any]:
    distances = view.map.distances
    given = distances if isinstance(distances, Dissimilarities) else None
    return {
        "input": "none" if view.map.is_absent else "dissimilarities" if given else "features",
        "unit_input": view.map.unit_input,
        "unit_embedding": view.map.unit_embedding,
        "length": view.length,
        "metric": distances.metric if isinstance(distances, Landmarks) else None,
        "cap": given.cap if given else None,
        "beyond": given.beyond if given else None,
        "ids": None if view.ids is None else list(view.ids),
        "labels": None if view.labels is None else list(view.labels),
        "column_names": None if view.column_names is None else list(view.column_names),
        "log_input": view.map.log_input,
        "unit_output": view.unit_output,
        **{name: piece is not None for name, piece in _pieces(view).items()},
        "crowding": list(view.crowding),
        "reach": {other: float(radius) for other, radius in view.reach.items()},
    }


def _pieces(view: FittedView) -> dict[str, Residual | Imputer | None]:
    pieces = view.map.residual, view.inverse_residual, view.map.imputer
    return dict(zip(_PIECES, pieces, strict=True))


def _view_arrays(view: FittedView) -> dict[str, Array]:
    arrays = {"embedding": view.embedding}
    if not view.map.is_absent:
        arrays |= {"mean": view.map.mean, "projection": view.map.projection}
    if isinstance(view.map.distances, Dissimilarities):
        arrays["training_rows"] = view.map.distances.training_rows
    elif isinstance(view.map.distances, Landmarks):
        arrays["landmarks"] = view.map.distances.points
    elif view.inverse is not None:
        arrays["inverse"] = view.inverse
    for name, piece in _pieces(view).items():
        if piece is not None:
            arrays |= {part: getattr(piece, part.split(".")[1]) for part in _piece_parts(name)}
    return arrays | {f"crowding.{other}": values for other, values in view.crowding.items()}


def _parts(view: Mapping[str, Any]) -> list[str]:
    parts = ["embedding", *(f"crowding.{other}" for other in view.get("crowding", ()))]
    if view["input"] == "none":
        return parts
    parts += [part for name in _PIECES if view.get(name) for part in _piece_parts(name)]
    if view["input"] == "dissimilarities":
        return [*parts, "mean", "projection", "training_rows"]
    return [*parts, "mean", "projection", "landmarks" if view["metric"] else "inverse"]


def _unpack_view(name: str, meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> FittedView:
    own = {part: arrays[f"{name}.{part}"] for part in _parts(meta)}
    return FittedView(
        _unpack_map(meta, own),
        own["embedding"],
        own.get("inverse"),
        **{field: meta[field] for field in ("ids", "labels", "length", "column_names")},
        inverse_residual=_unpack_piece("inverse_residual", meta, own),
        unit_output=meta.get("unit_output", False),
        crowding={other: own[f"crowding.{other}"] for other in meta.get("crowding", ())},
        reach=meta.get("reach", {}),
    )


def _unpack_map(meta: Mapping[str, Any], own: Mapping[str, Array]) -> ViewMap:
    if "mean" not in own:
        return ViewMap.absent(width_of(own["embedding"]))
    distances: Dissimilarities | Landmarks | None = None
    if "training_rows" in own:
        distances = Dissimilarities(own["training_rows"], meta["cap"], meta["beyond"])
    elif "landmarks" in own:
        distances = Landmarks(meta["metric"], own["landmarks"])
    units = meta["unit_input"], meta["unit_embedding"]
    pieces = (_unpack_piece(name, meta, own) for name in ("residual", "imputer"))
    logs = meta.get("log_input", False)
    return ViewMap(own["mean"], own["projection"], *units, distances, logs, *pieces)


def _piece_parts(name: str) -> list[str]:
    return [f"{name}.{field.name}" for field in fields(_PIECES[name]) if field.name != "unit"]


def _unpack_piece(name: str, meta: Mapping[str, Any], own: Mapping[str, Array]) -> Any:
    parts, flags = _piece_parts(name), [] if name == "imputer" else [meta["unit_embedding"]]
    return _PIECES[name](*(own[part] for part in parts), *flags) if parts[0] in own else None


def _check_version(version: int) -> None:
    if not 1 <= version <= FORMAT_VERSION:
        raise InputError(
            "model_version",
            f"This model has format version {version}, and this release reads versions 1 to "
            f"{FORMAT_VERSION}. Use the release that wrote it, or a later one.",
        )


def _check_size(archive: zipfile.ZipFile, max_bytes: int) -> None:
    size = sum(entry.file_size for entry in archive.infolist())
    if size > max_bytes:
        raise InputError(
            "too_large", f"The model file unpacks to {size} bytes; the limit is {max_bytes}."
        )


def _read_meta(text: bytes) -> dict[str, Any]:
    try:
        # The version comes first: a later format may differ in every other field.
        _check_version(_Version.model_validate_json(text).version)
        return _Meta.model_validate_json(text).model_dump()
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (_META, *first["loc"])))
        raise damaged(f"{place[:200]}: {first['msg']}") from error


class _Version(Options, extra="ignore"):
    version: int


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    if f"{name}.npy" not in archive.namelist():
        raise damaged(f"it has no array {name}")
    with archive.open(f"{name}.npy") as entry:
        shape, fortran, dtype = read_npy_header(entry)
        if dtype.kind not in "fiu":
            raise damaged(f"{name} holds {dtype}, not numbers")
        # Reading what is there, not what the header claims, bounds the memory.
        return np.frombuffer(entry.read(), dtype).reshape(shape, order="F" if fortran else "C")


def read_npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Shape, Fortran order and type. Raises `ValueError` if the file is no `.npy`."""
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)
