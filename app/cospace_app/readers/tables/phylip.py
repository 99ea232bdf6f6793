"""PHYLIP's distance matrices: square or one triangle, with rows that may wrap."""

import numpy as np

from cospace_app.readers.columns import kind_of
from cospace_app.readers.names import as_written
from cospace_app.readers.source import Reading, Source
from cospace_app.readers.tables.lines import open_text
from cospace_core.data.table import Table


def read_phylip(source: Source) -> Reading:
    source.check_bytes(source.path.stat().st_size)
    with open_text(source, source.options.encoding or "utf-8-sig") as file:
        lines = [line for line in file if line.strip()]
    promised = int(lines.pop(0)) if lines and lines[0].strip().isdecimal() else None
    names: list[str] = []
    rows: list[list[float]] = []
    for line in lines:
        cells = line.split()
        words = sum(kind_of(cell) not in ("whole", "real") for cell in cells[:4])
        # A line that goes on from the last one starts with a space or with a decimal.
        if words or not rows or not (line[0].isspace() or "." in cells[0]):
            names.append(" ".join(cells[: max(1, words)]))
            rows.append([])
            del cells[: max(1, words)]
        rows[-1] += map(float, cells)
    size = promised or len(rows)
    source.check_shape(size, size, 8)
    ones = np.ones((size, size), bool)
    for filled in (ones, np.tril(ones, -1), np.tril(ones), np.triu(ones, 1), np.triu(ones)):
        if filled.sum(axis=1).tolist() == list(map(len, rows)):
            values = np.zeros((size, size))
            values.T[filled] = values[filled] = np.concatenate(rows)
            table = Table(values, as_written(names), column_names=names)
            return Reading(table.take(np.arange(source.rows_wanted(size))))
    complaint = f"has {len(rows)} rows, which are neither a square nor a triangle of {size}."
    raise source.error("ragged_rows", complaint)
