"""Notes and totals below a table."""

import re

import numpy as np

from cospace_app.readers.columns import NUMERIC
from cospace_app.readers.source import Source, quoted
from cospace_app.readers.tables.head import Row
from cospace_core.numerics.arrays import Array

TAIL_ROWS = 12

_SUMMARY = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|totale|totaal|sums?|summe|gesamt|somme|suma|итого|合计|合計"
    r"|mean|average|avg|median|min|max|std|sd|stdev|count|all)\s*:?"
)
_PROSE = re.compile(r"```|.*\w:(?: |$)|\(\d+ rows?\)|\[\d+ rows|[-=*]{3}|\*|©")


def count_notes(rows: list[Row], numeric: list[int], width: int) -> int:
    """How many of the last rows are not data. A row that only lacks values is never one."""
    count = 0
    for at in reversed(range(1, len(rows))):
        row = rows[at]
        numbers = row.count(NUMERIC, numeric)
        whole = numbers == len(numeric) if numeric else len(row.filled) == len(row.cells) == width
        if whole or not row.filled or row.kinds[0] in NUMERIC:
            break
        worded = 2 * numbers <= len(numeric) and row.count({"missing"}, numeric) == 0
        apart = row.line > rows[at - 1].line + 1
        prose = _PROSE.match(" ".join(row.filled)[:200]) or (apart and len(row.filled) != width)
        if (numeric and _SUMMARY.fullmatch(row.filled[0])) or (worded and prose):
            count = len(rows) - at
    return count


def count_totals(source: Source, rows: list[Row], values: Array) -> int:
    """How many of the last rows, whose cells are `rows`, sum up the values above them."""
    count = 0
    while (
        values.size and count < min(len(rows), len(values) - 2) and _summary_name(rows[-1 - count])
    ):
        count += 1
    for size in range(count, 0, -1):
        # In lower case it is as likely to be a word with its vector.
        needed = 1.0 if (_summary_name(rows[-size]) or "").islower() else 0.51
        if _summarised_share(values[-size], values[:-size]) >= needed:
            return size
    name = _summary_name(rows[-1]) or ""
    if count and name.startswith(("Total", "TOTAL", "Grand ")):
        raise source.error(
            "ambiguous_file",
            f"ends with a row called {quoted(name)} on line {rows[-1].line} that is not the sum "
            f"of the others. Set `row_limit` to {len(values) - 1} to leave it out, or to "
            f"{len(values)} to keep it.",
        )
    unnamed = len(values) > 5 and "text" not in rows[-1].kinds and values.shape[1] > 1
    return int(unnamed and _is_sum(values[-1], values[:-1]))


def _summary_name(row: Row) -> str | None:
    return next((cell for cell in row.filled[:3] if _SUMMARY.fullmatch(cell)), None)


def _summarised_share(row: Array, above: Array) -> float:
    """The share of columns that hold a total or an average, as far as rounding allows."""
    with np.errstate(over="ignore", invalid="ignore"):
        summaries = above.sum(axis=0), above.mean(axis=0), above.min(axis=0), above.max(axis=0)
        close = np.isclose(row, summaries, rtol=2e-3, atol=6e-3 * np.abs(above).max(axis=0))
    return float(close.mean(axis=1).max())


def _is_sum(row: Array, above: Array) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isclose(row[0], above[:, 0].sum(), rtol=1e-9, atol=0):
            return False
        several = np.count_nonzero(above, axis=0).min() > 2
        return bool(several and np.allclose(row, above.sum(axis=0), rtol=1e-9, atol=0))
