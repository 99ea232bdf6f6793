"""Files in an S3 bucket. The endpoint and the credentials come from AWS's usual variables."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import IO, Any

import boto3  # type: ignore[import-untyped]
from boto3.exceptions import Boto3Error  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

from cospace_worker.settings import S3, Settings
from cospace_worker.store.disks import check_room
from cospace_worker.store.errors import refusal
from cospace_worker.store.places.folder import READ_BYTES

_CONFIG = Config(
    connect_timeout=3, read_timeout=30, retries={"max_attempts": 1}, max_pool_connections=64
)
# A session keeps the descriptions of the service, which would take each fork 0.1 s to load.
_session = cache(boto3.Session)


@cache
def _client(pid: int) -> Any:
    """One for each process, since a fork must not share its parent's connections."""
    return _session().client("s3", config=_CONFIG)


class Bucket:
    def __init__(self, url: str, settings: Settings) -> None:
        self._name, _, prefix = url.removeprefix(S3).partition("/")
        self._prefix = prefix and f"{prefix}/"
        self._settings = settings
        with _s3():
            pass

    def keys(self) -> Iterator[str]:
        with _s3() as s3:
            pages = s3.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._name, Prefix=self._prefix):
                keys = (it["Key"].removeprefix(self._prefix) for it in page.get("Contents", ()))
                yield from (key for key in keys if key and not key.endswith("/"))

    def exists(self, key: str) -> bool:
        try:
            self._size(key)
        except FileNotFoundError:
            return False
        return True

    def open(self, key: str) -> IO[bytes]:
        with ExitStack() as on_failure, _s3() as s3:
            file = on_failure.enter_context(self._scratch(self._size(key)))
            s3.download_fileobj(Fileobj=file, **self._at(key))
            file.seek(0)
            on_failure.pop_all()
            return file

    def read(self, key: str, start: int, size: int) -> Iterator[bytes]:
        with _s3() as s3:
            reply = s3.get_object(Range=f"bytes={start}-{start + size - 1}", **self._at(key))
            with closing(reply["Body"]) as body:
                yield from body.iter_chunks(READ_BYTES)

    @contextmanager
    def create(
        self, key: str, draft: str, may_replace: Callable[[], bool] = lambda: True
    ) -> Iterator[IO[bytes]]:
        with self._scratch(0) as file:
            yield file
            if not may_replace() and self.exists(key):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), key)
            file.seek(0)
            with _s3() as s3:
                self._abort_uploads(s3, key)
                s3.upload_fileobj(Fileobj=file, **self._at(key))

    def remove(self, key: str) -> None:
        with _s3() as s3:
            self._abort_uploads(s3, key)
            s3.delete_object(**self._at(key))

    def _abort_uploads(self, s3: Any, key: str) -> None:
        """The parts that a killed process sent are hidden, but take room."""
        found = s3.list_multipart_uploads(Bucket=self._name, Prefix=self._prefix + key)
        for upload in found.get("Uploads", ()):
            if upload["Key"] == self._prefix + key:
                s3.abort_multipart_upload(UploadId=upload["UploadId"], **self._at(key))

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._name, "Key": self._prefix + key}

    def _size(self, key: str) -> int:
        with _s3() as s3:
            return int(s3.head_object(**self._at(key))["ContentLength"])

    def _scratch(self, size: int) -> IO[bytes]:
        """A file without a name, which goes with its process."""
        folder = self._settings.data_dir
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        check_room(folder, size, self._settings)
        return tempfile.TemporaryFile(dir=folder)


@contextmanager
def _s3() -> Iterator[Any]:
    try:
        yield _client(os.getpid())
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        if code in ("404", "NoSuchKey"):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from None
        raise refusal("storage_unavailable", {"cause": f"S3 answered {code}"}) from error
    except (BotoCoreError, Boto3Error) as error:
        raise refusal("storage_unavailable", {"cause": f"S3: {type(error).__name__}"}) from error
