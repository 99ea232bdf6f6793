"""Tables as blobs, and datasets: the tables that users have uploaded."""

from dataclasses import fields
from datetime import datetime
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, Json
from redis import ResponseError
from scipy.sparse import csr_array

from cospace_core.data.table import Table
from cospace_core.numerics.arrays import Array, Matrix
from cospace_core.numerics.parallel import blocks
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.errors import cannot_save
from cospace_worker.store.link import Link

_SPARSE_PARTS = ("data", "indices", "indptr")
_DESCRIPTIONS = [it.name for it in fields(Table) if it.name not in ("values", "weights")]


class TableInfo(BaseModel, frozen=True):
    rows: int
    columns: int
    dtype: str
    sparse: bool
    has_ids: bool
    has_labels: bool
    has_weights: bool
    has_pairs: bool
    has_groups: bool = False
    missing: int = Field(0, description="How many values are missing.")
    bytes: int = Field(description="The size of its arrays in memory.")
    read: dict[str, Any] | None = Field(None, description="How the file was read.")


class StoredTable(BaseModel, frozen=True):
    blob: str
    info: TableInfo


class Dataset(BaseModel, frozen=True):
    id: str
    blob: str
    info: Annotated[TableInfo, Json]
    filename: str | None = None
    expires_at: datetime


def write_table(blobs: Blobs, table: Table, read: dict[str, Any] | None = None) -> StoredTable:
    values = table.values
    arrays: dict[str, Array] = (
        {"values": values}
        if isinstance(values, np.ndarray)
        else {part: getattr(values, part) for part in _SPARSE_PARTS}
    )
    if table.weights is not None:
        arrays["weights"] = table.weights
    meta = {"shape": values.shape} | {field: getattr(table, field) for field in _DESCRIPTIONS}
    info = TableInfo(
        rows=table.rows,
        columns=table.columns,
        dtype=values.dtype.name,
        sparse="values" not in arrays,
        has_ids=table.ids is not None,
        has_labels=table.labels is not None,
        has_weights=table.weights is not None,
        has_pairs=table.pairs is not None,
        has_groups=table.groups is not None,
        missing=_count_missing(values) if isinstance(values, np.ndarray) else 0,
        bytes=sum(array.nbytes for array in arrays.values()),
        read=read,
    )
    return StoredTable(blob=blobs.write(meta, arrays), info=info)


def read_table(blobs: Blobs, blob: str, stand_in: Array | None = None) -> Table:
    """With `stand_in`, that takes the place of the dense values, which are then not fetched."""
    meta, arrays = blobs.load(blob, skip=None if stand_in is None else "values")
    values: Matrix | None = arrays.get("values", stand_in)
    if values is None:
        data, indices, indptr = (arrays[part] for part in _SPARSE_PARTS)
        values = csr_array((data, indices, indptr), shape=tuple(meta["shape"]))
    described = {field: meta.get(field) for field in _DESCRIPTIONS}
    described["pairs"] = meta["pairs"] and [(first, second) for first, second in meta["pairs"]]
    return Table(values, weights=arrays.get("weights"), **described)


def _count_missing(values: Array) -> int:
    """Block by block, since the values may be a mapped file that is larger than memory."""
    cuts = blocks(len(values), 1 + (1 << 18) // max(1, values.shape[1]))
    return sum(int(np.count_nonzero(np.isnan(values[cut]))) for cut in cuts)


class Datasets:
    def __init__(self, link: Link) -> None:
        self._link = link

    def add(self, id: str, table: StoredTable, filename: str | None) -> Dataset:
        info = table.info.model_dump_json()
        return Dataset(
            **self._link.commit("add_dataset", id=id, blob=table.blob, info=info, filename=filename)
        )

    def get(self, id: str) -> Dataset:
        return Dataset(**self._link.call("get_dataset", id=id))

    def use(self, id: str, filename: str | None = None) -> Dataset:
        """As `get`, and its time to live starts again."""
        try:
            return Dataset(**self._link.call("use_dataset", id=id, filename=filename))
        except ResponseError as error:
            if not cannot_save(error):
                raise
            return self.get(id)

    def delete(self, id: str) -> None:
        """Jobs that wait for it or run on it keep its bytes until they end."""
        self._link.commit("delete_dataset", id=id)
