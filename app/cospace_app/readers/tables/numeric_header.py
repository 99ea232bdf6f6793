"""Tells a first row of numbers that names the columns, as pandas' `0,1,2` does, from data."""

from itertools import pairwise

from cospace_app.readers.names import is_id_name
from cospace_app.readers.numerals import kind_of
from cospace_app.readers.source import Source

# So many numbers in a row do not count up by chance.
_LONG_RUN = 5
_ENOUGH_ROWS = 8
_YEARS = range(1800, 2200)


def numbers_name_columns(
    source: Source, first: list[str], line: int, body: list[list[str]]
) -> bool:
    verdict = _judge(first, body, source.found.get("separator") == "space") if body else False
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
    below = [column for cell, column in filled if _is_count(cell)]
    names = [int(cell) for cell, _ in filled if _is_count(cell)]
    decimals = any(kind_of(cell) == "real" for cell, _ in filled)
    counting = len(names) > 1 and all(b == a + 1 for a, b in pairwise(names))
    if not first[0] and any(columns[0]):
        return _judge_corner(first, columns[0], counting and names[0] in (0, 1), short, decimals)
    if decimals or not names or any(kind_of(cell) in ("missing", "empty") for cell, _ in filled):
        return False
    if any(b <= a for a, b in pairwise(names)):
        return False
    word_over_numbers = any(
        kind_of(cell) == "text" and kind_of(column[0]) != "text" for cell, column in filled
    )
    if is_id_name(first[0]) or (counting and (word_over_numbers or names[0] in _YEARS)):
        return True
    return _judge_by_cells_below(names, below, counting and names[0] == 0, spaced)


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


def _judge_by_cells_below(
    names: list[int], below: list[tuple[str, ...]], from_zero: bool, spaced: bool
) -> bool | None:
    whole = [[kind_of(cell) == "whole" for cell in column] for column in below]
    none_whole = not any(map(any, whole))
    if not from_zero and names != [0]:
        if not none_whole or len(names) < 2:
            return False
        return len(names) >= _LONG_RUN or (None if len(whole[0]) >= _ENOUGH_ROWS else False)
    if none_whole:
        return True
    # The hop counts along a path count up both across and down.
    symmetric = all(cell == str(name) for cell, name in zip(below[0], names[1:], strict=False))
    if len(names) >= _LONG_RUN:
        return not (symmetric and below[1][0] == "0")
    if len(names) == 1 or spaced or _is_sorted_edge_list(below):
        return False
    return None


def _is_sorted_edge_list(below: list[tuple[str, ...]]) -> bool:
    """Such a list nearly always opens with the edge from 0 to 1, and has it only once."""
    if not all(map(_is_count, below[0] + below[1])) or ("0", "1") in zip(*below[:2], strict=True):
        return False
    starts = [0, *map(int, below[0])]
    return starts[1] <= 2 and starts == sorted(starts)
