"""The front function of an embedding job."""

from collections.abc import Sequence

from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.fusion.report import EmbeddingReport
from cospace_core.fusion.views import View
from cospace_core.solution import Progress, Solution, no_progress


def embed(
    views: Sequence[View], options: EmbeddingOptions, progress: Progress = no_progress
) -> Solution[EmbeddingReport]:
    raise NotImplementedError
