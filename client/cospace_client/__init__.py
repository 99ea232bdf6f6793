"""The Python client of a cospace service: arrays, data frames or paths in, numpy out.

`import cospace` runs the same jobs in process, and shares the inputs, results and models here.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cospace_client.errors import CospaceError, JobError, ServiceError, UnreachableError
from cospace_client.inputs import Dataset, View
from cospace_client.model import Classification, Matches, Model
from cospace_client.result import Coupling, Progress, Result, Usage

if TYPE_CHECKING:
    from cospace_client.client import Client
    from cospace_client.job import Job

__all__ = [
    "Classification",
    "Client",
    "CospaceError",
    "Coupling",
    "Dataset",
    "Job",
    "JobError",
    "Matches",
    "Model",
    "Progress",
    "Result",
    "ServiceError",
    "UnreachableError",
    "Usage",
    "View",
]


def __getattr__(name: str) -> object:
    """These two import httpx, for which the library has no use."""
    if name in ("Client", "Job"):
        return getattr(import_module(f"{__name__}.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
