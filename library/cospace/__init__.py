"""Alignments and embeddings in this process: no server, and no Redis.

`align` and `embed` take what the client's methods of those names take, and give the same answers.

>>> import numpy as np
>>> points = np.random.default_rng(0).normal(size=(30, 3))
>>> result = align(points, 2 * points[::-1])
>>> result.verdict, result.matches()[0]["target"]
('reliable', 29)

The readers and solvers are imported at the first call, which keeps `import cospace` quick.
"""

from typing import Any

from cospace.errors import InputError
from cospace_client import (
    Classification,
    CospaceError,
    Coupling,
    Matches,
    Model,
    Progress,
    Result,
    Usage,
    View,
)
from cospace_client.inputs import Data, Views
from cospace_client.plain import FilePath
from cospace_client.result import OnProgress

__all__ = [
    "Classification",
    "CospaceError",
    "Coupling",
    "InputError",
    "Matches",
    "Model",
    "Progress",
    "Result",
    "Usage",
    "View",
    "align",
    "embed",
    "load",
]


def align(*sets: Data | View, progress: OnProgress | bool | None = None, **options: Any) -> Result:
    """Put sets whose rows are not paired into one space.

    Give a source and a target, a dict or list of views, or one `View` with `groups`. Each is an
    array of shape (rows, columns), a data frame, a sparse matrix, AnnData or a path. `options`
    are the fields of an alignment request, such as `anchors`, `map` and `shared_features`.

    Long work shows its progress in a terminal or notebook. `progress=False` hides that, and a
    function is called with each `Progress` instead.
    """
    from cospace.running import run

    return run("alignment", lambda loader: loader.alignment(sets, options), progress)


def embed(views: Views, *, progress: OnProgress | bool | None = None, **options: Any) -> Result:
    """Put views of the same objects into one space. A list's views are `view1`, `view2`, ...

    `options` are the fields of an embedding request. Data and `progress` are as in `align`.
    """
    from cospace.running import run

    return run("embedding", lambda loader: loader.embedding(views, options), progress)


def load(path: FilePath) -> Model:
    """The model in a file from `Model.save`, a service or the command line."""
    from cospace.model import LocalModel

    return LocalModel.load(path)
