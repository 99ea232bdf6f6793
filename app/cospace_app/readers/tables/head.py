"""The first rows of a table, and what sort of row each of them is."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from cospace_app.readers.columns import NUMERIC, Kind, column_kind, kind_of
from cospace_app.readers.tables.lines import Record

COMMENT_MARKS = ("#", "%", "//", "```")


@dataclass(frozen=True)
class Row:
    cells: list[str]
    line: int

    @classmethod
    def of(cls, record: Record) -> "Row":
        return cls([cell.strip() for cell in record[1]], record[0])

    @cached_property
    def kinds(self) -> list[Kind]:
        return [kind_of(cell) for cell in self.cells]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def marked(self) -> bool:
        """Whether it starts like a comment, as the id `#1` also does."""
        return self.cells[0].startswith(COMMENT_MARKS) and self.kinds[0] != "missing"

    @property
    def is_setting(self) -> bool:
        """Whether it starts like `Threshold:`."""
        return self.cells[0].endswith((":", "="))

    def count(self, kinds: Collection[Kind], positions: Sequence[int]) -> int:
        own, size = self.kinds, len(self.cells)
        return sum(own[position] in kinds for position in positions if position < size)

    def is_comment(self, numeric: list[int]) -> bool:
        if not self.marked:
            return False
        if not numeric:
            return len(self.cells) != 2 or self.cells[0].startswith("# ")
        return self.count(NUMERIC, numeric) < len(numeric)

    def is_units(self, numeric: list[int]) -> bool:
        """Whether it has words or dashes where the numbers belong, and is not one row's gaps."""
        dashes = self.cells.count("-")
        if self.count(NUMERIC, numeric) or self.count({"missing"}, numeric) > dashes:
            return False
        if self.kinds[0] == "text" and 0 not in numeric:
            return self.count({"text"}, numeric) > 1
        return bool(dashes) or "text" in self.kinds


@dataclass(frozen=True)
class Head:
    """`width` is the usual length of a row, and `numeric` the positions that hold numbers."""

    rows: list[Row]
    width: int
    numeric: list[int]

    @classmethod
    def of(cls, rows: list[Row], pairs: bool) -> "Head":
        plain = [row for row in rows if not row.marked]
        plain = plain if any(NUMERIC.intersection(row.kinds) for row in plain) else rows
        lengths: Counter[int] = Counter()
        for row in reversed(plain):
            # Rows of numbers count for most, so that many lines of title cannot outvote them.
            lengths[len(row.cells)] += 1 + 4 * sum(kind in NUMERIC for kind in row.kinds[:8])
        width = lengths.most_common(1)[0][0]
        return cls(rows, width, _numeric_positions(plain, width, pairs))

    def first_data(self, top: int) -> int:
        """The first whole row of numbers, or the first of the faulty ones just above it."""
        counts = [
            0 if row.is_comment(self.numeric) else row.count(NUMERIC, self.numeric)
            for row in self.rows[top:]
        ]
        start = top + counts.index(max(counts)) if counts else top
        for above in reversed(range(top, start)):
            if not self.rows[above].marked:
                if not self._is_faulty_data(self.rows[above]):
                    break
                start = above
        return start

    def _is_faulty_data(self, row: Row) -> bool:
        numbers = row.count(NUMERIC | {"missing"}, self.numeric)
        words = row.count({"text"}, [*self.numeric, *range(self.width, len(row.cells))])
        return numbers >= max(1, words) and not row.is_setting and not row.is_units(self.numeric)


def _numeric_positions(rows: list[Row], width: int, pairs: bool) -> list[int]:
    full = [row for row in rows if len(row.cells) == width and len(row.filled) >= min(2, width - 1)]
    numbered = [row.kinds for row in full if NUMERIC.intersection(row.kinds)]
    # A dictionary has the odd numeral among its words.
    if 4 * len(numbered) < len(full) or (width == 2 and 2 * len(numbered) < len(full) - 1):
        return []
    kinds = [column_kind(column, at == 0) for at, column in enumerate(zip(*numbered, strict=True))]
    first = 2 if pairs and "text" in kinds[:2] else 0
    return [at for at, kind in enumerate(kinds) if kind in NUMERIC and at >= first]
