"""A model as JSON and named arrays, and both together as one `.npz` file. Nothing is pickled."""

import zipfile
import zlib
from collections.abc import Mapping
from typing import IO, Annotated, Any, Literal

import numpy as np
from pydantic import Field, StrictInt, StrictStr, ValidationError

from cospace_core.data.names import VIEW_NAME, Metric
from cospace_core.errors import InputError
from cospace_core.model.fitted import Dissimilarities, FittedView, Landmarks, Model, ViewMap
from cospace_core.numerics.arrays import Array
from cospace_core.schema import Options

FORMAT_VERSION = 1
_META = "meta"


class _ViewMeta(Options):
    input: Literal["features", "dissimilarities"]
    unit_input: bool
    unit_embedding: bool
    length: float
    metric: Metric | None = None
    cap: float | None = None
    beyond: float | None = None
    ids: list[StrictStr | StrictInt] | None
    labels: list[StrictStr | StrictInt | None] | None
    column_names: list[StrictStr] | None


class _Meta(Options):
    format: Literal["cospace-model"]
    version: int
    kind: Literal["alignment", "embedding"]
    hubness: bool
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
    return meta | {"hubness": model.hubness, "views": views}, arrays


def array_names(meta: Mapping[str, Any]) -> list[str]:
    """The arrays that `unpack_model` needs with this JSON part."""
    return [
        f"{name}.{part}"
        for name, view in meta["views"].items()
        for part in ("embedding", "mean", "projection", _extra_part(view))
    ]


def unpack_model(meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> Model:
    """The inverse of `pack_model`. It trusts its input; `read_model` does not."""
    _check_version(meta["version"])
    views = {name: _unpack_view(name, view, arrays) for name, view in meta["views"].items()}
    return Model(meta["kind"], views, meta["hubness"])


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
        raise _damaged(f"it is not a readable .npz file ({str(error)[:200]})") from error
    model = unpack_model(meta, arrays)
    first = next(iter(model.views.values())).embedding
    for name, view in model.views.items():
        _check_view(name, view, first.shape[-1] if first.ndim else 0)
    ids = [view.ids for view in model.views.values() if view.ids is not None]
    joined = model.kind == "embedding" and len(ids) == len(model.views)
    if joined and any(len(set(map(str, names))) < len(names) for names in ids):
        raise _damaged("a view repeats an id")
    return model


def _view_meta(view: FittedView) -> dict[str, Any]:
    distances = view.map.distances
    given = distances if isinstance(distances, Dissimilarities) else None
    return {
        "input": "dissimilarities" if given else "features",
        "unit_input": view.map.unit_input,
        "unit_embedding": view.map.unit_embedding,
        "length": view.length,
        "metric": distances.metric if isinstance(distances, Landmarks) else None,
        "cap": given.cap if given else None,
        "beyond": given.beyond if given else None,
        "ids": None if view.ids is None else list(view.ids),
        "labels": None if view.labels is None else list(view.labels),
        "column_names": None if view.column_names is None else list(view.column_names),
    }


def _view_arrays(view: FittedView) -> dict[str, Array]:
    arrays = {"embedding": view.embedding, "mean": view.map.mean, "projection": view.map.projection}
    if isinstance(view.map.distances, Dissimilarities):
        arrays["training_rows"] = view.map.distances.training_rows
    elif isinstance(view.map.distances, Landmarks):
        arrays["landmarks"] = view.map.distances.points
    elif view.inverse is not None:
        arrays["inverse"] = view.inverse
    return arrays


def _extra_part(view: Mapping[str, Any]) -> str:
    if view["input"] == "dissimilarities":
        return "training_rows"
    return "landmarks" if view["metric"] else "inverse"


def _unpack_view(name: str, meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> FittedView:
    part = _extra_part(meta)
    extra = arrays[f"{name}.{part}"]
    distances: Dissimilarities | Landmarks | None = None
    if part == "training_rows":
        distances = Dissimilarities(extra, meta["cap"], meta["beyond"])
    elif part == "landmarks":
        distances = Landmarks(meta["metric"], extra)
    mean, projection = arrays[f"{name}.mean"], arrays[f"{name}.projection"]
    view_map = ViewMap(mean, projection, meta["unit_input"], meta["unit_embedding"], distances)
    inverse = None if distances else extra
    embedding = arrays[f"{name}.embedding"]
    described = {field: meta[field] for field in ("ids", "labels", "length", "column_names")}
    return FittedView(view_map, embedding, inverse, **described)


def _check_version(version: int) -> None:
    if version != FORMAT_VERSION:
        raise InputError(
            "model_version",
            f"This model has format version {version}, and this release reads version "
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
        raise _damaged(f"{place[:200]}: {first['msg']}") from error


class _Version(Options, extra="ignore"):
    version: int


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    if f"{name}.npy" not in archive.namelist():
        raise _damaged(f"it has no array {name}")
    with archive.open(f"{name}.npy") as entry:
        shape, fortran, dtype = read_npy_header(entry)
        if dtype.kind not in "fiu":
            raise _damaged(f"{name} holds {dtype}, not numbers")
        # Reading what is there, not what the header claims, bounds the memory.
        return np.frombuffer(entry.read(), dtype).reshape(shape, order="F" if fortran else "C")


def read_npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Shape, Fortran order and type. Raises `ValueError` if the file is no `.npy`."""
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _check_view(name: str, view: FittedView, dimension: int) -> None:
    arrays = _view_arrays(view)
    rows, inputs = (len(a) if a.ndim else 0 for a in (view.embedding, view.map.mean))
    shapes = {
        "embedding": (rows, dimension),
        "mean": (inputs,),
        "projection": (inputs, dimension),
        "inverse": (dimension, inputs),
        "training_rows": (inputs,),
        "landmarks": (inputs, *(arrays.get("landmarks", view.embedding).shape[-1:] or (1,))),
    }
    for part, array in arrays.items():
        if array.shape != shapes[part] or array.size == 0:
            raise _damaged(f"{name}.{part} has shape {array.shape}, which does not fit the rest")
        if part == "training_rows":
            if array.dtype.kind == "f" or array.min() < 0 or array.max() >= rows:
                raise _damaged(f"{name}.{part} must hold row numbers below {rows}")
        elif array.dtype not in (np.float32, np.float64) or not np.isfinite(array).all():
            raise _damaged(f"{name}.{part} must hold finite float32 or float64 numbers")
    for field, entries in (("ids", view.ids), ("labels", view.labels)):
        if entries is not None and len(entries) != rows:
            raise _damaged(f"{name} has {rows} rows but {len(entries)} {field}")
    columns = (
        rows if "training_rows" in arrays else arrays.get("landmarks", view.map.mean).shape[-1]
    )
    if view.column_names is not None and len(view.column_names) != columns:
        raise _damaged(f"{name} has {columns} columns but {len(view.column_names)} column_names")


def _damaged(cause: str) -> InputError:
    return InputError(
        "bad_model_file", f"This is not a usable model file: {cause}. Download the model again."
    )
