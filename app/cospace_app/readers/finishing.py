"""What happens to a table of any format: turning it over, and accounting for its gaps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cospace_app.readers.arrays.named import Stored, read_named
from cospace_app.readers.names import as_written, is_label_name
from cospace_app.readers.source import Reading, Source, listing, quoted
from cospace_core.data.hints import input_hints
from cospace_core.data.table import Table, check_finite
from cospace_core.errors import InputError


def transposed(source: Source, read: Callable[[Source], Reading]) -> Reading:
    """Samples stand in columns, so labels, weights and groups stand in rows."""
    options = source.options
    upright = source.asking(row_limit=None, label_column="none", pairs=False, weight_column=None)
    table, found, notes = read(upright.asking(group_column=None))
    names = [str(name) for name in table.ids or []]
    wanted = options.label_column, options.weight_column, options.group_column
    apart = [at for at, name in enumerate(names) if name in wanted or is_label_name(name)]
    arrays = {names[at]: Stored.of(table.values[at]) for at in apart}
    features = table.take(np.setdiff1d(np.arange(table.rows), apart)) if apart else table
    arrays["values"] = Stored.of(features.values.T)
    turned = read_named(source.asking(transpose=None, key="values", id_column=None), arrays)
    ids = as_written(list(table.column_names or []))[: turned.table.rows]
    table = replace(
        turned.table,
        ids=None if ids in ([], list(range(len(ids)))) else ids,
        column_names=list(map(str, features.ids or [])) or None,
    )
    roles = {name: value for name, value in turned.found.items() if name.endswith("_column")}
    return Reading(table, {**found, **roles, "transpose": True}, notes + turned.notes)


def finish(source: Source, reading: Reading) -> Reading:
    table = reading.table
    try:
        check_finite(table.values, source.name)
    except InputError:
        check_finite(table.values, source.name, table.column_names, missing=True)
        reading = _with_gaps(source, reading)
    if table.rows == 0 or not (table.columns or table.pairs or table.categories):
        raise source.error("empty_file", "holds no rows of numbers.")
    return reading.adding(*input_hints(reading.table, source.name))


def _with_gaps(source: Source, reading: Reading) -> Reading:
    table = reading.table
    assert isinstance(table.values, np.ndarray)
    gaps = np.isnan(table.values)
    absent = gaps.all(axis=1)
    if absent.all():
        raise source.error("not_finite", "has only missing values, from row 0, column 0 on.")
    if (whole := _mirrored(table)) is not None:
        return reading._replace(table=whole).adding("The empty triangle mirrors the other one.")
    # Without ids, the rows below an absent one would be paired wrongly.
    if table.ids and not table.categories and absent.any():
        names = listing(table.ids[row] for row in np.flatnonzero(absent).tolist())
        note = f"Rows without values, which count as absent ({absent.sum():,}): {names}."
        reading = reading.adding(note, absent_rows=int(absent.sum()))
        table, gaps = table.take(np.flatnonzero(~absent)), gaps[~absent]
    if count := int(gaps.sum()):
        row, column = divmod(int(gaps.argmax()), table.columns)
        title = quoted(table.column_names[column]) if table.column_names else column
        reading = reading.adding(
            f"Missing values: {count:,}, the first at row {row}, column {title} (counting from 0). "
            "An embedding uses what is there; an alignment needs them filled in.",
            missing_values=count,
        )
    return reading._replace(table=table)


def _mirrored(table: Table) -> Table | None:
    """A table with one triangle left empty, as distances are printed, filled in.

    Without its diagonal, a triangle lacks a row or a column, which the names put back.
    """
    values = np.asarray(table.values)
    rows, columns = list(map(str, table.ids or [])), list(table.column_names or [])
    names = list(dict.fromkeys(rows + columns if len(rows) > len(columns) else columns + rows))
    if rows and columns and max(values.shape) <= len(names) <= min(values.shape) + 1:
        at = {name: index for index, name in enumerate(names)}
        values = np.full((len(names), len(names)), np.nan)
        values[np.ix_([at[it] for it in rows], [at[it] for it in columns])] = table.values
        table = table if rows == columns else Table(values, as_written(names), column_names=names)
    if len(values) != values.shape[1] or len(values) < 3:
        return None
    diagonal = np.eye(len(values), dtype=bool)
    above, gaps = np.triu(~diagonal), np.isnan(values) & ~diagonal
    if not ((gaps == above).all() or (gaps == above.T).all()):
        return None
    return replace(table, values=np.nan_to_num(np.where(gaps, values.T, values)))
