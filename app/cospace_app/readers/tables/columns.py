"""Decides what each column is for: values, ids, labels, weights, pairs, or nothing."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import permutations

from cospace_app.readers.names import is_id_name, is_key_name, is_label_name
from cospace_app.readers.numerals import NUMERIC, Kind
from cospace_app.readers.source import Source, listing, quoted

_INDEX_NAME = re.compile(r"(?i)unnamed: \d+(\.\d+)?|index|idx|level_0|row|#|no\.|\.\.\.1")
_END = r"(?i)({}|(node|word|id|gene|protein)[ _]?[{}])([ _]?(id|word))?"
_FIRST_OF_PAIR = re.compile(_END.format("source|src|from|head", "1a"))
_SECOND_OF_PAIR = re.compile(_END.format("target|tgt|trg|dst|dest|to|tail|translation", "2b"))
_WIDEST_EDGE_LIST = 6
# A column of these is neither numbers nor names, and must not be dropped as text.
_DECORATED_NUMBER = re.compile(
    r"[-+(]?[$€£¥<>~\[] ?-?[\d.,]+\)?|-?[\d.,]+ ?[%$€£¥\]°-]|\(\d[\d.,]*\)"
    r"|-?\d+[.,]\d+ ?[^\W\d]{1,3}|.* -?\d+\.\d{4,}|[\w.]+\(\[?-?\d.*\)|\d+:-?\d*\.\d+"
)


@dataclass(frozen=True)
class Column:
    """`name` is None without a header. `sample` is the first few cells of a text column."""

    position: int
    name: str | None
    kind: Kind
    sample: Sequence[str] = field(default=(), compare=False)
    is_index: bool = False

    @property
    def title(self) -> str:
        return self.name or str(self.position)


@dataclass
class Roles:
    """`spare` columns may yet prove to be ids or labels, which takes all of their rows to tell."""

    columns: Sequence[Column]
    values: list[Column] = field(default_factory=list)
    id: Column | None = None
    label: Column | None = None
    weight: Column | None = None
    group: Column | None = None
    pair: list[Column] = field(default_factory=list)
    spare: list[Column] = field(default_factory=list)

    @property
    def aside(self) -> list[Column]:
        """The columns to keep as they are written."""
        return [it for it in (self.id, self.label, self.group, *self.pair, *self.spare) if it]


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


def names_a_pair(names: Sequence[str | None]) -> bool:
    first, second = (name or "" for name in [*names, "", ""][:2])
    starts = _FIRST_OF_PAIR.fullmatch(first) or first.lower() == "word"
    return bool(starts and _SECOND_OF_PAIR.fullmatch(second))


def assign_roles(source: Source, columns: Sequence[Column]) -> Roles:
    options = source.options
    source.check_shape(0, len(columns))
    roles = Roles(columns)
    roles.id, roles.label, roles.weight, roles.group, vectors = (
        _given(source, columns, option, getattr(options, option))
        for option in ("id_column", "label_column", "weight_column", "group_column", "key")
    )
    ignored = [name for name in (options.ignore_columns or "").split(",") if name.strip()]
    taken = {_given(source, columns, "ignore_columns", name) for name in ignored}
    taken |= {roles.id, roles.label, roles.weight, roles.group, vectors}
    free = _without(columns, taken)
    indexes = [column for column in free if _is_index(column, columns)]
    free = _without(free, indexes)
    ends = _named_ends(free)
    if _holds_pairs(source, free, ends):
        roles.pair = ends or free[:2]
        free = _without(free, roles.pair)
        for column in [] if options.pairs else roles.pair:
            _refuse_decorated(source, column)
    elif not ends:
        free = _take_named(source, roles, free)
    roles.values = [vectors] if vectors else _value_columns(source, free)
    roles.spare = [column for column in free if column.kind in ("text", "empty")] + indexes
    if not roles.values and not roles.pair:
        titles = listing(column.title for column in columns)
        raise source.error("no_numbers", f"has no column of numbers. Its columns are {titles}.")
    return roles


def _without(columns: Sequence[Column], others: Iterable[Column | None]) -> list[Column]:
    positions = {column.position for column in others if column}
    return [column for column in columns if column.position not in positions]


def _given(
    source: Source, columns: Sequence[Column], option: str, name: str | None
) -> Column | None:
    if not name or name == "none":
        return None
    tests: list[Callable[[Column], bool]] = [
        lambda column: column.name == name,
        lambda column: (column.name or "").casefold() == name.strip().casefold(),
        lambda column: str(column.position) == name.strip(),
    ]
    for test in tests:
        if column := next(filter(test, columns), None):
            return column
    titles = listing(column.title for column in columns)
    complaint = f"has no column {quoted(name)}. Set `{option}` from {titles}."
    raise source.error("bad_read_option", complaint)


def _is_index(column: Column, columns: Sequence[Column]) -> bool:
    """Whether this is the index that pandas or R wrote beside the data."""
    if column.is_index or column.name is None or len(columns) == 1:
        return column.is_index
    # R calls the row numbers X when it reads its own file back.
    if column.name == "X" and list(column.sample[:5]) == list("12345"):
        return all(other.name != "Y" for other in columns)
    return column.kind == "whole" and _INDEX_NAME.fullmatch(column.name) is not None


def _named_ends(free: list[Column]) -> list[Column]:
    """The columns called `source` and `target`, or the like, of a narrow table."""
    pairs = permutations(free if len(free) <= _WIDEST_EDGE_LIST else [], 2)
    return next(([a, b] for a, b in pairs if _are_ends(a, b)), [])


def _are_ends(first: Column, second: Column) -> bool:
    return "real" not in (first.kind, second.kind) and names_a_pair([first.name, second.name])


def _holds_pairs(source: Source, free: list[Column], ends: list[Column]) -> bool:
    if source.options.pairs and len(free) < 2:
        raise source.error("bad_read_option", "needs two columns of names for `pairs`.")
    if source.options.pairs is not None or len(free) < 2:
        return bool(source.options.pairs)
    texts = [column.kind == "text" for column in ends or free[:2]]
    if ends:
        return any(texts) and all(column.kind != "vector" for column in free)
    filled = [column for column in free if column.kind != "empty"]
    numbers = [column.kind for column in free if column.kind in NUMERIC]
    if not all(texts) or len(numbers) > 1 or "vector" in numbers:
        return False
    return not is_label_name(free[1].name or "") if numbers else len(filled) == 2


def _take_named(source: Source, roles: Roles, free: list[Column]) -> list[Column]:
    """Set aside the columns whose names say that they are ids or labels."""
    ids = [column for column in free if _is_named_id(column)]
    labels = [
        column
        for column in free
        if column.name and (is_label_name(column.name) or column.name.lower() == "target")
        if column.kind in ("whole", "text") or _whole_floats(column)
    ]
    rest = _without(free, ids + labels)
    if not any(column.kind in NUMERIC for column in rest):
        return free
    if source.options.id_column is None and ids:
        roles.id = min(ids, key=lambda column: (column.title.lower() != "id", _repeats(column)))
    if source.options.label_column is None and labels:
        roles.label = labels[0]
    if source.options.id_column == "none":
        rest += ids
    if source.options.label_column == "none":
        rest += labels
    return sorted(set(rest), key=lambda column: column.position)


def _is_named_id(column: Column) -> bool:
    name = column.name or ""
    if column.kind == "whole" and column.position == 0 and not _repeats(column):
        return is_key_name(name)
    if column.kind in ("whole", "text"):
        numbers = column.kind == "whole" and all(cell[-1:].isdigit() for cell in column.sample)
        return is_id_name(name, numbers)
    return column.kind == "real" and name in ("id", "ids")


def _whole_floats(column: Column) -> bool:
    whole = all(re.fullmatch(r"(-?\d+(\.0)?|NA|nan)?", cell) for cell in column.sample)
    return bool(column.sample) and whole


def _repeats(column: Column) -> int:
    return len(column.sample) - len(set(column.sample))


def _value_columns(source: Source, free: list[Column]) -> list[Column]:
    """A column of vectors stands alone: the numbers beside it describe the rows."""
    vectors = [column for column in free if column.kind == "vector"]
    if len(vectors) > 1:
        titles = listing(column.title for column in vectors)
        complaint = f"has several columns of vectors: {titles}. Choose one with `key`."
        raise source.error("ambiguous_file", complaint)
    if vectors:
        return vectors
    for column in free:
        if column.kind == "text":
            _refuse_decorated(source, column)
    return [column for column in free if column.kind in NUMERIC]


def _refuse_decorated(source: Source, column: Column) -> None:
    decorated = [cell for cell in column.sample if _DECORATED_NUMBER.fullmatch(cell[:200])]
    if 2 * len(decorated) > len(column.sample):
        raise source.error(
            "not_a_number",
            f"has values like {quoted(decorated[0])} in column {quoted(column.title)}. Save them "
            "as plain numbers, or name the column in `ignore_columns` or `id_column`.",
        )
