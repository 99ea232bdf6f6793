"""Which shards a transform maps, and where it may read and write."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel, Field

from cospace_core.errors import InputError
from cospace_core.schema import Options
from cospace_worker.settings import S3, Settings, place_url
from cospace_worker.store.places import place_at

NPY = ".npy"
_ENDINGS = (NPY, ".parquet", ".parq", ".pq")
_PATH = {"min_length": 1, "max_length": 1000, "pattern": r"^[^\x00-\x1f]+$"}


class TransformRequest(Options):
    model: str = Field(max_length=200, description="A kept name, or a job's id.")
    view: str = Field(max_length=200, description="The view that the rows belong to.")
    to: str | None = Field(None, max_length=200, description="By default, the common space.")
    input: str = Field(description="A folder of Parquet or .npy shards, or one shard.", **_PATH)  # type: ignore[call-overload]
    output: str = Field(description="The folder for the mapped shards.", **_PATH)  # type: ignore[call-overload]
    column: str | None = Field(None, max_length=1000, description="Parquet's column of vectors.")
    if_exists: Literal["refuse", "skip", "replace"] = Field(
        "refuse", description="What to do if the output holds files: `skip` resumes a transform."
    )


class TransformResult(BaseModel):
    input: str
    output: str
    shards: int = Field(description="How many this job wrote.")
    rows: int = Field(description="In those shards.")
    skipped: int = Field(description="Shards that the output already had.")
    ignored: int = Field(description="Files in the input that are not shards.")


class Plan(BaseModel, frozen=True):
    """`input` and `output` are resolved folders, and `shards` the keys to map between them.

    `model` is the blob of the model's maps.
    """

    request: TransformRequest
    roots: list[str]
    input: str
    output: str
    shards: list[str]
    skipped: int
    ignored: int
    model: str = ""


def plan_transform(request: TransformRequest, settings: Settings) -> Plan:
    roots = settings.transform_roots
    input, output = (confined(it, roots) for it in (request.input, request.output))
    if _holds(input, output) or _holds(output, input):
        raise InputError("bad_output", "input and output must lie apart, neither inside the other.")
    if not output.startswith(S3) and any(map(Path.is_file, [Path(output), *Path(output).parents])):
        raise InputError("bad_output", "output must be a folder, and a file is in its way.")
    shards, ignored = _find_shards(input, settings)
    if not shards and input.lower().endswith(_ENDINGS):
        input, _, name = input.rpartition("/")
        shards = [name] if place_at(input, settings).exists(name) else []
    if not shards:
        raise InputError(
            "no_shards", "input holds no .parquet or .npy file. It is a path on the service's side."
        )
    for shard in shards:
        check_shard(input, output, shard, roots)

    there = filter(_is_data, place_at(output, settings).keys())
    if request.if_exists == "refuse" and (found := next(there, None)):
        raise already_there(found)
    done = set(there if request.if_exists == "skip" else ())
    wanted = [shard for shard in shards if shard not in done]
    return Plan(
        request=request,
        roots=roots,
        input=input,
        output=output,
        shards=wanted,
        skipped=len(shards) - len(wanted),
        ignored=ignored,
    )


def check_shard(input: str, output: str, shard: str, roots: Sequence[str]) -> None:
    """Links may lead anywhere, and may change between the plan and the task."""
    source = confined(f"{input}/{shard}", roots)
    destination = confined(f"{output}/{shard}".rpartition("/")[0], roots)
    if _holds(output, source) or (_holds(input, destination) and not _holds(output, destination)):
        raise InputError("bad_output", f"A link leads {shard[:200]!r} from input into output.")
    if not source.startswith(S3) and not Path(source).is_file():
        raise InputError("unreadable_file", f"{shard[:200]!r} is not a file, or has gone.")


def confined(location: str, roots: Sequence[str]) -> str:
    """The location with its links resolved, if that lies under a root. The first is the default."""
    if roots and not location.startswith("/") and "://" not in location:
        location = f"{roots[0]}/{location}"
    try:
        resolved = _resolved(place_url(location))
    except (ValueError, OSError, RuntimeError):
        resolved = ".."
    if ".." in resolved.split("/") or not any(_holds(_resolved(it), resolved) for it in roots):
        where = f"is not under {', '.join(roots)}" if roots else "is under no root, as none is set"
        raise InputError(
            "outside_roots",
            f"{location[:200]!r} {where}. The service's operator lists the folders and buckets "
            "that transforms may use in COSPACE_TRANSFORM_ROOTS.",
        )
    return resolved


def already_there(key: str) -> InputError:
    return InputError(
        "output_exists",
        f"output already holds {key[:200]!r}. Name an empty folder, or set if_exists to skip (to "
        "resume) or to replace.",
    )


def _find_shards(input: str, settings: Settings) -> tuple[list[str], int]:
    shards, others = [], 0
    for key in filter(_is_data, place_at(input, settings).keys()):
        if key.endswith("/"):
            raise InputError(
                "unreadable_file", f"{key[:200]!r} is a link to a folder. Map that folder itself."
            )
        if key.lower().endswith(_ENDINGS):
            shards.append(key)
        else:
            others += 1
        if max(len(shards), others) > settings.max_shards:
            raise InputError(
                "too_large",
                f"input holds more than {settings.max_shards} files (COSPACE_MAX_SHARDS). Map its "
                "subfolders one by one.",
            )
    return sorted(shards), others


def _is_data(key: str) -> bool:
    """Spark and Arrow hide their markers and drafts behind `.` or `_`, but not a `_key=value`."""
    parts = PurePosixPath(key).parts
    return not any(it[0] in "./" or (it[0] == "_" and "=" not in it) for it in parts)


def _resolved(url: str) -> str:
    return url if url.startswith(S3) else str(Path(url).resolve())


def _holds(folder: str, location: str) -> bool:
    return f"{location}/".startswith(f"{folder.rstrip('/')}/")
