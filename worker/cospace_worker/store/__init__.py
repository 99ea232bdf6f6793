"""Everything that the service keeps. All calls block, and may be made from any thread."""

from cospace_worker.settings import Settings
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.jobs import Jobs
from cospace_worker.store.link import Link
from cospace_worker.store.models import Models
from cospace_worker.store.runs import Runs
from cospace_worker.store.shelf import Shelf
from cospace_worker.store.tables import Datasets
from cospace_worker.store.transforms import Transforms
from cospace_worker.store.upkeep import Upkeep


class Store:
    def __init__(self, settings: Settings) -> None:
        link = Link(settings)
        self.settings = settings
        self.redis = link.redis
        self.shelf = Shelf(link, settings)
        self.blobs = Blobs(link, self.shelf)
        self.datasets = Datasets(link)
        self.jobs = Jobs(link, self.shelf)
        self.runs = Runs(link, self.blobs)
        self.models = Models(link, self.blobs)
        self.transforms = Transforms(link, settings)
        self.upkeep = Upkeep(link, settings)
