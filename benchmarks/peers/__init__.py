"""Runs other tools, each in a virtual environment that is made on first use.

A peer is a script in this folder with `REQUIREMENTS`, a list of packages, and
`prepare(**inputs)`, which returns the function to time. That function returns a dict of arrays.
"""

import ast
import hashlib
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from platformdirs import user_cache_path

from cospace_core.numerics.arrays import Array

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class PeerRun:
    outputs: dict[str, Array]
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


def run_peer(script: str, inputs: dict[str, ArrayLike], repeats: int = 1) -> PeerRun:
    """The fastest of `repeats` calls on one core, without imports and what `prepare` does."""
    path = _FOLDER / f"{script}.py"
    python = _environment(_requirements(path))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
        subprocess.run([python, "-P", _FOLDER / "host.py", path, folder, str(repeats)], check=True)
        with np.load(folder / "outputs.npz") as outputs:
            return PeerRun(dict(outputs), **json.loads((folder / "usage.json").read_text()))


def _requirements(script: Path) -> list[str]:
    """Read without importing: the script's own imports are not installed here."""
    for node in ast.parse(script.read_text()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "REQUIREMENTS":
            return sorted(ast.literal_eval(node.value))
    raise ValueError(f"{script.name} has no REQUIREMENTS.")


def _environment(requirements: list[str]) -> Path:
    digest = hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12]
    folder = user_cache_path("cospace") / "peers" / digest
    python, finished = folder / "bin" / "python", folder / "installed.txt"
    if not finished.exists():
        print(f"Installing {', '.join(requirements)} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([python, *install, "numpy", *requirements], check=True, stdout=sys.stderr)
        finished.write_text("\n".join(requirements))
    return python
