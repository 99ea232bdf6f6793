"""What a cell and a column hold, as far as their text shows."""

import base64
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import Any, Literal, TypeAlias
from unicodedata import normalize

import numpy as np

from cospace_app.readers.names import is_vector_name

Kind: TypeAlias = Literal["whole", "real", "vector", "text", "missing", "empty", "nested"]

NUMERIC: frozenset[Kind] = frozenset({"whole", "real", "vector"})

MINUS = "[\u2212\u2013]"
GROUPS = {".": "[, '\u2019]", ",": "[. '\u2019]"}
NUMBER = {
    mark: f"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)(?:[{mark}][0-9]*)?"
    f"|[{mark}][0-9]+)(?:[eEdD][+-]?[0-9]+)?"
    for mark, group in GROUPS.items()
}
ACCOUNTANTS_NEGATIVE = r"\(([0-9]{1,3}(?:,[0-9]{3})*\.[0-9]+|[0-9]+\.?[0-9]*)\)|([0-9][0-9.,]*)-"
GAP = r"(?i:[+-]?nan|n/?a|<na>|null|none)|[-?.]|#N/A|\\N"
_ENTRY = r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
# The brackets must match: `(18, 30]` is a bin.
_KINDS = re.compile(
    r"(?P<whole>[+-]?[0-9]++|(?i:true|false))"
    f"|(?P<real>{_ENTRY}|{NUMBER['.']}|{NUMBER[',']}|{ACCOUNTANTS_NEGATIVE})"
    rf"|(?P<missing>{GAP}|(?i:[+-]?inf(?:inity)?)|#[A-Z/0]+[!?])"
    rf"|(?P<vector>(?s:\[++\s*+{_ENTRY}(?:[\s,].*)?\]|\{{\s*+{_ENTRY}[\s,].*\}}"
    rf"|\(\s*+{_ENTRY}[\s,].*\)|{_ENTRY}(?:[ ,]++{_ENTRY}){{2,}}+))"
    r"|(?P<empty>)"
)
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})++(?:[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)?")
_NUMBERS_INSIDE = {
    "vector": re.compile(r"[^\s,\[\]{}()]+"),
    "nested": re.compile(_ENTRY),
    "text": re.compile(r"[0-9]\.[0-9]"),
}


@dataclass(frozen=True)
class Column:
    """`name` is None without a header. `sample` is the first few cells of a column of text.

    `width` is how many numbers a cell holds, and `packed` their type if they are stored as bytes.
    `typed` says that the file tells the number 7 from the text "7". `path` is an array's full name.
    """

    position: int
    name: str | None
    kind: Kind
    sample: Sequence[str] = field(default=(), compare=False)
    is_index: bool = False
    typed: bool = False
    width: int = 1
    packed: str | None = None
    path: str | None = None

    @classmethod
    def of(
        cls, position: int, name: str | None, kind: Kind, sample: Sequence[str], **flags: bool
    ) -> "Column":
        """With the numbers inside its cells counted."""
        filled = [cell for cell in sample if cell][:5] if kind in _NUMBERS_INSIDE else []
        packed = _packing(name, filled) if kind == "text" else None
        if packed:
            kind, counts = "vector", [len(base64.b64decode(it)) // int(packed[2]) for it in filled]
        else:
            counts = [len(_NUMBERS_INSIDE[kind].findall(cell)) for cell in filled]
        width = median_high(counts or [1])
        if kind == "text" and is_vector_name(name or ""):
            width = max(width, *(len(cell) // 8 for cell in ["", *filled]))
        return cls(position, name, kind, sample, **flags, width=width, packed=packed, path=None)

    @property
    def title(self) -> str:
        return self.path or self.name or str(self.position)


# All the entries of a column that is not in the bulk.
Entries: TypeAlias = Callable[[Column], list[Any]]


def without(columns: Sequence[Column], others: Iterable[Column]) -> list[Column]:
    positions = {column.position for column in others}
    return [column for column in columns if column.position not in positions]


def kind_of(cell: str) -> Kind:
    match = _KINDS.fullmatch(plain_characters(cell))
    return match.lastgroup if match else "text"  # type: ignore[return-value]


def plain_characters(cell: str) -> str:
    return (cell if cell.isascii() else re.sub(MINUS, "-", normalize("NFKC", cell))).strip()


def column_kind(kinds: Sequence[Kind], first: bool = False) -> Kind:
    """Leans to numbers, so that a stray word among them is refused and drops no column."""
    whole, real, vector, text = map(kinds.count, ("whole", "real", "vector", "text"))
    if vector and vector >= whole + real + text:
        return "vector"
    if text > (whole + real if first else 4 * whole + 9 * real):
        return "text"
    if real or (not whole and "missing" in kinds):
        return "real"
    return "whole" if whole else "empty"


def _packing(name: str | None, cells: list[str]) -> str | None:
    """The type of float that these cells hold in base64, as embedding services send them."""
    shortest = 8 if is_vector_name(name or "") else 84
    if not cells or not all(len(cell) >= shortest and _BASE64.fullmatch(cell) for cell in cells):
        return None
    data = [base64.b64decode(cell) for cell in cells]
    for packed in ("<f4", "<f8"):
        if all(len(part) % int(packed[2]) == 0 for part in data):
            # Other bytes, read as floats, are spread over all magnitudes.
            with np.errstate(invalid="ignore"):
                sizes = np.abs(np.frombuffer(b"".join(data), packed))
                if (sizes < 1e6).all() and ((sizes > 1e-9) | (sizes == 0)).mean() > 0.9:
                    return packed
    return None
