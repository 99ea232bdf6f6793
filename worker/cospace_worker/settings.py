"""Every setting of the service. Each is read from the variable `COSPACE_` + its name."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from cospace_worker.resources import cores, memory_bytes

Bytes = Annotated[ByteSize, Field(gt=0)]

S3 = "s3://"
PATH_PREFIX = r"(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*"


def place_url(url: str) -> str:
    """An absolute path, or `s3://BUCKET/PREFIX`, with no slash at the end."""
    if re.fullmatch(r"s3://[\w.-]+(/[^?]*)?", url):
        return url.rstrip("/")
    if "://" in url.removeprefix("file://"):
        raise ValueError("give a folder, or s3://BUCKET/PREFIX")
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    return str(Path(path).expanduser().absolute())


PlaceUrl = Annotated[str, AfterValidator(place_url)]


class SetupError(Exception):
    """The service cannot start. The message tells its operator what to change."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COSPACE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    root_path: str = Field("", pattern=f"^{PATH_PREFIX}/?$")
    api_key: SecretStr | None = None
    workers: int = Field(default_factory=cores, ge=0)
    data_dir: Path = user_data_path("cospace")
    redis_url: SecretStr | None = None
    redis_password: SecretStr | None = None
    blob_url: PlaceUrl | None = None
    # Below this, a file's round trips cost more than its bytes cost Redis.
    large_array_bytes: Bytes = ByteSize(4 << 20)
    transform_roots: Annotated[list[PlaceUrl], NoDecode] = []
    persist: bool = True
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    ttl_seconds: PositiveFloat = 24 * 3600
    # Long enough for a worker on a crowded machine, short enough to rerun a job within 30 s.
    lease_seconds: PositiveFloat = 10
    # How long a job may hold the worker that is kept for short jobs while others wait for it.
    short_job_seconds: PositiveFloat = 10
    upload_idle_seconds: PositiveFloat = 60
    download_idle_seconds: PositiveFloat = 60

    max_body_bytes: Bytes = ByteSize(64 << 30)
    max_json_bytes: Bytes = ByteSize(64 << 20)
    max_json_depth: int = Field(32, ge=6, le=200)
    max_decompressed_bytes: Bytes = ByteSize(4 << 30)
    max_read_seconds: PositiveFloat = 600
    max_rows: PositiveInt = 10_000_000
    max_columns: PositiveInt = 1_000_000
    max_views: PositiveInt = 64
    max_queue_depth: PositiveInt = 5000
    max_shards: PositiveInt = 100_000
    max_stored_bytes: Bytes | None = None
    min_free_bytes: Bytes | None = None
    max_job_bytes: Bytes = Field(default_factory=lambda: ByteSize(memory_bytes() * 3 // 4))
    max_job_seconds: PositiveFloat = 3600
    max_attempts: PositiveInt = 3
    max_query_pairs: PositiveInt = 4_000_000_000
    max_reply_values: PositiveInt = 20_000_000

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: object) -> object:
        """Kubernetes sets COSPACE_PORT=tcp://ADDRESS in every pod beside a service `cospace`."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("transform_roots", mode="before")
    @classmethod
    def _split_at_commas(cls, roots: object) -> object:
        return list(filter(None, map(str.strip, roots.split(",")))) if type(roots) is str else roots

    @property
    def redis_budget(self) -> int:
        """The most that is stored in Redis itself."""
        return self.max_stored_bytes or memory_bytes() // 2

    def with_redis(self, url: str) -> "Settings":
        return self.model_copy(update={"redis_url": SecretStr(url)})


def read_settings(flags: dict[str, Any]) -> Settings:
    try:
        return Settings(**flags)
    except ValidationError as error:
        # pydantic's own message would show the value, which may be a secret.
        fault = error.errors()[0]
        name, message = str(fault["loc"][0]).upper(), fault["msg"].removeprefix("Value error, ")
        raise SetupError(f"COSPACE_{name}: {message}.") from None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def readable_size(count: float) -> str:
    return ByteSize(count).human_readable(separator=" ")
