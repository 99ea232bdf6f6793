"""JSON and JSON Lines: rows as lists or as records, or an object of columns."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias

import orjson
import pyarrow as pa

from cospace_app.nesting import json_depth
from cospace_app.readers.names import is_id_name, is_label_name, is_vector_name
from cospace_app.readers.source import Reading, Source, listing, quoted
from cospace_app.readers.tables.lines import Lines, open_text
from cospace_app.readers.tables.typed import Arrays, read_typed

# Entries by column. A column is named by text, or by its position if the rows are lists.
_Columns: TypeAlias = dict[str | int, Sequence[Any]]

_NUMBER_TYPES = {int, float, type(None)}
_SNIFFED_CHARACTERS = 1 << 22


def read_json(source: Source) -> Reading:
    """One document or one a line, whichever ending the file has."""
    with open_text(source, source.options.encoding or "utf-8") as file:
        start = file.read(_SNIFFED_CHARACTERS).removeprefix("\ufeff")
        line, _, rest = start.lstrip().partition("\n")
        several = line.rstrip().endswith(("}", "]")) and rest.lstrip().startswith(("{", "["))
        if several or (source.format == "jsonl" and len(start) == _SNIFFED_CHARACTERS):
            return _read_lines(source).adding(format="jsonl")
        source.check_bytes(source.path.stat().st_size)
        text = (start + file.read()).encode()
    _check_depth(source, text)
    source, document, left = _unwrap(source, _parse(source, text, 1))
    columns = _document_columns(source, document)
    if isinstance(document, dict) and "id" not in columns.keys() - document.keys():
        used = {str(key).partition(".")[0] for key in columns} | {"columns", "data"}
        left += [name for name in document if name not in used]
    reading = read_typed(source, iter([_arrays(source, columns)])).adding(format="json")
    return reading.adding(f"Not used: {listing(left)}.") if left else reading


def _read_lines(source: Source) -> Reading:
    def parts() -> Iterator[Arrays]:
        left = source.options.row_limit
        while not lines.ended:
            first, text = lines.number, lines.block().encode()
            filled = [it for it in enumerate(text.split(b"\n"), first) if it[1].strip()][:left]
            _check_depth(source, b"".join(line for _, line in filled))
            if rows := [_parse(source, line, number) for number, line in filled]:
                yield _arrays(source, _row_columns(source, rows))
            left = left and left - len(rows)

    with open_text(source, source.options.encoding or "utf-8") as file:
        lines = Lines(source, file)
        return read_typed(source, parts())


def _unwrap(source: Source, document: Any) -> tuple[Source, Any, list[str]]:
    """The rows inside a service's reply, at any depth, and the names of what stood around them."""
    if not isinstance(document, dict):
        return source, document, []
    holders = [name for name, value in document.items() if _holds_rows(value)]
    holders = [name for name in holders if _has_number(document[name])] or holders
    if source.options.key in holders and not _is_matrix(document[source.options.key]):
        source, holders = source.asking(key=None), [source.options.key]
    elif len(holders) != 1 or _is_matrix(document[holders[0]]):
        return source, document, []
    source, inner, left = _unwrap(source, document[holders[0]])
    return source, inner, [name for name in document if name != holders[0]] + left


def _has_number(value: Any) -> bool:
    """Whether one stands in a list there, judged by each list's first entry."""
    if isinstance(value, dict):
        return any(_has_number(it) for it in value.values() if isinstance(it, list | dict))
    first = value[0] if value else None
    entries = first.values() if isinstance(first, dict) else [first]
    return any(
        _has_number(it) if isinstance(it, list | dict) else type(it) in (int, float)
        for it in entries
    )


def _is_matrix(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list)


def _holds_rows(value: Any) -> bool:
    """Whether it is a list of lists or records, or an object with lists somewhere inside."""
    if isinstance(value, dict):
        return any(
            (isinstance(it, list) and len(it) > 1) or _holds_rows(it) for it in value.values()
        )
    return isinstance(value, list) and bool(value) and isinstance(value[0], list | dict)


def _check_depth(source: Source, text: bytes) -> None:
    if (depth := json_depth(text)) > (limit := source.limits.max_json_depth):
        raise source.error("too_large", f"is nested {depth} levels deep; the limit is {limit}.")


def _parse(source: Source, text: bytes, first_line: int) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise source.error(
            "unreadable_file",
            f"is not valid JSON on line {first_line + error.lineno - 1}, column {error.colno}, "
            f"at {quoted(error.doc[error.pos : error.pos + 20])}: {error.msg}.",
        ) from error


def _document_columns(source: Source, document: Any) -> _Columns:
    if isinstance(document, list):
        return _row_columns(source, document)
    if not isinstance(document, dict):
        raise source.error("not_a_matrix", "holds a single value. Save a list of rows.")
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    records = [name for name, rows in lists.items() if isinstance(rows[0], dict)]
    if matrices := [name for name in lists if _is_matrix(lists[name])]:
        named = [name for name in matrices if name == source.options.key]
        largest = max(named or matrices, key=lambda name: len(lists[name]) * len(lists[name][0]))
        return _matrix_columns(source, lists, lists[largest])
    if len(lists) == 1 and ("id" in document or any(map(is_vector_name, lists))):
        return _row_columns(source, [document])
    if document and all(isinstance(value, dict) for value in document.values()):
        return _nested_columns(source, document)
    if not lists or records:
        complaint = f"has no one list of rows among {listing(document)}. Choose one with `key`."
        raise source.error("not_a_matrix", complaint)
    return _keyed_columns(source, lists)


def _matrix_columns(source: Source, lists: dict[str, list[Any]], matrix: list[Any]) -> _Columns:
    """A matrix with its ids and labels beside it, or pandas' `split` form."""
    if lists.keys() - {"index"} == {"columns", "data"}:
        by_position = _list_columns(source, matrix).values()
        named = dict(zip(map(str, lists["columns"]), map(list, by_position), strict=False))
        lists = {"index": lists.get("index", []), **named} if "index" in lists else named
    for name, entries in lists.items():
        if len(entries) != len(matrix) and (is_id_name(name) or is_label_name(name)):
            complaint = f"has {len(matrix)} rows but {len(entries)} {name}. Give one for each row."
            raise source.error("length_mismatch", complaint)
    return {name: entries for name, entries in lists.items() if len(entries) == len(matrix)}


def _nested_columns(source: Source, document: dict[str, dict[str, Any]]) -> _Columns:
    """An object of objects: pandas' default, columns first, or rows by their ids."""
    inner = list(dict.fromkeys(chain.from_iterable(document.values())))
    source.check_shape(max(len(inner), len(document)), min(len(inner), len(document)), 8)
    holds_vectors = any(isinstance(entry, list) for entry in next(iter(document.values())).values())
    numbered = all(key.isdecimal() and len(key) < 19 for key in inner)
    if _keys_name_columns(source, True if numbered else False if holds_vectors else None):
        index = [int(key) for key in inner] if numbered else inner
        columns: _Columns = {
            name: [cells.get(key) for key in inner] for name, cells in document.items()
        }
        return {"index" if numbered else "id": index, **columns}
    return {"id": list(document), **_row_columns(source, list(document.values()))}


def _keyed_columns(source: Source, lists: dict[str, list[Any]]) -> _Columns:
    """An object of flat lists: columns by name, or vectors by word."""
    named = len(lists) == 1 or any(isinstance(entries[0], str) for entries in lists.values())
    if not _keys_name_columns(source, named or None):
        return {"id": list(lists), "vector": list(lists.values())}
    if len({len(entries) for entries in lists.values()}) > 1:
        raise source.error("ragged_rows", f"has columns of unequal length: {listing(lists)}.")
    return dict(lists.items())


def _keys_name_columns(source: Source, evident: bool | None) -> bool:
    answer = evident if source.options.header is None else source.options.header
    if answer is None:
        raise source.error(
            "ambiguous_file",
            "is an object whose keys may name columns or rows. "
            "Set `header` to true for columns, or to false for rows.",
        )
    return answer


def _row_columns(source: Source, rows: list[Any]) -> _Columns:
    if not rows:
        raise source.error("empty_file", "has no rows.")
    kinds = set(map(type, rows))
    if kinds == {dict}:
        return _record_columns(source, rows)
    if kinds <= {list, type(None)} and rows[0] and set(map(type, rows[0])) <= _NUMBER_TYPES:
        return {0: rows}
    if kinds == {list}:
        return _list_columns(source, rows)
    if kinds & {list, dict}:
        raise source.error(
            "ragged_rows", "mixes kinds of row. Make each a list, or each an object."
        )
    return {0: rows}


def _list_columns(source: Source, rows: list[Any]) -> _Columns:
    if not all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        raise source.error("ragged_rows", "has rows of unequal length.")
    return dict(enumerate(zip(*rows, strict=True)))


def _record_columns(source: Source, records: list[dict[str, Any]], prefix: str = "") -> _Columns:
    names = dict.fromkeys(chain.from_iterable(records))
    source.check_shape(len(records), len(names), 8)
    columns: _Columns = {}
    for name in names:
        entries = [record.get(name) for record in records]
        if dict in set(map(type, entries)):
            inner = [entry if isinstance(entry, dict) else {} for entry in entries]
            columns |= _record_columns(source, inner, f"{prefix}{name}.")
        else:
            columns[prefix + name] = entries
    return columns


def _arrays(source: Source, columns: _Columns) -> Arrays:
    # orjson makes floats of integers past 64 bits, and ids that differ would become one.
    for key in filter(is_id_name, map(str, columns)):
        if any(type(entry) is float and abs(entry) >= 1 << 63 for entry in columns[key]):
            complaint = f"has integers of over 64 bits in {quoted(key)}. Write them in quotes."
            raise source.error("too_large", complaint)
    return {key: _to_arrow(entries) for key, entries in columns.items()}


def _to_arrow(entries: Sequence[Any]) -> Any:
    """Entries of mixed types become text, whose parser then names the odd one."""
    try:
        return pa.array(entries)
    except (pa.ArrowException, OverflowError):
        return pa.array([_to_text(entry) for entry in entries], pa.string())


def _to_text(entry: Any) -> str:
    if entry is None or isinstance(entry, str):
        return entry or ""
    return orjson.dumps(entry).decode().replace('"', "")
