"""Numbers as people write them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cospace_app.readers.lines import Strings, contains
from cospace_app.readers.source import Source, quoted
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array

Kind: TypeAlias = Literal["whole", "real", "vector", "text", "missing", "empty"]
# Says where the cell with a given index stands in the file.
Place: TypeAlias = Callable[[int], str]

NUMERIC: frozenset[Kind] = frozenset({"whole", "real", "vector"})

_MINUS = "[\u2212\u2013]"
_EXPONENT = "(?:[eEdD][+-]?[0-9]+)?"
_GROUPS = {".": "[, '\u2019]", ",": "[. '\u2019]"}
_NUMBER = {
    mark: f"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    f"|[{mark}][0-9]+){_EXPONENT}"
    for mark, group in _GROUPS.items()
}
_WITH_MARK = {mark: re.compile(pattern) for mark, pattern in _NUMBER.items()}
_ENTRY = r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_ACCOUNTANTS_NEGATIVE = r"\(([0-9]{1,3}(?:,[0-9]{3})*\.[0-9]+|[0-9]+\.?[0-9]*)\)|([0-9][0-9.,]*)-"
_KINDS = re.compile(
    r"(?P<whole>[+-]?[0-9]++|(?i:true|false))"
    f"|(?P<real>{_ENTRY}|{_NUMBER['.']}|{_NUMBER[',']}|{_ACCOUNTANTS_NEGATIVE})"
    r"|(?P<missing>(?i:[+-]?(?:nan|inf|infinity)|n/?a|null|none)|[-?.]|#[A-Z/0]+[!?]|#N/A)"
    rf"|(?P<vector>(?s:[\[{{(]\s*+{_ENTRY}(?:[\s,].*[\]}})]|\])"
    rf"|{_ENTRY}(?:[ ,]++{_ENTRY}){{2,}}+))"
    r"|(?P<empty>)"
)
_EVIDENCE_CELLS = 4096


def kind_of(cell: str) -> Kind:
    match = _KINDS.fullmatch(_plain_characters(cell))
    return match.lastgroup if match else "text"  # type: ignore[return-value]


def _plain_characters(cell: str) -> str:
    return (cell if cell.isascii() else re.sub(_MINUS, "-", normalize("NFKC", cell))).strip()


def _telling_mark(cell: str) -> str | None:
    plain = _plain_characters(cell)
    marks = [mark for mark, number in _WITH_MARK.items() if number.fullmatch(plain)]
    return marks[0] if len(marks) == 1 else None


def decimal_mark(source: Source, cells: Iterable[str]) -> str | None:
    """The mark that the first telling cell shows. `1,234` and `1.234` tell nothing alone."""
    doubtful, whole = None, False
    for cell in cells:
        if mark := _telling_mark(cell):
            return mark
        kind = kind_of(cell)
        whole |= kind == "whole"
        if kind == "real" and ("." in cell or "," in cell):
            doubtful = doubtful or cell
    if doubtful is None:
        return None
    # Semicolons part the cells where the comma is the decimal mark.
    semicolons = source.found.get("separator") == ";"
    if "," in doubtful and semicolons:
        return ","
    if "." in doubtful and not (semicolons and whole):
        return "."
    raise source.error(
        "ambiguous_file",
        f"has numbers like {quoted(doubtful)}, whose mark may set off decimals or thousands. "
        "Set `decimal` to '.' or ','.",
    )


class NumberParser:
    """Parses a file's cells block by block, keeping to the first decimal mark that it meets."""

    def __init__(self, source: Source, mark: str | None = None) -> None:
        self._source = source
        self._mark = mark

    def numbers(self, cells: Any, place: Place) -> Array:
        """Finite floats from an Arrow array of text or of numbers."""
        values = self._from_text(cells) if pa.types.is_string(cells.type) else _cast(cells)
        if not np.isfinite(values).all():
            index = int(np.flatnonzero(~np.isfinite(values))[0])
            cell = str(cells[index].as_py()).strip() if cells[index].is_valid else ""
            raise self._not_a_number(cell, place(index))
        return values

    def _from_text(self, cells: Strings) -> Array:
        cells = cells.fill_null("") if cells.null_count else cells
        if self._mark is None and (contains(cells, b".") or contains(cells, b",")):
            self._mark = self._find_mark(cells)
        self._source.found["decimal"] = self._mark
        return _parse(cells, self._mark or ".")

    def _find_mark(self, cells: Strings) -> str | None:
        for cell in cells[:16].to_pylist():
            if mark := _telling_mark(cell):
                return mark
        marked = cells.filter(pc.match_substring_regex(cells, "[.,]"))
        sample = marked[:_EVIDENCE_CELLS].to_pylist() + cells[:_EVIDENCE_CELLS].to_pylist()
        return decimal_mark(self._source, sample)

    def _not_a_number(self, cell: str, place: str) -> InputError:
        kind = kind_of(cell)
        if kind in ("empty", "missing"):
            found = quoted(cell) if cell else "an empty cell"
            remedy = "Fill that value in, or remove its row."
            return self._source.error("not_finite", f"has {found} at {place}. {remedy}")
        remedy = "Correct it, or leave its column out with `ignore_columns`."
        if kind == "real":
            remedy = f"The decimal mark was taken to be '{self._mark or '.'}'; `decimal` sets it."
        return self._source.error(
            "not_a_number", f"has {quoted(cell)} at {place}, which is not a number. {remedy}"
        )


def _parse(cells: Strings, mark: str) -> Array:
    """NaN where a cell is not a number."""
    if mark == "." or not contains(cells, b"."):
        plain = cells if mark == "." else _commas_to_points(cells)
        # A failing cast is slow, so a few cells are tried first.
        for attempt in (lambda texts: texts, pc.ascii_trim_whitespace):
            with suppress(pa.ArrowInvalid):
                _cast(attempt(plain[:256]))
                return _cast(attempt(plain))
    return _cast(_tidy(cells, mark))


def _cast(cells: Any) -> Array:
    narrow = cells.type in (pa.float16(), pa.float32())
    floats = cells.cast(pa.float32() if narrow else pa.float64(), safe=False)
    values: Array = floats.to_numpy(zero_copy_only=False)
    return values


def _commas_to_points(cells: Strings) -> Strings:
    valid, offsets, data = cells.buffers()
    swapped = pa.py_buffer(data.to_pybytes().replace(b",", b"."))
    return pa.Array.from_buffers(
        cells.type, len(cells), [valid, offsets, swapped], -1, cells.offset
    )


def _tidy(cells: Strings, mark: str) -> Strings:
    """Each cell in the plain spelling, or null if it is not a number."""
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    for pattern, plain in ((_MINUS, "-"), ("(?i)^true$", "1"), ("(?i)^false$", "0")):
        cells = pc.replace_substring_regex(cells, pattern, plain)
    cells = pc.replace_substring_regex(cells, f"^(?:{_ACCOUNTANTS_NEGATIVE})$", r"-\1\2")
    cells = pc.if_else(pc.match_substring_regex(cells, f"^{_NUMBER[mark]}$"), cells, None)
    for pattern, plain in ((_GROUPS[mark], ""), (",", "."), ("[dD]", "e")):
        cells = pc.replace_substring_regex(cells, pattern, plain)
    return cells
