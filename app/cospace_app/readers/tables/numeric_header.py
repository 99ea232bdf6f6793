"""Tells a first row of numbers that names the columns, as pandas' `0,1,2` does, from data."""

from itertools import pairwise

from cospace_app.readers.columns import kind_of
from cospace_app.readers.names import is_id_name, is_key_name
from cospace_app.readers.source import Source

# So many numbers in a row do not count up by chance.
_LONG_RUN = 5
_ENOUGH_ROWS = 8
_YEARS = range(1800, 2200)


def numbers_name_columns(
    source: Source, first: list[str], line: int, body: list[list[str]], spaced: bool
) -> bool:
    verdict = _judge(first, body, spaced) if body else False
    if verdict is None:
        raise source.error(
            "ambiguous_file",
            f"has numbers on line {line} that may be column names or data. "
            "Set `header` to true or false.",
        )
    return verdict


def _judge(first: list[str], body: list[list[str]], spaced: bool) -> bool | None:
    """None where the file cannot tell."""
    columns = list(zip(*body, strict=True))
    short = len(first) == len(columns) - 1 and any(columns[-1])
    first = ["", *first] if short else first
    filled = [(cell, column) for cell, column in zip(first, columns, strict=False) if any(column)]
    kinds = [kind_of(cell) for cell, _ in filled]
    if "vector" in kinds:
        return False
    names = [int(cell) for cell, _ in filled if _is_count(cell)]
    counting = len(names) > 1 and all(b == a + 1 for a, b in pairwise(names))
    if not first[0] and any(columns[0]):
        return _judge_corner(first, columns[0], counting and names[0] < 2, short, "real" in kinds)
    if "real" in kinds:
        return _judge_scale(first, body)
    if not names or {"missing", "empty"} & set(kinds) or names != sorted(set(names)):
        return False
    words = [column for cell, column in filled if kind_of(cell) == "text"]
    word_over_numbers = any(kind_of(column[0]) != "text" for column in words)
    years = names[0] in _YEARS and len(names) + len(words) > 2
    if is_id_name(first[0]) or (counting and (word_over_numbers or years)):
        return True
    below = [column for cell, column in filled if _is_count(cell)]
    if names == list(range(len(names))):
        return _judge_count_from_zero(below, spaced)
    if len(names) < 2 or any(kind_of(cell) == "whole" for column in below for cell in column):
        return False
    # Rising whole numbers over columns that have none.
    if len(names) < _LONG_RUN and len(body) < _ENOUGH_ROWS:
        return False
    return len(names) >= _LONG_RUN or (len(names) > 2 and (counting or bool(words))) or None


def _judge_scale(first: list[str], body: list[list[str]]) -> bool | None:
    """Decimals in even steps, over rows that are not, may be wavelengths or times."""
    if not _evenly_spaced(first[1:]) or any(_evenly_spaced(row[1:]) for row in body[:3]):
        return False
    if kind_of(first[0]) == "text" and (len(first) > _LONG_RUN or is_key_name(first[0])):
        return True
    return None if len(first) > _LONG_RUN else False


def _evenly_spaced(cells: list[str]) -> bool:
    try:
        steps = [b - a for a, b in pairwise(float(cell.replace(",", ".")) for cell in cells[:100])]
    except ValueError:
        return False
    return len(steps) > 1 and all(abs(step - steps[0]) < 0.02 * abs(steps[0]) for step in steps)


def _is_count(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 19


def _judge_corner(
    first: list[str], row_names: tuple[str, ...], counting: bool, short: bool, decimals: bool
) -> bool | None:
    """An empty corner stands over row names, unless it is a missing value."""
    same_names = first[1 : 1 + len(row_names)] == list(row_names[: len(first) - 1])
    if counting or (same_names and not (short and decimals)):
        return True
    distinct = len(set(row_names)) == len(row_names)
    if short or not distinct or any(kind_of(name) == "real" for name in row_names):
        return False
    return None if decimals else True


def _judge_count_from_zero(below: list[tuple[str, ...]], spaced: bool) -> bool | None:
    """pandas writes its floats with a point, so a bare `0,1,2` over them is its header."""
    if not any(kind_of(cell) == "whole" for column in below for cell in column):
        return True
    if len(below) >= _LONG_RUN:
        # The hop counts along a path count up both across and down.
        down = all(cell == str(row) for row, cell in enumerate(below[0], 1))
        return not (down and below[1][0] == "0")
    if len(below) == 1 or spaced or _is_sorted_edge_list(below):
        return False
    return None


def _is_sorted_edge_list(below: list[tuple[str, ...]]) -> bool:
    """Such a list nearly always opens with the edge from 0 to 1, and has it only once."""
    if not all(map(_is_count, below[0] + below[1])) or ("0", "1") in zip(*below[:2], strict=True):
        return False
    starts = [0, *map(int, below[0])]
    return starts[1] <= 2 and starts == sorted(starts)
