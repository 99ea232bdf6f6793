"""From the search's result to the final map."""

from cospace_core.alignment.fit.common_space import CommonSpace
from cospace_core.alignment.fit.refine import refine
from cospace_core.alignment.fit.stiff import as_it_stands
from cospace_core.alignment.search.result import SearchResult
from cospace_core.alignment.task import Task
from cospace_core.solution import Progress, no_progress


def fit(task: Task, found: SearchResult, progress: Progress = no_progress) -> CommonSpace:
    if found.final:
        return CommonSpace(as_it_stands(found.space, found.estimate, task.options))
    return CommonSpace(refine(task, found.space, found.estimate, progress))
