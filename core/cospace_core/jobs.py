"""The one place that knows what each kind of job checks, needs and runs.

A job's inputs are tables under these names:

    VIEW                a view; an alignment's two sides are the views `source` and `target`
    VIEW.features       the attributes of a graph's nodes
    anchors             known pairs of an alignment's first two views
    FIRST.SECOND.anchors    known pairs of any two

The solvers are imported on first use, so that a process which only checks jobs never loads them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.naming import view_name
from cospace_core.data.table import Id, Label, Table, check_lengths, with_row_names
from cospace_core.data.views import View, ViewOptions
from cospace_core.errors import InputError
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.schema import Report
from cospace_core.solution import Progress, Solution, no_progress

Kind: TypeAlias = Literal["alignment", "embedding"]

ANCHORS = "anchors"
FEATURES = "features"
# A node's coordinates and its part of the coupling, whatever its degree.
_BYTES_A_NODE = 500
# A flexible map has a bump at no more of the known pairs than this.
_MOST_KERNEL_PAIRS = 10_000


class Estimate(NamedTuple):
    """Bytes: the solver's peak beyond its inputs, and the result's arrays."""

    working: int
    result: int


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a request says about a table, which replaces what its file said.

    `view` holds `ViewOptions`. A view that was split off a table has its `rows` there, and its
    `group` as the table spelt it.
    """

    view: Mapping[str, Any] = field(default_factory=dict)
    ids: Sequence[Id] | None = None
    labels: Sequence[Label] | None = None
    weights: Sequence[float] | None = None
    groups: Sequence[Label] | None = None
    rows: Sequence[int] | None = None
    group: str | None = None

    def applied_to(self, table: Table) -> Table:
        weights = None if self.weights is None else np.array(self.weights, float)
        given: dict[str, Any] = {"ids": self.ids, "labels": self.labels, "groups": self.groups}
        given["weights"] = weights
        return replace(table, **{name: it for name, it in given.items() if it is not None})


@dataclass(frozen=True)
class Job:
    """What is asked. Its methods take the tables, each with its description applied."""

    kind: Kind
    options: Mapping[str, Any]
    inputs: Mapping[str, Description]

    @property
    def view_names(self) -> list[str]:
        names = [name for name in self.inputs if "." not in name]
        return names if self.kind == "embedding" else [it for it in names if it != ANCHORS]

    def check(self, tables: Mapping[str, Table]) -> Estimate:
        """Refuse what cannot be solved, and say how much memory the rest needs."""
        views = self._views(tables)
        if self.kind == "embedding":
            from cospace_core.fusion import checks

            options = EmbeddingOptions(**self.options)
            problem = checks.check_embedding(views, options)
            checks.check_shapes(problem)
            working = checks.estimate_embedding_bytes(problem, options)
            return Estimate(working, checks.estimate_embedding_result_bytes(problem, options))
        from cospace_core.alignment.set_checks import check_sets

        alignment = AlignmentOptions(**self.options)
        anchors = self._anchors(tables)
        checked = check_sets(views, alignment, anchors)
        working = checked.working_bytes + _kernel_bytes(checked.views, alignment, anchors)
        return Estimate(working, _alignment_result_bytes(checked.views))

    def solve(
        self, tables: Mapping[str, Table], progress: Progress = no_progress
    ) -> Solution[Report]:
        views = self._views(tables)
        solution: Solution[Report]
        if self.kind == "embedding":
            from cospace_core.fusion.embed import embed

            solution = embed(views, EmbeddingOptions(**self.options), progress)
        else:
            from cospace_core.alignment.sets import align_sets

            options = AlignmentOptions(**self.options)
            solution = align_sets(views, options, self._anchors(tables), progress)
        rows = {f"{name}.rows": np.array(it.rows) for name, it in self.inputs.items() if it.rows}
        said = solution.report.model_dump(include={"quality", "notes"})
        model = replace(solution.model, verdict=said["quality"]["verdict"])
        report = solution.report.model_copy(update={"notes": self._notes(tables) + said["notes"]})
        return Solution(report=report, model=model, arrays={**solution.arrays, **rows})

    def _notes(self, tables: Mapping[str, Table]) -> list[str]:
        """What became of an alignment's groups."""
        if renamed := [
            f"{it.group[:100]!r} is {name}"
            for name, it in self.inputs.items()
            if it.group and it.group != name
        ]:
            return [f"Some groups go by other names as views: {', '.join(renamed)}."]
        if self.kind == "alignment" and any(tables[name].groups for name in self.view_names):
            return ["The groups were not used: an alignment splits a table only if it is alone."]
        return []

    def _views(self, tables: Mapping[str, Table]) -> list[View]:
        own = [tables[name] for name in self.view_names]
        own = with_row_names(own) if self.kind == "embedding" else own
        return [
            View(
                table,
                ViewOptions(**{**self.inputs[name].view, "name": name}),
                tables.get(f"{name}.{FEATURES}"),
            )
            for name, table in zip(self.view_names, own, strict=True)
        ]

    def _anchors(self, tables: Mapping[str, Table]) -> dict[tuple[str, str], Table]:
        first, second = self.view_names[:2]
        anchors = {(first, second): tables[ANCHORS]} if ANCHORS in tables else {}
        for name, table in tables.items():
            match name.split("."):
                case [source, target, "anchors"]:
                    anchors[source, target] = table
        for name in {name for pair in anchors for name in pair} - set(self.view_names):
            known = ", ".join(self.view_names)
            raise InputError("bad_anchors", f"anchors name a view {name!r}; the views are {known}.")
        return anchors


def _kernel_bytes(
    views: Sequence[View], options: AlignmentOptions, anchors: Mapping[tuple[str, str], Table]
) -> int:
    """A flexible map on n known pairs solves with two (n, n) matrices in single precision."""
    counts = [table.rows for table in anchors.values()]
    counts += [min(view.table.rows for view in views)] * options.anchor_ids
    return 8 * min(sum(counts), _MOST_KERNEL_PAIRS) ** 2 if options.map == "flexible" else 0


def _alignment_result_bytes(views: Sequence[View]) -> int:
    """Embeddings take about as much as their inputs, and a small coupling is also kept whole."""
    from cospace_core.alignment.checks import DENSE_COUPLING_ENTRIES

    total = 8 * min(views[0].table.rows * views[1].table.rows, DENSE_COUPLING_ENTRIES)
    for view in views:
        values = view.table.values
        stored = values.nbytes if isinstance(values, np.ndarray) else 2 * values.data.nbytes
        total += _BYTES_A_NODE * view.table.rows if view.options.kind == "graph" else stored
    return total


def split_view(whole: Description, table: Table, most: int) -> dict[str, tuple[Description, Table]]:
    """A view for each of the table's groups, named after it, in order of first appearance.

    Rows without ids are named by their numbers in the whole table.
    """
    place = f"View {whole.view['name']!r}"
    if table.groups is None or whole.view.get("kind", "features") != "features":
        raise InputError(
            "bad_groups",
            f"{place} is the only set. Give a source and a target, or split a table of features "
            "by its `groups` (in a file, by `group_column`).",
        )
    per_row = {name: getattr(table, name) for name in ("ids", "labels", "weights", "groups")}
    check_lengths(table.rows, place, **per_row)
    members: dict[str, list[int]] = {}
    for row, group in enumerate(table.groups):
        if group is None:
            raise InputError("bad_groups", f"{place} has no group at row {row}. Give each one.")
        members.setdefault(str(group), []).append(row)
    if not 2 <= len(members) <= most:
        detail = f"{place} can be split into 2 to {most} groups, and has {len(members)}."
        raise InputError("bad_groups", detail)
    table = replace(table, ids=table.ids or range(table.rows), groups=None)
    views: dict[str, tuple[Description, Table]] = {}
    for number, (group, rows) in enumerate(members.items(), 1):
        name = view_name(group, number, [ANCHORS, *views])
        described = Description(view={**whole.view, "name": name}, rows=rows, group=group)
        views[name] = described, table.take(np.array(rows))
    return views
