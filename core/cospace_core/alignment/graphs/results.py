"""The arrays and the model that a matching of graphs ends in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, eye_array

from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.report import CouplingSummary
from cospace_core.data.table import Table
from cospace_core.model.fitted import Model, rows_only_view
from cospace_core.numerics.arrays import Array, column_signs, unit_rows
from cospace_core.transport.problem import DENSE_ENTRIES

_DIMENSION, _MOST_DIMENSIONS = 16, 256
_SMOOTHINGS = 30
# Sets apart the nodes that have the same neighbours, and is far more than support reaches.
_JITTER, _REACH = 1e-2, 1e-6


class NodeMatches(NamedTuple):
    """For each of one graph's nodes (n,): its node in another or -1, and how sure that is."""

    match: Array
    confidence: Array
    support: Array

    def reversed(self, size: int) -> "NodeMatches":
        """The same, for the `size` nodes of the other graph."""
        # The last place takes what belongs to no node.
        opposite = NodeMatches(np.full(size + 1, -1), np.zeros(size + 1), np.zeros(size + 1))
        for spread, values in zip(opposite, (np.arange(len(self.match)), *self[1:]), strict=True):
            spread[self.match] = values
        return NodeMatches(*(spread[:-1] for spread in opposite))

    def supported(self) -> "NodeMatches":
        kept = self.support >= 0.5
        return NodeMatches(np.where(kept, self.match, -1), self.confidence * kept, self.support)

    def arrays(self, view: str) -> dict[str, Array]:
        return {f"{view}.{name}": values for name, values in self._asdict().items()}


def coupling(
    shares: Any, supported: Array, options: AlignmentOptions
) -> tuple[dict[str, Array], CouplingSummary]:
    """The pairs' `shares` (n, m), with a mass of 1. Without `overlap`, marginals are uniform."""
    count, width = shares.shape
    if options.shares != (1, 1) and supported.any():
        plan = coo_array(
            diags_array(1.0 * supported) @ shares / shares.sum(axis=1)[supported].sum()
        )
    else:
        shares = (
            shares / max(count, width) / max(shares.sum(axis=0).max(), shares.sum(axis=1).max(), 1)
        )
        rest = [
            (1 / size - shares.sum(axis=axis)).clip(0) for size, axis in ((count, 1), (width, 0))
        ]
        plan = coo_array(shares + _north_west(*rest))
    arrays: dict[str, Array] = {
        "coupling.rows": plan.row.astype(np.int64),
        "coupling.columns": plan.col.astype(np.int64),
        "coupling.mass": plan.data,
    }
    if count * width <= DENSE_ENTRIES:
        arrays["coupling.dense"] = plan.toarray()
    return arrays, CouplingSummary(
        entries=plan.nnz,
        kept_mass=1,
        marginal_error=0,
        unmatched_source=count - supported.sum(),
        unmatched_target=width - supported.sum(),
    )


def _north_west(rows: Array, columns: Array) -> csr_array:
    """A sparse plan with these marginals, by the north-west corner rule."""
    edges = np.unique(np.concatenate([[0], rows.cumsum(), columns.cumsum()]))
    real = np.diff(edges) > 1e-14
    middles = ((edges[1:] + edges[:-1]) / 2)[real]
    ends = tuple(np.searchsorted(it.cumsum()[:-1], middles) for it in (rows, columns))
    return csr_array((np.diff(edges)[real], ends), shape=(len(rows), len(columns)))


def joint_model(
    nodes: Mapping[str, Table], items: Sequence[Array], options: AlignmentOptions
) -> Model:
    """A spectral embedding of all graphs as one. Nodes with the same item are a single point."""
    size = 1 + max(int(own.max()) for own in items)
    joined = eye_array(size, format="csr") * 1e-9
    for table, own in zip(nodes.values(), items, strict=True):
        edges = abs(csr_array(table.values)).sqrt().tocoo()
        joined = joined + csr_array(
            (edges.data / edges.data.mean(), (own[edges.row], own[edges.col])), (size, size)
        )
    dimension = min(options.dimension or _DIMENSION, _MOST_DIMENSIONS, size - 1)
    points = _spectral(csr_array(joined + joined.T), dimension, np.random.default_rng(options.seed))
    views = {
        name: replace(
            rows_only_view(points[own], table.ids, table.labels),
            reach={other: _REACH for other in nodes if other != name},
        )
        for (name, table), own in zip(nodes.items(), items, strict=True)
    }
    return Model("alignment", views)


def _spectral(graph: csr_array, dimension: int, rng: np.random.Generator) -> Array:
    """Roughly the top eigenvectors after the first of the regularised `D^-1/2 A D^-1/2`, with rows
    of length 1 (Qin and Rohe 2013)."""
    degrees = graph.sum(axis=1)
    scales = diags_array((degrees + degrees.mean()) ** -0.5)
    smoother = scales @ graph @ scales
    basis = rng.normal(size=(len(degrees), dimension + 1))
    for step in range(1, _SMOOTHINGS + 1):
        basis += 1.5 * (smoother @ basis)
        basis = basis if step % 10 else np.linalg.qr(basis)[0]
    vectors = basis @ np.linalg.eigh(basis.T @ (smoother @ basis))[1][:, ::-1]
    points = unit_rows(vectors * column_signs(vectors))[:, 1:]
    return np.asarray(points + _JITTER * rng.normal(size=points.shape))
