"""The Python client of a cospace service: arrays, data frames or paths in, numpy out."""

from cospace_client.client import Client
from cospace_client.errors import CospaceError, JobError, ServiceError, UnreachableError
from cospace_client.inputs import Dataset, View
from cospace_client.job import Job, Progress
from cospace_client.model import Classification, Matches, Model
from cospace_client.result import Coupling, Result, Usage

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
