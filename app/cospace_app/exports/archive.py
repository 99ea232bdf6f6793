"""Several downloads as one zip archive."""

import time
import zipfile
from collections.abc import Iterable, Iterator

from cospace_app.exports.sink import Sink


def bundle(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """A zip of (name, content) pairs. Nothing is compressed: floats would barely shrink."""
    sink = Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in files:
            with archive.open(_entry(name), "w", force_zip64=True) as member:
                for chunk in content:
                    member.write(chunk)
                    yield sink.drain()
    yield sink.drain()


def _entry(name: str) -> zipfile.ZipInfo:
    # Names come from views, which users name, and must not lead out of the folder.
    entry = zipfile.ZipInfo(name.translate(str.maketrans("/\\:\0", "____")), time.gmtime()[:6])
    entry.external_attr = 0o644 << 16
    return entry
