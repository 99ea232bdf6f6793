import pytest

from cospace_app.readers import ReadOptions, read_file
from cospace_core.errors import InputError


@pytest.fixture
def read(tmp_path_factory):
    """Reads text, bytes or a path, and gives the table and the report."""

    def read(content, filename="data.csv", limits=None, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path_factory.mktemp("upload") / "body"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, filename, ReadOptions(**options), limits)

    return read


@pytest.fixture
def refusal(read):
    """Like `read`, for a file that must be refused: gives `code: detail`."""

    def refusal(*arguments, **options):
        with pytest.raises(InputError) as caught:
            read(*arguments, **options)
        return f"{caught.value.code}: {caught.value.detail}"

    return refusal
