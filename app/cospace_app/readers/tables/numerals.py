"""Numbers as people write them, one to a cell or a whole vector to a cell."""

import base64
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.readers import columns
from cospace_app.readers.columns import Column, kind_of, plain_characters
from cospace_app.readers.source import Source, quoted
from cospace_app.readers.tables.lines import Dialect
from cospace_core.numerics.arrays import Array

# Says where the cell with a given index stands in the file.
Place: TypeAlias = Callable[[int], str]

_EVIDENCE_CELLS = 4096


def telling_mark(cells: Iterable[str]) -> str | None:
    """The mark that the first telling cell shows. `1,234` and `1.234` tell nothing alone."""
    for cell in map(plain_characters, cells):
        marks = [mark for mark, number in columns.NUMBER.items() if re.fullmatch(number, cell)]
        if len(marks) == 1:
            return marks[0]
    return None


def decimal_mark(source: Source, cells: list[str], separator: str | None = None) -> str:
    if mark := telling_mark(cells):
        return mark
    kinds = list(map(kind_of, cells))
    marked = (cell for cell, kind in zip(cells, kinds, strict=True) if kind == "real")
    doubtful = next((cell for cell in marked if "." in cell or "," in cell), "")
    # Semicolons part the cells where the comma is the decimal mark.
    if "," in doubtful and separator == ";":
        return ","
    if not doubtful or ("." in doubtful and not (separator == ";" and "whole" in kinds)):
        return "."
    raise source.error(
        "ambiguous_file",
        f"has numbers like {quoted(doubtful)}, whose mark may set off decimals or thousands. "
        "Set `decimal` to '.' or ','.",
    )


def parse_numbers(source: Source, cells: Any, dialect: Dialect, place: Place) -> Array:
    """Floats from an Arrow array of text or of numbers, with NaN where a value is missing."""
    text = pa.types.is_string(cells.type)
    mark = dialect.decimal or "."
    if text and not dialect.decimal and (_contains(cells, b".") or _contains(cells, b",")):
        marked = cells.filter(pc.match_substring_regex(cells, "[.,]"))
        sample = marked[:_EVIDENCE_CELLS].to_pylist() + cells[:_EVIDENCE_CELLS].to_pylist()
        mark = decimal_mark(source, list(filter(None, sample)), dialect.separator)
    values = _parse(cells, mark) if text else _cast(cells)
    if np.isfinite(values).all():
        return values
    faults = np.flatnonzero(~np.isfinite(values) if text else np.isinf(values))
    if text:
        gaps = pc.match_substring_regex(cells.take(faults), f"^[\\s\xa0]*(?:{columns.GAP})?\\s*$")
        faults = faults[~gaps.fill_null(True).to_numpy(zero_copy_only=False)]
    if not faults.size:
        return values
    cell, where = str(cells[faults[0]].as_py()).strip(), place(int(faults[0]))
    if kind_of(cell) == "missing" or np.isinf(values[faults[0]]):
        complaint = f"has {quoted(cell)} at {where}. Correct that value, or remove its row."
        raise source.error("not_finite", complaint)
    remedy = "Correct it, or leave its column out with `ignore_columns`."
    if kind_of(cell) == "real":
        remedy = f"The decimal mark was taken to be '{mark}'; `decimal` sets it."
    raise source.error(
        "not_a_number", f"has {quoted(cell)} at {where}, which is not a number. {remedy}"
    )


def parse_vectors(source: Source, cells: Any, column: Column, place: Place) -> Array:
    """From Arrow lists, bytes, or text like `[0.1, 0.2]`. An empty cell gives a row of NaN."""
    width = column.width
    if column.packed:
        cells = [_unpack(cell, column.packed) for cell in cells.to_pylist()]
        cells = pa.array(cells, pa.list_(pa.from_numpy_dtype(column.packed)))
    elif pa.types.is_string(cells.type):
        inside = pc.ascii_trim(cells, "[]{}() \t\n")
        inside = pc.if_else(pc.is_in(inside, pa.array(["", "NA", "\\N", "NULL"])), None, inside)
        commas = _contains(inside, b",")
        cells = pc.split_pattern(inside, ",") if commas else pc.ascii_split_whitespace(inside)
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    if (odd := np.flatnonzero((lengths != width) & (lengths > 0))).size:
        raise source.error(
            "ragged_rows",
            f"has {lengths[odd[0]]} values at {place(int(odd[0]))}, where {width} are "
            "expected. Correct or remove that row.",
        )
    rows = np.flatnonzero(lengths)

    def entry(index: int) -> str:
        return f"{place(int(rows[index // width]))}, entry {index % width}"

    values = parse_numbers(source, cells.flatten(), Dialect(decimal="."), entry).reshape(-1, width)
    if len(rows) == len(lengths):
        return values
    padded = np.full((len(lengths), width), np.nan, values.dtype)
    padded[rows] = values
    return padded


def _unpack(cell: str | bytes | None, packed: str) -> Array:
    try:
        data = base64.b64decode(cell, validate=True) if isinstance(cell, str) else cell
        return np.frombuffer(data or b"", packed)
    except ValueError:
        return np.zeros(1, packed)  # refused for its length, with its place


def _contains(texts: Any, character: bytes) -> bool:
    """False only if no text has the character: a scan far faster than a test of each."""
    data = texts.buffers()[2]
    return data is not None and character in data.to_pybytes()


def _parse(cells: Any, mark: str) -> Array:
    """NaN where a cell is not a number."""
    if mark == "." or not _contains(cells, b"."):
        plain = cells if mark == "." else pc.replace_substring(cells, ",", ".")
        # A failing cast is slow, so a few cells are tried first.
        attempts: list[Callable[[Any], Any]] = [lambda texts: texts, _trimmed]
        for attempt in attempts:
            with suppress(pa.ArrowInvalid):
                _cast(attempt(plain[:256]))
                return _cast(attempt(plain))
    return _cast(_tidy(cells, mark))


def _trimmed(cells: Any) -> Any:
    cells = pc.ascii_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array(["", "NA"])), None, cells)


def _cast(cells: Any) -> Array:
    narrow = cells.type in (pa.float16(), pa.float32())
    floats = cells.cast(pa.float32() if narrow else pa.float64(), safe=False)
    values: Array = floats.to_numpy(zero_copy_only=False)
    return values


def _tidy(cells: Any, mark: str) -> Any:
    """Each cell in the plain spelling, or null if it is not a number."""
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    for pattern, plain in ((columns.MINUS, "-"), ("(?i)^true$", "1"), ("(?i)^false$", "0")):
        cells = pc.replace_substring_regex(cells, pattern, plain)
    cells = pc.replace_substring_regex(cells, f"^(?:{columns.ACCOUNTANTS_NEGATIVE})$", r"-\1\2")
    cells = pc.if_else(pc.match_substring_regex(cells, f"^{columns.NUMBER[mark]}$"), cells, None)
    for pattern, plain in ((columns.GROUPS[mark], ""), (",", "."), ("[dD]", "e")):
        cells = pc.replace_substring_regex(cells, pattern, plain)
    return cells
