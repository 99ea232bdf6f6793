"""JSON and JSON Lines: rows as lists or as records, or an object of columns."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias

import orjson
import pyarrow as pa

from cospace_app.nesting import json_depth
from cospace_app.readers.lines import read_lines, read_text, strings
from cospace_app.readers.names import is_id_name, is_label_name
from cospace_app.readers.source import Source, listing, quoted
from cospace_app.readers.tables.columns import assign_roles
from cospace_app.readers.tables.typed import describe, kind_of_type, read_batches
from cospace_core.data.table import Table

# Entries by column. A column is named by text, or by its position if the rows are lists.
_Columns: TypeAlias = dict[str | int, Sequence[Any]]

_VECTOR_NAMES = {"vector", "embedding"}
_NUMBER_TYPES = {int, float, type(None)}


def read_json(source: Source) -> Table:
    """One document or one a line, whichever ending the file has."""
    start = list(islice(read_text(source), 2))
    line, _, rest = start[0].lstrip().partition("\n")
    lines = line.rstrip().endswith(("}", "]")) and rest.lstrip().startswith(("{", "["))
    if lines or (source.found["format"] == "jsonl" and len(start) > 1):
        source.found["format"] = "jsonl"
        return _read_lines(source)
    source.found["format"] = "json"
    source.check_bytes(source.path.stat().st_size)
    text = "".join(read_text(source)).encode()
    _check_depth(source, text)
    return _read_columns(source, iter([_document_columns(source, _parse(source, text, 1))]))


def _read_lines(source: Source) -> Table:
    def batches() -> Iterator[_Columns]:
        left = source.options.row_limit
        for texts, first in read_lines(source):
            lines = enumerate(texts.cast(pa.binary()).to_pylist(), first)
            filled = [(number, line) for number, line in lines if line.strip()][:left]
            _check_depth(source, b"".join(line for _, line in filled))
            if rows := [_parse(source, line, number) for number, line in filled]:
                yield _row_columns(source, rows)
            left = left and left - len(rows)

    return _read_columns(source, batches())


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
    records = [rows for rows in lists.values() if isinstance(rows[0], dict)]
    matrices = [rows for rows in lists.values() if isinstance(rows[0], list)]
    if matrices:
        return _matrix_columns(source, lists, matrices[0])
    if len(lists) == 1 and not records and ("id" in document or _VECTOR_NAMES & lists.keys()):
        return _row_columns(source, [document])
    if len(records) == 1:
        return _row_columns(source, records[0])
    if document and all(isinstance(value, dict) for value in document.values()):
        return _nested_columns(source, document)
    if not lists or records:
        raise source.error("not_a_matrix", f"has no one list of rows among {listing(document)}.")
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


def _read_columns(source: Source, batches: Iterator[_Columns]) -> Table:
    if not (first := next(batches, None)):
        raise source.error("empty_file", "has no rows.")
    arrays = dict(enumerate(map(_to_arrow, first.values())))
    keys = list(first)
    described = (
        describe(position, key if isinstance(key, str) else None, arrays[position])
        for position, key in enumerate(keys)
    )
    roles = assign_roles(source, [column for column in described if column])
    needed = [column.position for column in (*roles.values, *roles.aside, roles.weight) if column]

    def convert(columns: _Columns) -> dict[int, Any]:
        absent = [None] * len(next(iter(columns.values()), []))
        return {position: _to_arrow(columns.get(keys[position], absent)) for position in needed}

    return read_batches(source, roles, chain([arrays], map(convert, batches)))


def _to_arrow(entries: Sequence[Any]) -> Any:
    """Entries of mixed types become text, whose parser then names the odd one."""
    try:
        array = pa.array(entries)
        first = next((entry for entry in entries if entry is not None), None)
        spelt = isinstance(first, list) and first and isinstance(first[0], str)
        if kind_of_type(array.type) or not spelt:
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return strings([_to_text(entry) for entry in entries])


def _to_text(entry: Any) -> str:
    if entry is None or isinstance(entry, str):
        return entry or ""
    return orjson.dumps(entry).decode().replace('"', "")
