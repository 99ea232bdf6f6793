import os
import sys
from pathlib import Path

import pytest

from tests.client.samples import write_samples


@pytest.fixture
def workspace(service, tmp_path, monkeypatch):
    """A user's folder and environment, with a service running."""
    monkeypatch.chdir(write_samples(tmp_path))
    monkeypatch.setenv("COSPACE_URL", service.url)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path
